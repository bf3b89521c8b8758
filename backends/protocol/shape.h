/* Plain structs described by a table of their fields, so that making, copying, comparing, freeing and
 * packing them is written once.
 *
 * Such a struct is reference counted, safely across threads, and owns all that it points to. Treat it as
 * constant once it is shared. Fields are packed by position and a missing one takes its initial value, so
 * a shape stays compatible with older programs and files as long as fields are only appended. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    FIELD_NUMBER, /* gint64 */
    FIELD_CHOICE, /* an enum, below `limit` */
    FIELD_FLAG,   /* bool */
    FIELD_TEXT,   /* char *: any bytes but NUL. An empty one arrives as NULL */
    FIELD_TEXTS,  /* GStrv. NULL arrives as an empty one */
    FIELD_BYTES,  /* GBytes *. NULL arrives as an empty one. From texts_join(), it packs as those TEXTS */
    FIELD_LIST,   /* GPtrArray * from shape_list(), of `item`s. An empty one arrives as NULL */
} FieldKind;

typedef struct Shape Shape;

typedef struct {
    const char *name;
    FieldKind kind;
    size_t offset;
    gint64 initial;    /* FIELD_NUMBER */
    unsigned limit;    /* FIELD_CHOICE */
    const Shape *item; /* FIELD_LIST */
} Field;

struct Shape {
    size_t size;
    const Field *fields;
    size_t count;
};

#define FIELD(Type, member, how, ...)                                                       \
    {                                                                                       \
        .name = #member, .kind = FIELD_##how, .offset = offsetof(Type, member), __VA_ARGS__ \
    }

/* Defines `const Shape NAME_shape` from FIELD() rows. */
#define SHAPE(Type, name, ...)                          \
    static const Field name##_fields[] = {__VA_ARGS__}; \
    const Shape name##_shape = {sizeof(Type), name##_fields, G_N_ELEMENTS(name##_fields)}

/* Declares NAME_shape and NAME_new(), and makes g_autoptr(Type) work. */
#define DECLARE_SHAPE(Type, name)                                                 \
    extern const Shape name##_shape;                                              \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, shape_unref)                              \
    static inline Type *name##_new(void) /* NOLINT(bugprone-macro-parentheses) */ \
    {                                                                             \
        return shape_new(&name##_shape);                                          \
    }

void *shape_new(const Shape *shape);
void *shape_ref(const void *value);
/* Accepts NULL. */
void shape_unref(const void *value);
/* Asks the processor for its first `size` bytes and for its count of references, which lies just before. */
static inline void shape_prefetch(const void *value, size_t size)
{
    for (const char *at = (const char *)value - 64; at < (const char *)value + size; at += 64)
        __builtin_prefetch(at);
}
/* A new struct that may be changed. Lists are new; their items are shared. */
void *shape_copy(const void *value);
/* An empty list that owns a reference to each item added to it. */
GPtrArray *shape_list(void);

/* Whether two structs of one shape hold the same, where empty equals NULL. */
bool shape_equal(const void *a, const void *b);
/* A digest of all fields, for noticing a change without keeping the struct. */
guint64 shape_digest(const void *value);

/* Frees *field and puts a copy of `text` there. */
void shape_set_text(char **field, const char *text);

/* The packed form, which the caller frees. */
GBytes *shape_pack(const void *value);
/* A new struct from bytes of any origin. What is malformed takes its initial value. */
void *shape_unpack(const Shape *shape, GBytes *packed);

/* A GStrv as NUL-terminated texts end to end, as in /proc/PID/environ, and back. The caller frees each. */
GBytes *texts_join(char *const *texts);
GStrv texts_split(const char *data, size_t size);
