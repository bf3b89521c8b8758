/* Packing, copying and comparing every message. */
#include "backends/protocol/messages.h"
#include "tests/unit/unit.h"

#define ALPHABET "ab \n\xFF"

static void *roll_struct(const Shape *shape);

static void roll_field(void *place, const Field *field)
{
    g_autofree char *text = roll_text(ALPHABET, 6);
    switch (field->kind) {
    case FIELD_NUMBER:
        *(gint64 *)place = (gint64)roll(-9, 9) * G_MAXINT32;
        break;
    case FIELD_CHOICE:
        *(unsigned *)place = roll(0, (int)field->limit - 1);
        break;
    case FIELD_FLAG:
        *(bool *)place = roll(0, 1);
        break;
    case FIELD_TEXT:
        *(char **)place = g_steal_pointer(&text);
        break;
    case FIELD_TEXTS:
        *(GStrv *)place = g_strsplit(text, " ", -1);
        break;
    case FIELD_BYTES:
        *(GBytes **)place = g_bytes_new(text, strlen(text) + roll(0, 1));
        break;
    case FIELD_LIST:
        *(GPtrArray **)place = shape_list();
        for (int count = roll(0, 2); count > 0; count--)
            g_ptr_array_add(*(GPtrArray **)place, roll_struct(field->item));
        break;
    }
}

static void *roll_struct(const Shape *shape)
{
    char *value = shape_new(shape);
    for (size_t i = 0; i < shape->count; i++)
        roll_field(value + shape->fields[i].offset, &shape->fields[i]);
    return value;
}

TEST(any_message_survives_packing_and_copying)
{
    for (int round = 0; round < ROUNDS; round++) {
        const Shape *shape = message_shapes[round % MESSAGE_COUNT];
        void *made = roll_struct(shape);
        g_autoptr(GBytes) packed = shape_pack(made);
        void *twins[] = {shape_unpack(shape, packed), shape_copy(made)};
        EACH_ROW(twin, twins) {
            g_assert_true(shape_equal(made, *twin));
            g_assert_cmpuint(shape_digest(made), ==, shape_digest(*twin));
            shape_unref(*twin);
        }
        shape_unref(made);
    }
}

TEST(records_that_differ_have_different_digests)
{
    g_autoptr(Record) left = record_new();
    g_autoptr(Record) right = record_new();
    left->name = g_strdup("a");
    right->user = g_strdup("a");
    g_assert_false(shape_equal(left, right));
    g_assert_cmpuint(shape_digest(left), !=, shape_digest(right));
}

typedef struct {
    gint64 number;
    char *text;
    State state;
    gint64 later_number;
    char *later_text;
} Sample;
#define FIRST_FIELDS FIELD(Sample, number, NUMBER), FIELD(Sample, text, TEXT)
SHAPE(Sample, older, FIRST_FIELDS, FIELD(Sample, state, CHOICE, .limit = STATE_DONE));
SHAPE(Sample, newer, FIRST_FIELDS, FIELD(Sample, state, CHOICE, .limit = STATE_COUNT),
      FIELD(Sample, later_number, NUMBER, .initial = -1), FIELD(Sample, later_text, TEXT));
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, shape_unref)

static Sample *sent(const Shape *from, const Shape *to)
{
    g_autoptr(Sample) sample = shape_new(from);
    sample->number = 5;
    sample->text = g_strdup("five");
    sample->state = from == &newer_shape ? STATE_LOST : STATE_HELD;
    g_autoptr(GBytes) packed = shape_pack(sample);
    return shape_unpack(to, packed);
}

TEST(older_and_newer_programs_understand_each_other)
{
    g_autoptr(Sample) up = sent(&older_shape, &newer_shape);
    g_assert_true(up->number == 5 && up->state == STATE_HELD && up->later_number == -1 && !up->later_text);
    g_autoptr(Sample) down = sent(&newer_shape, &older_shape);
    g_assert_cmpstr(down->text, ==, "five");
    g_assert_cmpint(down->state, ==, STATE_PENDING);
}

TEST(texts_come_back_from_their_joined_form)
{
    g_autoptr(GBytes) joined = texts_join((char *[]){"a", "", "b c", NULL});
    g_assert_cmpmem(g_bytes_get_data(joined, NULL), g_bytes_get_size(joined), "a\0\0b c", 7);
    g_auto(GStrv) unterminated = texts_split("a\0\0b cd", 6);
    assert_made(g_strjoinv("|", unterminated), "a||b c");
}
