/* A message type in the first byte, then a packed body. The same bytes are also tried as a job ID. */
#include "backends/common/census.h"
#include "backends/protocol/jobid.h"
#include "tests/fuzz/fuzz.h"

static void try_id(const char *text)
{
    g_auto(JobId) id = {0};
    if (!job_id_parse(text, &id) || id.part != PART_BUNDLE)
        return;
    g_autofree char *list = indices_format(id.indices);
    g_autoptr(Indices) again = indices_parse(list, NULL, NULL);
    g_assert_true(again && hwloc_bitmap_isequal(again, id.indices));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    MessageType type = data[0] % MESSAGE_COUNT;
    g_autoptr(GBytes) packed = g_bytes_new(data + 1, size - 1);
    void *body = shape_unpack(message_shapes[type], packed);
    g_autoptr(GBytes) repacked = shape_pack(body);
    void *again = shape_unpack(message_shapes[type], repacked);

    g_assert_true(shape_equal(body, again));
    g_assert_cmpuint(shape_digest(body), ==, shape_digest(again));
    if (type == MESSAGE_RECORDS)
        g_strfreev(census_missing((char *[]){"1", "2_[1-9]", "3.0", NULL}, ((Records *)body)->records));
    shape_unref(body);
    shape_unref(again);

    g_autofree char *text = fuzz_text(data, size);
    try_id(text);
    return 0;
}
