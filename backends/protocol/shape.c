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

/* Takes over `bytes`. */
static GVariant *byte_string(GBytes *bytes)
{
    GVariant *variant = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true);
    g_bytes_unref(bytes);
    return variant;
}

static GVariant *to_variant(const void *value);

static GVariant *pack_compound(const void *value, const Field *field)
{
    if (field->kind == FIELD_TEXTS)
        return byte_string(texts_join(AT(GStrv, value, field)));
    if (field->kind == FIELD_BYTES) {
        GBytes *bytes = AT(GBytes *, value, field);
        return byte_string(bytes ? g_bytes_ref(bytes) : g_bytes_new_static("", 0));
    }
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    EACH(void, item, AT(GPtrArray *, value, field))
        g_ptr_array_add(items, to_variant(item));
    return g_variant_new_array(SHAPE_TYPE, (GVariant **)items->pdata, items->len);
}

/* Numbers and texts each travel in one array, since a GVariant for every field costs five times as much. */
static GVariant *to_variant(const void *value)
{
    const Shape *shape = header_of(value)->shape;
    gint64 *numbers = g_newa(gint64, shape->count);
    GVariant **rest = g_newa(GVariant *, shape->count);
    GByteArray *texts = g_byte_array_sized_new(256);
    size_t number_count = 0, rest_count = 0;
    EACH_FIELD(field, shape) {
        if (is_numeric(field))
            numbers[number_count++] = get_number(value, field);
        else if (field->kind == FIELD_TEXT)
            append_text(texts, AT(char *, value, field));
        else
            rest[rest_count++] = g_variant_new_variant(pack_compound(value, field));
    }
    GVariant *parts[] = {
        g_variant_new_fixed_array(G_VARIANT_TYPE_INT64, numbers, number_count, sizeof(gint64)),
        byte_string(g_byte_array_free_to_bytes(texts)),
        g_variant_new_array(G_VARIANT_TYPE_VARIANT, rest, rest_count),
    };
    return g_variant_new_tuple(parts, G_N_ELEMENTS(parts));
}

static void *from_variant(const Shape *shape, GVariant *variant);

static void unpack_compound(void *value, const Field *field, GVariant *rest, size_t position)
{
    g_autoptr(GVariant) part = NULL;
    if (position < g_variant_n_children(rest)) {
        g_autoptr(GVariant) box = g_variant_get_child_value(rest, position);
        part = g_variant_get_variant(box);
    }
    if (field->kind == FIELD_LIST) {
        if (!part || !g_variant_is_of_type(part, G_VARIANT_TYPE("a(axayav)")) || !g_variant_n_children(part))
            return;
        GPtrArray *list = AT(GPtrArray *, value, field) = shape_list();
        for (size_t i = 0, count = g_variant_n_children(part); i < count; i++) {
            g_autoptr(GVariant) item = g_variant_get_child_value(part, i);
            g_ptr_array_add(list, from_variant(field->item, item));
        }
        return;
    }
    size_t size = 0;
    const char *data = NULL;
    if (part && g_variant_is_of_type(part, G_VARIANT_TYPE_BYTESTRING))
        data = g_variant_get_fixed_array(part, &size, 1);
    if (field->kind == FIELD_TEXTS)
        AT(GStrv, value, field) = texts_split(data, size);
    else
        AT(GBytes *, value, field) = g_bytes_new(data, size);
}

static void *from_variant(const Shape *shape, GVariant *variant)
{
    g_autoptr(GVariant) number_part = g_variant_get_child_value(variant, 0);
    g_autoptr(GVariant) text_part = g_variant_get_child_value(variant, 1);
    g_autoptr(GVariant) rest = g_variant_get_child_value(variant, 2);
    size_t number_count, text_size, number_at = 0, text_at = 0, rest_at = 0;
    const gint64 *numbers = g_variant_get_fixed_array(number_part, &number_count, sizeof(gint64));
    const char *texts = g_variant_get_fixed_array(text_part, &text_size, 1);
    void *value = shape_new(shape);
    EACH_FIELD(field, shape) {
        if (is_numeric(field)) {
            if (number_at < number_count)
                set_number(value, field, numbers[number_at++]);
        } else if (field->kind != FIELD_TEXT) {
            unpack_compound(value, field, rest, rest_at++);
        } else if (text_at < text_size) {
            size_t length = strnlen(texts + text_at, text_size - text_at);
            AT(char *, value, field) = length ? g_strndup(texts + text_at, length) : NULL;
            text_at += length + 1;
        }
    }
    return value;
}

GBytes *shape_pack(const void *value)
{
    g_autoptr(GVariant) variant = g_variant_ref_sink(to_variant(value));
    return g_variant_get_data_as_bytes(variant);
}

void *shape_unpack(const Shape *shape, GBytes *packed)
{
    g_autoptr(GVariant) variant = g_variant_ref_sink(g_variant_new_from_bytes(SHAPE_TYPE, packed, false));
    return from_variant(shape, variant);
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
            g_autoptr(GVariant) packed = g_variant_ref_sink(pack_compound(value, field));
            digest = mix(digest, g_variant_get_data(packed), g_variant_get_size(packed));
        }
    }
    return digest;
}
