/* submit/NAME. What is written is a draft until the last close submits it. Reading gives the job's ID.
 *
 * The kernel reports each close of each copy of the descriptor, and then the release, for which the writer
 * does not wait. So a draft is submitted on release, unless a close is provably the last; then its writer
 * waits, and learns of a rejection. */
#include <string.h>

#include "backends/options/script.h"
#include "jobfs/base/offload.h"
#include "jobfs/link/link.h"
#include "jobfs/model/block.h"
#include "jobfs/model/names.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/submit.h"
#include "jobfs/store/store.h"
#include "jobfs/tree/files.h"
#include "jobfs/tree/writer.h"

#define MAX_DRAFTS 256 /* for each user */
#define MAX_INQUIRIES 8
#define ANSWER_PATIENCE (30 * SECONDS)

typedef struct {
    Handle handle;
    const Identity *identity; /* set while it holds its name */
    GByteArray *script;
    GError *flaw;
    Writer writer;   /* the youngest */
    gint64 last_key; /* of any job, when it was opened */
    pid_t opener, examined;
    char first_closer[sizeof(Closer){0}.program];
    unsigned inquiries;
    gint64 origin; /* the offset at which the ID starts */
    Job *job;
} Draft;

/* A look at a writer, made off the loop. */
typedef struct {
    Call *call;
    void *pause;
    Writer writer;
} Inquiry;

static Set *set_of(const Draft *draft)
{
    return draft->handle.place->subject->set;
}

static void spoil(Draft *draft, int code, const char *message)
{
    if (!draft->flaw)
        draft->flaw = g_error_new_literal(JOBFS_ERROR, code, message);
}

static bool may_write(const Call *call, const Place *place, GError **error)
{
    const User *owner = place->subject->owner;
    if (call->flags & O_APPEND)
        return fail(error, EPERM, "a script cannot be appended to; write the whole of it with >");
    if (!user_may_act_for(call->user, owner) || (call->user != owner && place->subject->kind != KIND_JOB))
        return fail(error, EACCES, "only its owner may submit here");
    if (call->user->drafts >= MAX_DRAFTS)
        return fail(error, EMFILE, "a user may have %d submissions open", MAX_DRAFTS);
    if (store_trouble())
        return fail(error, error_number(store_trouble()), "%s", store_trouble()->message);
    return submit_check_quota(call->user, error) && name_check(place->subject->set, place->name, error);
}

static void begin_draft(Call *call, const GError *late G_GNUC_UNUSED)
{
    Draft *draft = (Draft *)call->handle;
    g_autoptr(GError) error = NULL;
    if (may_write(call, draft->handle.place, &error)) {
        draft->identity = call_identity(call);
        draft->script = g_byte_array_new();
        draft->opener = call->pid;
        draft->last_key = ledger->last_key;
        call->user->drafts++;
        name_hold(set_of(draft), draft->handle.place->name);
    }
    call_conclude(call, error);
}

static void open_draft(Call *call)
{
    Draft *draft = (Draft *)call->handle;
    const Name *name = name_find(set_of(draft), draft->handle.place->name);
    if (handle_writes(call->handle)) {
        Join *join = join_new(call_resume, call_pause(call, BRIEFLY, begin_draft));
        const Job *parent = as_job(draft->handle.place->subject);
        /* A script may launch a step before a poll has seen it start. */
        if (parent && parent->latest->state != STATE_RUNNING && link_welcome()->polled)
            poll_refresh(parent, join_done, join_add(join));
        fresh_caller(call, join_done, join);
        return;
    }
    draft->job = name && name->job ? subject_ref(name->job) : NULL;
    call_answer(call, draft->job ? 0 : ENOENT);
}

static void hand_in(Draft *draft)
{
    const Place *place = draft->handle.place;
    const Block *block = as_block(place->parent->subject);
    g_autofree char *command = block ? g_strconcat("--block=", block->row->name, NULL) : NULL;
    if (!draft->script->len)
        spoil(draft, EINVAL, "the script is empty");
    if (!draft->writer.context)
        spoil(draft, EPERM, "the writer's environment cannot be read; write the script with cp or cat");
    g_autoptr(GError) taken = NULL;
    if (!name_check(set_of(draft), place->name, &taken))
        spoil(draft, taken->code, taken->message);
    g_autoptr(GBytes) written = g_byte_array_free_to_bytes(g_steal_pointer(&draft->script));
    g_autoptr(Spec) context = draft->writer.context ? shape_ref(draft->writer.context) : spec_new();
    Set *set = place->subject->gone ? draft->handle.user->subject.set : set_of(draft);
    draft->job = subject_ref(submit(&(Order){set, place->name, draft->identity, written, context, command,
                                             draft->writer.origin, draft->flaw}));
    if (!taken)
        name_point(set, place->name, draft->job);
}

static void give_id(Call *call, const GError *error)
{
    Draft *draft = (Draft *)call->handle;
    if (error && error->code != ETIMEDOUT) {
        call_answer(call, EINVAL);
        return;
    }
    if (!draft->handle.snapshot) {
        g_autofree char *label = job_label(draft->job), *line = g_strconcat(label, "\n", NULL);
        draft->handle.snapshot = g_bytes_new(line, strlen(line));
        draft->origin = handle_writes(&draft->handle) ? call->offset : 0;
    }
    call->offset = MAX(call->offset - draft->origin, 0);
    handle_read_snapshot(call);
}

static void read_id(Call *call)
{
    Draft *draft = (Draft *)call->handle;
    if (!draft->job)
        hand_in(draft);
    submit_when_answered(draft->job, call_resume, call_pause(call, ANSWER_PATIENCE, give_id));
}

static void resize(Handle *handle, size_t size)
{
    Draft *draft = (Draft *)handle;
    if (!draft->script || size > MAX_SCRIPT_BYTES)
        return;
    size_t before = draft->script->len;
    g_byte_array_set_size(draft->script, size);
    if (size > before)
        memset(draft->script->data + before, 0, size - before);
}

static void take_bytes(Call *call, const GError *late)
{
    Draft *draft = (Draft *)call->handle;
    size_t end = call->offset + call->size;
    if (end > MAX_SCRIPT_BYTES)
        spoil(draft, EFBIG, "the script is longer than 4 MiB");
    if (late)
        spoil(draft, EIO, "the writer's environment cannot be read");
    if (draft->flaw || !draft->script) {
        call_answer(call, draft->flaw ? draft->flaw->code : EPIPE);
        return;
    }
    resize(&draft->handle, MAX(end, draft->script->len));
    memcpy(draft->script->data + call->offset, call->bytes, call->size);
    call_answer(call, 0);
}

static void examine_writer(void *data)
{
    Inquiry *inquiry = data;
    inquiry->writer = writer_examine(inquiry->call->pid, inquiry->call->user->uid);
}

/* Takes over the writer. */
static void consider(Draft *draft, pid_t pid, Writer writer)
{
    draft->examined = pid;
    if (writer.context && writer.born >= draft->writer.born) {
        writer_clear(&draft->writer);
        draft->writer = writer;
    } else {
        writer_clear(&writer);
    }
}

static void on_examined(void *data, const GError *error)
{
    g_autofree Inquiry *inquiry = data;
    g_autoptr(Call) call = inquiry->call;
    Draft *draft = (Draft *)call->handle;
    draft->inquiries--;
    /* Once its write has been answered, the process may have gone and its ID be another's. */
    if (call->reply)
        consider(draft, call->pid, inquiry->writer);
    else
        writer_clear(&inquiry->writer);
    call_resume(inquiry->pause, error);
}

static void keep_bytes(Call *call)
{
    if (!call->text)
        call->bytes = call->text = g_memdup2(call->bytes, call->size);
}

static void meet_writer(Call *call, const GError *late)
{
    Draft *draft = (Draft *)call->handle;
    if (late)
        spoil(draft, EAGAIN, "the scheduler has not answered your earlier submissions");
    bool known = call->pid == draft->examined || draft->flaw || draft->inquiries >= MAX_INQUIRIES;
    Writer writer = known ? (Writer){0} : writer_glance(call->pid, draft->identity->uid);
    if (writer.context)
        consider(draft, call->pid, writer);
    if (known || writer.context) {
        take_bytes(call, NULL);
        return;
    }
    keep_bytes(call);
    Inquiry inquiry = {call_ref(call), call_pause(call, ANSWER_PATIENCE, take_bytes)};
    draft->inquiries++;
    offload(examine_writer, on_examined, g_memdup2(&inquiry, sizeof inquiry));
}

static void write_script(Call *call)
{
    Draft *draft = (Draft *)call->handle;
    if (draft->writer.context || draft->flaw || submit_has_room(call->user)) {
        meet_writer(call, NULL);
        return;
    }
    keep_bytes(call);
    submit_when_room(call->user, call_resume, call_pause(call, ANSWER_PATIENCE, meet_writer));
}

static void tell_verdict(Call *call, const GError *error)
{
    call_answer(call, !error || error->code == ETIMEDOUT ? 0 : error_number(error));
}

/* `touch` opens a file and writes nothing, as `>` and `cp` may; but those ask for it to be empty or new. */
static bool is_meant(const Draft *draft)
{
    if (!draft->script || draft->script->len || draft->flaw)
        return draft->script != NULL;
    /* uutils' cp opens the file twice, and closes the one that it has not written to last. */
    const Job *job = name_find(set_of(draft), draft->handle.place->name)->job;
    return (draft->handle.flags & (O_TRUNC | O_EXCL)) && !(job && job->subject.key > draft->last_key);
}

static void flush_draft(Call *call)
{
    /* A program that closes a file twice is a shell that has redirected a builtin. It takes no notice of
     * errors, and needs no looking at when it moves its next descriptor into place. */
    static Closer shell;
    static pid_t shell_pid;
    Draft *draft = (Draft *)call->handle;
    bool first = !*draft->first_closer, moving = first && call->pid == shell_pid &&
                                                 call->pid == draft->opener && draft->script &&
                                                 !draft->script->len;
    Closer closer = moving ? shell : draft->script ? closer_examine(call->pid) : (Closer){0};
    if (closer.killed)
        spoil(draft, ECANCELED, "the writer was killed by a signal, so the script may be incomplete");
    bool listens = !moving && !g_str_equal(closer.program, draft->first_closer);
    if (first)
        g_strlcpy(draft->first_closer, closer.program, sizeof draft->first_closer);
    if (!listens && closer.simple && call->pid == draft->opener) {
        shell = closer;
        shell_pid = call->pid;
    }
    if (is_meant(draft) && listens && closer.simple && call->pid == draft->opener &&
        closer_is_last(call->pid, draft->handle.place->name)) {
        hand_in(draft);
        submit_when_judged(draft->job, call_resume, call_pause(call, ANSWER_PATIENCE, tell_verdict));
    } else {
        call_answer(call, 0);
    }
}

static void close_draft(Handle *handle, bool abandoned)
{
    Draft *draft = (Draft *)handle;
    if (!draft->identity)
        return;
    if (abandoned && is_meant(draft))
        spoil(draft, ESHUTDOWN, "jobfs was unmounted while the script was being written");
    if (is_meant(draft))
        hand_in(draft);
    name_release(set_of(draft), handle->place->name);
    handle->user->drafts--;
}

static void clear(Handle *handle)
{
    Draft *draft = (Draft *)handle;
    shape_unref(draft->identity);
    g_clear_pointer(&draft->script, g_byte_array_unref);
    g_clear_error(&draft->flaw);
    writer_clear(&draft->writer);
    subject_unref(draft->job);
}

const FileType draft_file = {
    .size = sizeof(Draft),
    .fleeting = true,
    .open = open_draft,
    .read = read_id,
    .write = write_script,
    .truncate = resize,
    .flush = flush_draft,
    .close = close_draft,
    .clear = clear,
};
