/* Works on any struct through the table of its fields. */
#include "backends/protocol/shape.h"

#include <string.h>

#include "backends/protocol/each.h"

/* Stands in front of every struct, so that a pointer alone is enough to free it. */
typedef struct {
    const Shape *shape;
    gatomicrefcount references;
} Header;

#define AT(Type, value, field) (*(Type *)((char *)(value) + (field)->offset))
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define EACH_FIELD(field, shape) \
    for (const Field *field = (shape)->fields; field < (shape)->fields + (shape)->count; field++)
// NOLINTEND(bugprone-macro-parentheses)

static Header *header_of(const void *value)
{
    return (Header *)value - 1;
}

static bool is_numeric(const Field *field)
{
    return field->kind <= FIELD_FLAG;
}

static gint64 get_number(const void *value, const Field *field)
{
    if (field->kind == FIELD_NUMBER)
        return AT(gint64, value, field);
    return field->kind == FIELD_CHOICE ? AT(unsigned, value, field) : AT(bool, value, field);
}

static void set_number(void *value, const Field *field, gint64 number)
{
    if (field->kind == FIELD_NUMBER)
        AT(gint64, value, field) = number;
    else if (field->kind == FIELD_FLAG)
        AT(bool, value, field) = number != 0;
    else if (number >= 0 && number < field->limit)
        AT(unsigned, value, field) = (unsigned)number;
}

void *shape_new(const Shape *shape)
{
    Header *header = g_malloc0(sizeof(Header) + shape->size);
    header->shape = shape;
    g_atomic_ref_count_init(&header->references);
    EACH_FIELD(field, shape)
        if (field->initial)
            set_number(header + 1, field, field->initial);
    return header + 1;
}

void *shape_ref(const void *value)
{
    g_atomic_ref_count_inc(&header_of(value)->references);
    return (void *)value;
}

void shape_unref(const void *value)
{
    if (!value || !g_atomic_ref_count_dec(&header_of(value)->references))
        return;
    EACH_FIELD(field, header_of(value)->shape) {
        if (field->kind == FIELD_TEXT)
            g_free(AT(char *, value, field));
        else if (field->kind == FIELD_TEXTS)
            g_strfreev(AT(GStrv, value, field));
        else if (field->kind == FIELD_BYTES)
            g_bytes_unref(AT(GBytes *, value, field));
        else if (field->kind == FIELD_LIST && AT(GPtrArray *, value, field))
            g_ptr_array_unref(AT(GPtrArray *, value, field));
    }
    g_free(header_of(value));
}

GPtrArray *shape_list(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)shape_unref);
}

static GPtrArray *copy_list(const GPtrArray *list)
{
    GPtrArray *copy = shape_list();
    EACH(void, item, list)
        g_ptr_array_add(copy, shape_ref(item));
    return copy;
}

void *shape_copy(const void *value)
{
    const Shape *shape = header_of(value)->shape;
    void *copy = shape_new(shape);
    EACH_FIELD(field, shape) {
        if (is_numeric(field))
            set_number(copy, field, get_number(value, field));
        else if (!AT(void *, value, field))
            continue;
        else if (field->kind == FIELD_TEXT)
            AT(char *, copy, field) = g_strdup(AT(char *, value, field));
        else if (field->kind == FIELD_TEXTS)
            AT(GStrv, copy, field) = g_strdupv(AT(GStrv, value, field));
        else if (field->kind == FIELD_BYTES)
            AT(GBytes *, copy, field) = g_bytes_ref(AT(GBytes *, value, field));
        else
            AT(GPtrArray *, copy, field) = copy_list(AT(GPtrArray *, value, field));
    }
    return copy;
}

void shape_set_text(char **field, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*field);
    *field = copy;
}

static void append_text(GByteArray *bytes, const char *text)
{
    text = text ? text : "";
    g_byte_array_append(bytes, (const guint8 *)text, strlen(text) + 1);
}

GBytes *texts_join(char *const *texts)
{
    GByteArray *joined = g_byte_array_new();
    for (; texts && *texts; texts++)
        append_text(joined, *texts);
    return g_byte_array_free_to_bytes(joined);
}

GStrv texts_split(const char *data, size_t size)
{
    GPtrArray *texts = g_ptr_array_new();
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(data + at, size - at);
        g_ptr_array_add(texts, g_strndup(data + at, length));
    }
    g_ptr_array_add(texts, NULL);
    return (GStrv)g_ptr_array_free(texts, false);
}

/* A packed struct is a row of parts, each with its size in front: its numbers, its texts, and then one for
 * each other field. A list's part is a row of packed structs. GVariant would do, at ten times the cost. */
typedef guint32 PartSize;

static guint begin_part(GByteArray *bytes)
{
    return g_byte_array_set_size(bytes, bytes->len + sizeof(PartSize))->len;
}

static void end_part(GByteArray *bytes, guint start)
{
    memcpy(bytes->data + start - sizeof(PartSize), &(PartSize){bytes->len - start}, sizeof(PartSize));
}

static void pack_struct(GByteArray *bytes, const void *value);

static void pack_compound(GByteArray *bytes, const void *value, const Field *field)
{
    guint start = begin_part(bytes);
    if (field->kind == FIELD_TEXTS) {
        for (char **text = AT(GStrv, value, field); text && *text; text++)
            append_text(bytes, *text);
    } else if (field->kind == FIELD_LIST) {
        EACH(void, item, AT(GPtrArray *, value, field)) {
            guint item_start = begin_part(bytes);
            pack_struct(bytes, item);
            end_part(bytes, item_start);
        }
    } else if (AT(GBytes *, value, field)) {
        GBytes *data = AT(GBytes *, value, field);
        g_byte_array_append(bytes, g_bytes_get_data(data, NULL), g_bytes_get_size(data));
    }
    end_part(bytes, start);
}

static void pack_struct(GByteArray *bytes, const void *value)
{
    const Shape *shape = header_of(value)->shape;
    gint64 *numbers = g_newa(gint64, shape->count);
    size_t count = 0;
    EACH_FIELD(field, shape)
        if (is_numeric(field))
            numbers[count++] = get_number(value, field);
    guint start = begin_part(bytes);
    end_part(g_byte_array_append(bytes, (const guint8 *)numbers, count * sizeof *numbers), start);
    start = begin_part(bytes);
    EACH_FIELD(field, shape)
        if (field->kind == FIELD_TEXT)
            append_text(bytes, AT(char *, value, field));
    end_part(bytes, start);
    EACH_FIELD(field, shape)
        if (field->kind > FIELD_TEXT)
            pack_compound(bytes, value, field);
}

GBytes *shape_pack(const void *value)
{
    GByteArray *bytes = g_byte_array_sized_new(512);
    pack_struct(bytes, value);
    return g_byte_array_free_to_bytes(bytes);
}

typedef struct {
    const char *data;
    size_t size;
} Span;

/* Takes so many bytes off the front, or all that there are. */
static Span take(Span *from, size_t size)
{
    Span front = {from->data, MIN(size, from->size)};
    *from = (Span){from->data + front.size, from->size - front.size};
    return front;
}

static bool take_exactly(Span *from, void *to, size_t size)
{
    Span front = take(from, size);
    return front.size == size && memcpy(to, front.data, size);
}

static Span take_part(Span *from)
{
    PartSize size = 0;
    take_exactly(from, &size, sizeof size);
    return take(from, size);
}

static void *unpack_struct(const Shape *shape, Span rest);

static void unpack_compound(void *value, const Field *field, Span part)
{
    if (field->kind == FIELD_TEXTS) {
        AT(GStrv, value, field) = texts_split(part.data, part.size);
    } else if (field->kind == FIELD_BYTES) {
        AT(GBytes *, value, field) = g_bytes_new(part.data, part.size);
    } else if (part.size) {
        GPtrArray *list = AT(GPtrArray *, value, field) = shape_list();
        while (part.size)
            g_ptr_array_add(list, unpack_struct(field->item, take_part(&part)));
    }
}

static void *unpack_struct(const Shape *shape, Span rest)
{
    Span numbers = take_part(&rest);
    Span texts = take_part(&rest);
    void *value = shape_new(shape);
    EACH_FIELD(field, shape) {
        gint64 number;
        if (field->kind == FIELD_TEXT) {
            size_t length = strnlen(texts.data, texts.size);
            Span text = take(&texts, length + 1);
            AT(char *, value, field) = length ? g_strndup(text.data, length) : NULL;
        } else if (!is_numeric(field)) {
            unpack_compound(value, field, take_part(&rest));
        } else if (take_exactly(&numbers, &number, sizeof number)) {
            set_number(value, field, number);
        }
    }
    return value;
}

void *shape_unpack(const Shape *shape, GBytes *packed)
{
    return unpack_struct(shape, (Span){g_bytes_get_data(packed, NULL) ?: "", g_bytes_get_size(packed)});
}

static bool is_empty(const void *value, const Field *field)
{
    const void *pointer = AT(void *, value, field);
    return !pointer || (field->kind == FIELD_TEXT && !*(const char *)pointer) ||
           (field->kind == FIELD_TEXTS && !*(char *const *)pointer) ||
           (field->kind == FIELD_BYTES && !g_bytes_get_size((GBytes *)pointer)) ||
           (field->kind == FIELD_LIST && !((const GPtrArray *)pointer)->len);
}

static bool lists_equal(const GPtrArray *a, const GPtrArray *b)
{
    for (guint i = 0; i < a->len && i < b->len; i++)
        if (!shape_equal(a->pdata[i], b->pdata[i]))
            return false;
    return a->len == b->len;
}

static bool fields_equal(const void *a, const void *b, const Field *field)
{
    if (is_numeric(field))
        return get_number(a, field) == get_number(b, field);
    if (is_empty(a, field) || is_empty(b, field))
        return is_empty(a, field) && is_empty(b, field);
    const void *left = AT(void *, a, field), *right = AT(void *, b, field);
    if (field->kind == FIELD_TEXT)
        return g_str_equal(left, right);
    if (field->kind == FIELD_TEXTS)
        return g_strv_equal(left, right);
    return field->kind == FIELD_BYTES ? g_bytes_equal(left, right) : lists_equal(left, right);
}

bool shape_equal(const void *a, const void *b)
{
    EACH_FIELD(field, header_of(a)->shape)
        if (!fields_equal(a, b, field))
            return false;
    return true;
}

/* FNV-1a. GLib's hashes have 32 bits, too few to stake a job's state on. */
static guint64 mix(guint64 digest, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const guint8 *)data)[i]) * 0x100000001b3;
    return digest * 0x100000001b3;
}

guint64 shape_digest(const void *value)
{
    guint64 digest = 0xcbf29ce484222325;
    EACH_FIELD(field, header_of(value)->shape) {
        if (is_numeric(field)) {
            gint64 number = get_number(value, field);
            digest = mix(digest, &number, sizeof number);
        } else if (is_empty(value, field)) {
            digest = mix(digest, NULL, 0);
        } else if (field->kind == FIELD_TEXT) {
            digest = mix(digest, AT(char *, value, field), strlen(AT(char *, value, field)));
        } else {
            g_autoptr(GByteArray) packed = g_byte_array_new();
            pack_compound(packed, value, field);
            digest = mix(digest, packed->data, packed->len);
        }
    }
    return digest;
}
