/* Turns words into options as getopt_long does, and keeps those in force. Private to this folder. */
#pragma once

#include "backends/options/table.h"
#include "backends/protocol/messages.h"

typedef struct {
    char *text;
    gint64 line;
} Word;

/* An empty array of Word that frees their texts. */
GArray *words_new(void);

typedef struct {
    GPtrArray *options; /* of Option, and NULL where one was replaced */
    GHashTable *places; /* from a row and component to 1 + the index in `options` */
    GStrv arguments;    /* those after the last `--`, or NULL */
    Source source;      /* of what is read next, with `component` */
    gint64 component;
} Reader;

void reader_init(Reader *reader);
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

bool reader_read_words(Reader *reader, const GArray *words, GError **error);
/* Reads text in shell quoting. */
bool reader_read_text(Reader *reader, const char *text, gint64 line, GError **error);

/* Checks one option's value and puts it in force. `value` is NULL if none was given. */
bool reader_add(Reader *reader, const OptionRow *row, const char *value, gint64 line, GError **error);
/* Keeps an option that the table lacks. */
void reader_keep(Reader *reader, const char *name, const char *value, gint64 line);
/* The option of this row that is in force, or NULL. */
const Option *reader_find(const Reader *reader, const OptionRow *row);
void reader_drop(Reader *reader, const OptionRow *row);

/* Puts the place of what is being read in front of the message, and returns false. */
bool reader_blame(const Reader *reader, gint64 line, GError **error);

/* The options in force, in order. The caller frees the list. */
GPtrArray *reader_finish(const Reader *reader);

/* directives.c: reads the #SBATCH and then the #JOBFS lines, and counts the job's components. */
bool directives_read(Reader *reader, GBytes *written, gint64 *components, GError **error);
