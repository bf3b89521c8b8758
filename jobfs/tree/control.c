/* `ctl` files. Each write is one or more commands, and is answered when they have taken effect. */
#include "jobfs/model/control.h"

#include <string.h>

#include "backends/options/script.h"
#include "jobfs/tree/files.h"

/* A write this long may be a full buffer that ends in the middle of a line. */
#define BUFFERED_WRITE 512

typedef struct {
    Handle handle;
    const Identity *identity;
    GString *unfinished; /* the start of a line */
} Console;

typedef struct {
    Console *console;
    GPtrArray *commands;
    guint next;
    void *pause;
} Series;

static void list_commands(Handle *handle)
{
    GString *out = g_string_new(NULL);
    Target target = control_target(handle->place->subject);
    for (const CommandRow *row = command_table; row->word; row++)
        if ((row->targets & target) && control_is_supported(row))
            g_string_append_printf(out, "%s%s\n", row->word, row->usage);
    handle->snapshot = g_string_free_to_bytes(out);
}

static void open_console(Call *call)
{
    Console *console = (Console *)call->handle;
    if ((call->flags & O_ACCMODE) != O_WRONLY)
        list_commands(call->handle);
    if (handle_writes(call->handle))
        console->identity = call_identity(call);
    console->unfinished = g_string_new(NULL);
    call_answer(call, 0);
}

static void run_next(void *data, const GError *failure)
{
    Series *series = data;
    g_autoptr(GError) error = failure ? g_error_copy(failure) : NULL;
    if (error)
        g_prefix_error(&error, "%s: ", ((Command *)series->commands->pdata[series->next - 1])->line);
    if (!error && series->next < series->commands->len) {
        control_run(series->console->handle.place->subject, series->commands->pdata[series->next++],
                    series->console->identity, run_next, series);
        return;
    }
    call_resume(series->pause, error);
    handle_unref(series->console);
    g_ptr_array_unref(series->commands);
    g_free(series);
}

/* All lines are read before any is run, so a slip in one changes nothing. */
static GPtrArray *parse(const char *bytes, size_t size, Target target, GError **error)
{
    if (memchr(bytes, '\0', size)) {
        fail(error, EINVAL, "a command is text, and this has a NUL byte");
        return NULL;
    }
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    g_autoptr(GBytes) written = g_bytes_new_static(bytes, size);
    g_autoptr(GString) text = script_text(written);
    for (char *rest = text->str, *line; (line = strsep(&rest, "\n"));) {
        if (!line[strspn(line, " \t\r")])
            continue;
        Command *command = command_parse(line, target, error);
        if (!command)
            return NULL;
        g_ptr_array_add(commands, command);
    }
    return g_steal_pointer(&commands);
}

/* Runs the first `size` bytes of what has been written. */
static void run(Call *call, size_t size)
{
    Console *console = (Console *)call->handle;
    g_autoptr(GError) error = NULL;
    GPtrArray *commands = parse(console->unfinished->str, size, control_target(call->place->subject), &error);
    g_string_erase(console->unfinished, 0, commands ? (gssize)size : -1);
    if (!commands) {
        call_conclude(call, error);
        return;
    }
    Series series = {handle_ref(console), commands, 0, call_pause(call, PATIENTLY, call_conclude)};
    run_next(g_memdup2(&series, sizeof series), NULL);
}

static void write_commands(Call *call)
{
    GString *text =
        g_string_append_len(((Console *)call->handle)->unfinished, call->bytes, (gssize)call->size);
    const char *last = memrchr(text->str, '\n', text->len);
    size_t whole = last ? (size_t)(last + 1 - text->str) : 0;
    run(call, call->size >= BUFFERED_WRITE && text->len - whole <= MAX_COMMAND_BYTES ? whole : text->len);
}

static void flush_commands(Call *call)
{
    run(call, ((Console *)call->handle)->unfinished->len);
}

static void clear(Handle *handle)
{
    shape_unref(((Console *)handle)->identity);
    g_string_free(((Console *)handle)->unfinished, true);
}

const FileType control_file = {
    .size = sizeof(Console),
    .fleeting = true,
    .open = open_console,
    .write = write_commands,
    .flush = flush_commands,
    .clear = clear,
};
