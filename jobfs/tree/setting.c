/* A block's `nodes`, `users` and `image`. Each write sets the value to all that has been written so far. */
#include <string.h>

#include "backends/options/script.h"
#include "jobfs/model/block.h"
#include "jobfs/tree/files.h"

#define MAX_SETTING_BYTES (1U << 20)

typedef struct {
    Handle handle;
    const Identity *identity;
    GString *text;
    bool written;
} Setting;

static void open_setting(Call *call)
{
    Setting *setting = (Setting *)call->handle;
    setting->text = g_string_new(NULL);
    if (!handle_writes(call->handle)) {
        value_open(call);
        return;
    }
    setting->identity = call_identity(call);
    if (call->flags & O_APPEND)
        call->place->entry->render(setting->text, call->place, call->user);
    call_answer(call, 0);
}

static void apply(Setting *setting, Done done, void *data)
{
    const Place *place = setting->handle.place;
    g_autoptr(GBytes) written = g_bytes_new_static(setting->text->str, setting->text->len);
    g_autoptr(GString) text = script_text(written);
    block_change(as_block(place->subject), place->entry->aspect, text->str, setting->identity, done, data);
}

static void write_setting(Call *call)
{
    Setting *setting = (Setting *)call->handle;
    void *pause = call_pause(call, PATIENTLY, call_conclude);
    setting->written = true;
    if (setting->text->len + call->size > MAX_SETTING_BYTES || memchr(call->bytes, '\0', call->size)) {
        done_fail(call_resume, pause, EINVAL, "the value must be text of at most 1 MiB");
        return;
    }
    g_string_append_len(setting->text, call->bytes, (gssize)call->size);
    apply(setting, call_resume, pause);
}

/* `: >image` asks for none. */
static void close_setting(Handle *handle, bool abandoned)
{
    Setting *setting = (Setting *)handle;
    if (!abandoned && setting->identity && (handle->flags & O_TRUNC) && !setting->written &&
        handle->place->entry->aspect == ASPECT_IMAGE)
        apply(setting, join_done, join_new(NULL, NULL));
}

static void clear(Handle *handle)
{
    shape_unref(((Setting *)handle)->identity);
    g_string_free(((Setting *)handle)->text, true);
}

const FileType setting_file = {
    .size = sizeof(Setting),
    .open = open_setting,
    .write = write_setting,
    .close = close_setting,
    .clear = clear,
};
