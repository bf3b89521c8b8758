/* What all unit tests share. Each program is one file that includes this and lists its TESTs. */
#pragma once

#include <string.h>

#include "backends/protocol/each.h"
#include "backends/protocol/error.h"

/* Defines and registers a test, which is named as a sentence. */
#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        tests[test_count++] = (Test){"/" #name, name};             \
    }                                                              \
    static void name(void)

/* Runs the body for each row of a table. */
#define EACH_ROW(row, table) \
    for (__typeof__(&(table)[0]) row = (table); row < (table) + G_N_ELEMENTS(table); row++)

#define ROUNDS 500

typedef struct {
    const char *path;
    GTestFunc run;
} Test;

static Test tests[64];
static size_t test_count;
static GRand *dice;

/* A number from `least` to `most`. The sequence is the same in every run, unless SEED is set. */
static inline int roll(int least, int most)
{
    return g_rand_int_range(dice, least, most + 1);
}

/* Up to `most` characters from `alphabet`. The caller frees them. */
static inline char *roll_text(const char *alphabet, int most)
{
    int length = roll(0, most);
    char *text = g_malloc0(length + 1);
    for (int i = 0; i < length; i++)
        text[i] = alphabet[roll(0, (int)strlen(alphabet) - 1)];
    return text;
}

static inline GBytes *bytes_of(const char *text)
{
    return g_bytes_new(text, strlen(text));
}

/* Checks the code and how the message starts, and clears the error. */
static inline void assert_failure(GError **error, int code, const char *start)
{
    g_assert_cmpint(error_number(*error), ==, code);
    g_autofree char *head = g_strndup((*error)->message, strlen(start));
    g_assert_cmpstr(head, ==, start);
    g_clear_error(error);
}

/* Compares a text that the caller would have to free, and frees it. */
#define assert_made(made, expected)               \
    do {                                          \
        g_autofree char *made_text = (made);      \
        g_assert_cmpstr(made_text, ==, expected); \
    } while (0)

int main(int argc, char **argv) // NOLINT(misc-definitions-in-headers)
{
    g_test_init(&argc, &argv, NULL);
    dice = g_rand_new_with_seed((guint32)g_ascii_strtoull(g_getenv("SEED") ?: "", NULL, 10));
    for (size_t i = 0; i < test_count; i++)
        g_test_add_func(tests[i].path, tests[i].run);
    return g_test_run();
}
