/* Writes and replays the journal. An entry for a unit takes its tasks from whichever units had them. */
#include "backends/runner/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "backends/runner/machine.h"
#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"

/* A submission is refused unless this much is allocated beyond it, so that a full disk leaves room for
 * results and cancellations. */
#define SPARE_BYTES ((gint64)128 << 10)
#define STALE_BYTES ((gint64)4 << 20)
#define CHUNK_BYTES (1 << 20)

/* ENTRY_SPEC belongs to the ENTRY_JOB that follows it. */
enum { ENTRY_HEAD, ENTRY_SPEC, ENTRY_JOB, ENTRY_UNIT, ENTRY_FORGOTTEN, ENTRY_MACHINE };

typedef struct {
    char *boot;
    gint64 last_id;
} Head;
DECLARE_SHAPE(Head, head)
SHAPE(Head, head, FIELD(Head, boot, TEXT), FIELD(Head, last_id, NUMBER));

gint64 journal_last_id;

static struct {
    char *path;
    int fd; /* for appending; reads seek first */
    gint64 size, allocated, compact_from;
    GByteArray *unwritten;
    guint sync_timer;
    bool crossed_boot;
} journal;

static void add(unsigned type, const void *value)
{
    g_autoptr(GBytes) body = shape_pack(value);
    frame_append(journal.unwritten, type, body);
}

static void add_head(void)
{
    g_autoptr(Head) head = head_new();
    head->boot = g_strdup(host_boot_id());
    head->last_id = journal_last_id;
    add(ENTRY_HEAD, head);
}

void journal_add_job(Job *job)
{
    job->packed_tasks = g_new0(char *, TASKS_COUNT + 1);
    for (TaskSet set = 0; set < TASKS_COUNT; set++)
        job->packed_tasks[set] = indices_format(job->tasks[set]);
    add(ENTRY_JOB, job);
    g_clear_pointer(&job->packed_tasks, g_strfreev);
}

void journal_add_unit(Unit *unit)
{
    unit_name(unit);
    add(ENTRY_UNIT, unit);
}

void journal_add_forgotten(char **ids)
{
    g_autoptr(Ack) ack = ack_new();
    ack->ids = g_strdupv(ids);
    add(ENTRY_FORGOTTEN, ack);
}

void journal_add_machine(void)
{
    g_autoptr(Machine) machine = machine_describe();
    add(ENTRY_MACHINE, machine);
}

static void *sync_file(void *data)
{
    g_auto(Descriptor) fd = GPOINTER_TO_INT(data);
    fdatasync(fd);
    return NULL;
}

static gboolean on_sync_timer(void *data G_GNUC_UNUSED)
{
    journal.sync_timer = 0;
    int fd = fcntl(journal.fd, F_DUPFD_CLOEXEC, 0);
    GThread *thread = g_thread_try_new("sync", sync_file, GINT_TO_POINTER(fd), NULL);
    if (thread)
        g_thread_unref(thread);
    else
        sync_file(GINT_TO_POINTER(fd));
    return G_SOURCE_REMOVE;
}

bool journal_flush(GError **error)
{
    GByteArray *bytes = journal.unwritten;
    if (!bytes->len)
        return true;
    size_t done = write_fully(journal.fd, bytes->data, bytes->len);
    bool whole = done == bytes->len || fail_errno(error, "cannot write %s", journal.path);
    journal.size += (gint64)done;
    g_byte_array_remove_range(bytes, 0, done);
    if (!journal.sync_timer)
        journal.sync_timer = g_timeout_add(1000, on_sync_timer, NULL);
    return whole;
}

static bool keep_spare(GError **error)
{
    gint64 needed = journal.size + journal.unwritten->len + SPARE_BYTES;
    if (needed <= journal.allocated)
        return true;
    needed += SPARE_BYTES;
    if (fallocate(journal.fd, FALLOC_FL_KEEP_SIZE, journal.size, needed - journal.size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return fail_errno(error, "cannot write %s", journal.path);
    journal.allocated = needed;
    return true;
}

bool journal_submit(Job *job, const Spec *spec, Unit *unit, GError **error)
{
    if (!journal_flush(error))
        return false;
    gint64 at = journal.size;
    add(ENTRY_SPEC, spec);
    gint64 size = journal.unwritten->len;
    journal_add_job(job);
    journal_add_unit(unit);
    if (keep_spare(error) && journal_flush(error)) {
        job_set_spec(job, at, size);
        return true;
    }
    g_byte_array_set_size(journal.unwritten, 0);
    /* Leaving half an entry would hide all that follow it. */
    if (journal.size > at && ftruncate(journal.fd, at) != 0)
        g_error("cannot shorten %s: %s", journal.path, g_strerror(errno));
    journal.size = at;
    journal.allocated = 0;
    return false;
}

static bool read_spec(int fd, const Job *job, Frame *frame)
{
    return job->spec_size && lseek(fd, job->spec_at, SEEK_SET) >= 0 && frame_read(fd, frame) &&
           frame->type == ENTRY_SPEC;
}

Spec *journal_read_spec(const Job *job, GError **error)
{
    g_auto(Frame) frame = {0};
    if (read_spec(journal.fd, job, &frame))
        return shape_unpack(&spec_shape, frame.body);
    fail(error, EIO, "cannot read the script from %s", journal.path);
    return NULL;
}

/* Writes all that is held to the file that `journal` now stands for, and where each Spec went to `places`. */
static bool write_all(int old_fd, GArray *places)
{
    add_head();
    journal_add_machine();
    EACH_LINK(Job, job, jobs_all()->head) {
        gint64 at = journal.size + journal.unwritten->len;
        g_array_append_val(places, at);
        g_auto(Frame) frame = {0};
        if (read_spec(old_fd, job, &frame))
            frame_append(journal.unwritten, ENTRY_SPEC, frame.body);
        else if (job->spec_size)
            return false;
        journal_add_job(job);
        EACH_LINK(Unit, unit, job->units.head)
            journal_add_unit(unit);
        if (journal.unwritten->len > CHUNK_BYTES && !journal_flush(NULL))
            return false;
    }
    return journal_flush(NULL) && fdatasync(journal.fd) == 0;
}

void journal_compact(bool always)
{
    if (!always && journal.size < MAX(2 * jobs_stored_bytes() + STALE_BYTES, journal.compact_from))
        return;
    g_autofree char *path = g_strconcat(journal.path, ".new", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    typeof(journal) old = journal;
    journal.fd = fd;
    journal.size = journal.allocated = 0;
    journal.unwritten = g_byte_array_new();
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(gint64));
    bool good = write_all(old.fd, places) && rename(path, journal.path) == 0;
    close(good ? old.fd : journal.fd);
    g_byte_array_unref(good ? old.unwritten : journal.unwritten);
    if (good) {
        guint position = 0;
        EACH_LINK(Job, job, jobs_all()->head)
            job->spec_at = g_array_index(places, gint64, position++);
    } else {
        unlink(path);
        old.sync_timer = journal.sync_timer;
        journal = old;
    }
    journal.compact_from = journal.size + MAX(journal.size / 2, STALE_BYTES);
}

static void replay_head(GBytes *body)
{
    g_autoptr(Head) head = shape_unpack(&head_shape, body);
    journal.crossed_boot = g_strcmp0(head->boot, host_boot_id()) != 0;
    journal_last_id = MAX(journal_last_id, head->last_id);
}

static void replay_job(GBytes *body, gint64 spec_at, gint64 spec_size)
{
    g_autoptr(Job) read = shape_unpack(&job_shape, body);
    g_auto(GStrv) tasks = g_steal_pointer(&read->packed_tasks);
    if (!read->id || g_strv_length(tasks) < TASKS_COUNT)
        return;
    Job *job = job_find(read->id);
    if (!job)
        job_add(job = shape_ref(read));
    shape_set_text(&job->dependency, read->dependency);
    job->not_before = read->not_before;
    job->requeue = read->requeue;
    for (TaskSet set = 0; set < TASKS_COUNT; set++) {
        hwloc_bitmap_free(job->tasks[set]);
        job->tasks[set] = indices_parse(tasks[set], NULL, NULL) ?: hwloc_bitmap_alloc();
    }
    if (spec_size)
        job_set_spec(job, spec_at, spec_size);
    journal_last_id = MAX(journal_last_id, g_ascii_strtoll(job->id, NULL, 10));
}

static void replay_unit(GBytes *body)
{
    g_autoptr(Unit) unit = shape_unpack(&unit_shape, body);
    unit->record = unit->records ? unit->records->pdata[0] : NULL;
    g_auto(JobId) id = {0};
    if (!unit->record || !job_id_parse(unit->record->id, &id))
        return;
    Job *job = job_find(id.step ? unit->record->id : id.base);
    if (!job)
        return;
    g_autoptr(GPtrArray) replaced = units_select((char *[]){unit->record->id, NULL}, true);
    EACH(Unit, old, replaced)
        unit_remove(old);
    if (!id.indices)
        hwloc_bitmap_only(id.indices = hwloc_bitmap_alloc(), id.step ? 0 : id.index);
    unit_add(shape_ref(unit), job, id.indices);
    unit_account(unit);
}

static void replay(const Frame *frame, gint64 spec_at, gint64 spec_size)
{
    if (frame->type == ENTRY_HEAD) {
        replay_head(frame->body);
    } else if (frame->type == ENTRY_JOB) {
        replay_job(frame->body, spec_at, spec_size);
    } else if (frame->type == ENTRY_UNIT) {
        replay_unit(frame->body);
    } else if (frame->type == ENTRY_FORGOTTEN) {
        g_autoptr(Ack) ack = shape_unpack(&ack_shape, frame->body);
        g_autoptr(GPtrArray) units = units_select(ack->ids, true);
        EACH(Unit, unit, units)
            unit_forget(unit);
    } else if (frame->type == ENTRY_MACHINE) {
        g_autoptr(Machine) machine = shape_unpack(&machine_shape, frame->body);
        machine_restore(machine);
    }
}

/* A kill leaves at most the start of an entry. Only a power cut leaves worse, and only at the end. */
static bool judge_end(FramesEnd end, GError **error)
{
    if (end == FRAMES_TOO_NEW)
        return fail(error, EINVAL, "%s was written by a newer jobfs; use that release", journal.path);
    if (end == FRAMES_DAMAGED && !journal.crossed_boot)
        return fail(error, EIO,
                    "%s is damaged at byte %" G_GINT64_FORMAT "; move it away to start an empty queue",
                    journal.path, journal.size);
    g_autofree char *copy = g_strdup_printf("%s.damaged-%s", journal.path, host_boot_id());
    if (end == FRAMES_DAMAGED && link(journal.path, copy) == 0) {
        journal_compact(true);
        return true;
    }
    return ftruncate(journal.fd, journal.size) == 0 || fail_errno(error, "cannot repair %s", journal.path);
}

bool journal_open(const char *directory, GError **error)
{
    journal.path = g_build_filename(directory, "journal", NULL);
    journal.unwritten = g_byte_array_new();
    journal.fd = open(journal.path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (journal.fd < 0)
        return fail_errno(error, "cannot open %s", journal.path);
    g_auto(Frame) frame = {0};
    for (gint64 spec_size = 0; frame_read(journal.fd, &frame);) {
        replay(&frame, journal.size - spec_size, spec_size);
        gint64 end = lseek(journal.fd, 0, SEEK_CUR);
        spec_size = frame.type == ENTRY_SPEC ? end - journal.size : 0;
        journal.size = end;
    }
    if (!judge_end(frame.end, error))
        return false;
    add_head();
    return true;
}

bool journal_crossed_boot(void)
{
    return journal.crossed_boot;
}
