/* Starts srun for a step, follows its log and its supervisor, and keeps its files until the daemon has the
 * result. */
#include "backends/slurm/launch.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "backends/options/spec.h"
#include "backends/options/values.h"
#include "backends/slurm/load.h"
#include "backends/slurm/progress.h"
#include "backends/slurm/site.h"
#include "backends/slurm/srun.h"
#include "backends/supervisor/supervisor.h"

/* The number is the version of the files' format. */
#define DIRECTORY "steps.1"
/* srun does not say that it is waiting for CPUs until much later. */
#define QUEUED_AFTER_MS 500

typedef struct {
    Progress progress;
    Record *shown; /* the latest sent, or NULL */
    long log_offset;
    gint64 asked_at;
    Launch *launch; /* until it is started */
    Ticket ticket;
    guint timer; /* while the submission is not answered */
} Step;

static char *directory;
static GError *broken;      /* why no step can be launched */
static GMutex lock;         /* guards the table and each `shown`, which only the main loop changes */
static GHashTable *by_name; /* each step by its tag, and by its ID once it has one */

static char *path_of(const char *tag, const char *suffix)
{
    return g_strconcat(directory, "/", tag, suffix, NULL);
}

static Step *find(const char *name)
{
    return by_name && name ? g_hash_table_lookup(by_name, name) : NULL;
}

static Step *step_new(Record *plan)
{
    Step *step = g_new0(Step, 1);
    step->progress.plan = plan;
    srun_log_init(&step->progress.log);
    return step;
}

static void list_as(const char *name, Step *step)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_insert(by_name, g_strdup(name), step);
}

static void forget(Step *step)
{
    g_mutex_lock(&lock);
    if (step->shown && find(step->shown->id) == step)
        g_hash_table_remove(by_name, step->shown->id);
    g_hash_table_remove(by_name, step->progress.plan->tag);
    g_mutex_unlock(&lock);
    for (const char *const *suffix = (const char *const[]){".step", ".script", ".log", NULL}; *suffix;
         suffix++) {
        g_autofree char *path = path_of(step->progress.plan->tag, *suffix);
        g_unlink(path);
    }
    if (step->progress.report)
        supervisor_release(step->progress.plan->tag);
    srun_log_clear(&step->progress.log);
    shape_unref(step->progress.plan);
    shape_unref(step->progress.report);
    shape_unref(step->shown);
    g_free(step);
}

static void send_record(const Record *record)
{
    record_send(record, g_get_monotonic_time());
}

static void read_log(Step *step)
{
    g_autofree char *path = path_of(step->progress.plan->tag, ".log");
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    g_autofree char *line = NULL;
    size_t room = 0;
    ssize_t size = 0;
    bool placed = fseek(file, step->log_offset, SEEK_SET) == 0;
    while (placed && (size = getline(&line, &room, file)) > 0 && line[size - 1] == '\n') {
        step->log_offset += size;
        srun_log_read(&step->progress.log, g_strchomp(line));
    }
    (void)fclose(file);
}

static bool take_answer(Step *step)
{
    bool owed = step->timer != 0;
    g_clear_handle_id(&step->timer, g_source_remove);
    return owed;
}

static void end_unstarted(Step *step)
{
    State state = step->progress.report->state;
    const char *words = state == STATE_CANCELLED ? "it was cancelled before it started"
                                                 : step->progress.log.words ?: step->progress.report->reason ?: "srun did not start it";
    g_autoptr(GError) error = g_error_new_literal(JOBFS_ERROR, EINVAL, words);
    g_autoptr(Record) record = record_new();
    record->tag = g_strdup(step->progress.plan->tag);
    record->state = state == STATE_LOST || state == STATE_CANCELLED ? state : STATE_REJECTED;
    record->reason = g_strdup(words);
    if (take_answer(step))
        serve_answer(step->ticket, NULL, error);
    else
        send_record(record);
    forget(step);
}

/* The limit counts from the step's start, and Slurm's own is in whole minutes. */
static void start_clock(const Step *step)
{
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_LIMIT;
    order->signal = 0;
    order->seconds = step->progress.plan->time_limit +
                     (g_get_monotonic_time() - step->asked_at + G_USEC_PER_SEC / 2) / G_USEC_PER_SEC;
    supervisor_order(step->progress.plan->tag, order, NULL, NULL);
}

static void update(Step *step)
{
    read_log(step);
    if (step->progress.log.step < 0 || step->progress.log.ranks->len == 0) {
        if (step->progress.report &&
            (state_is_final(step->progress.report->state) || step->progress.report->state == STATE_PENDING))
            end_unstarted(step);
        return;
    }
    bool first = !step->shown;
    if (first)
        step->progress.started = step->asked_at || !step->progress.report ? time(NULL) : step->progress.report->started ?: time(NULL);
    g_autoptr(Record) record = progress_record(&step->progress);
    if (!first && shape_equal(record, step->shown))
        return;
    g_mutex_lock(&lock);
    shape_unref(step->shown);
    step->shown = shape_ref(record);
    g_mutex_unlock(&lock);
    list_as(record->id, step);
    send_record(record);
    if (take_answer(step))
        serve_answer(step->ticket, record->id, NULL);
    if (first && step->asked_at && step->progress.plan->time_limit > 0)
        start_clock(step);
}

static void on_report(const Record *report)
{
    Step *step = find(report->tag);
    if (!step)
        return;
    shape_unref(step->progress.report);
    step->progress.report = shape_ref(report);
    update(step);
}

static gboolean on_log(int fd, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    _Alignas(struct inotify_event) char buffer[16384];
    ssize_t size = read(fd, buffer, sizeof buffer);
    for (const char *at = buffer; at < buffer + size;) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        at += sizeof *event + event->len;
        g_autofree char *tag = event->len ? g_strndup(event->name, strcspn(event->name, ".")) : NULL;
        if (find(tag) && g_str_has_suffix(event->name, ".log"))
            update(find(tag));
    }
    return G_SOURCE_CONTINUE;
}

/* GFileMonitor would hold events back for most of a second. */
static bool watch_logs(GError **error)
{
    static int fd = -1;
    if (fd >= 0)
        return true;
    fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0 || inotify_add_watch(fd, directory, IN_MODIFY) < 0)
        return fail(error, EBUSY, "cannot watch %s: %s", directory, g_strerror(errno));
    g_unix_fd_add(fd, G_IO_IN, on_log, NULL);
    return true;
}

void launch_open(void)
{
    directory = g_build_filename(site.hello->directory, DIRECTORY, NULL);
    by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mkdir(directory, 0700);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = path_of(name, "");
        char *data = NULL;
        gsize size = 0;
        if (!g_str_has_suffix(name, ".step") || !g_file_get_contents(path, &data, &size, NULL))
            continue;
        g_autoptr(GBytes) packed = g_bytes_new_take(data, size);
        g_autoptr(Record) plan = shape_unpack(&record_shape, packed);
        if (!plan->tag || !plan->id || !plan->workdir || !plan->stdout_path || !plan->stderr_path)
            continue;
        g_ptr_array_add(keys, plan->tag);
        list_as(plan->tag, step_new(shape_ref(plan)));
    }
    if (keys->len > 0)
        watch_logs(NULL);
    g_ptr_array_add(keys, NULL);
    g_autofree char *runs = path_of("runs", "");
    supervisor_open(runs, (char **)keys->pdata, on_report, &broken);
    /* The first query must find them under their IDs, and may come before any report. */
    for (char **key = (char **)keys->pdata; *key; key++)
        update(find(*key));
}

static gboolean answer_queued(void *data)
{
    Step *step = data;
    g_autoptr(Result) result = result_new();
    result->outcome = OUTCOME_QUEUED;
    step->timer = 0;
    serve_result(step->ticket, result);
    return G_SOURCE_REMOVE;
}

static bool write_file(const char *tag, const char *suffix, GBytes *bytes, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = path_of(tag, suffix);
    return g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                                    G_FILE_SET_CONTENTS_NONE, 0600, &failure) ||
           fail(error, EINVAL, "%s", failure->message);
}

static gboolean start(void *data)
{
    Step *step = data;
    g_autoptr(Launch) launch = g_steal_pointer(&step->launch);
    g_autoptr(GBytes) script = g_steal_pointer(&launch->script);
    g_autoptr(GBytes) plan = shape_pack(step->progress.plan);
    g_autoptr(GError) error = broken ? g_error_copy(broken) : NULL;
    launch->script = g_bytes_new(NULL, 0);
    step->asked_at = g_get_monotonic_time();
    list_as(launch->key, step);
    if (!error && watch_logs(&error) && write_file(launch->key, ".script", script, &error) &&
        write_file(launch->key, ".step", plan, &error) && supervisor_start(launch, &error)) {
        step->timer = g_timeout_add(QUEUED_AFTER_MS, answer_queued, step);
    } else {
        serve_answer(step->ticket, NULL, error);
        forget(step);
    }
    return G_SOURCE_REMOVE;
}

static Launch *launch_for(const Spec *spec, const Record *plan, GStrv command)
{
    Process *process = process_new();
    process->input = path_of(spec->tag, ".script");
    process->error = path_of(spec->tag, ".log");
    Launch *launch = launch_new();
    launch->key = g_strdup(spec->tag);
    launch->script = g_bytes_ref(spec->script);
    launch->arguments = command;
    launch->environment = srun_environment(spec);
    launch->workdir = g_strdup(plan->workdir);
    launch->umask = spec->umask;
    launch->nice = spec->nice;
    launch->limits = spec->limits ? g_ptr_array_ref(spec->limits) : NULL;
    launch->processes = shape_list();
    g_ptr_array_add(launch->processes, process);
    launch->time_limit = launch->memory_bytes = -1;
    launch->warning_signal = 0;
    return launch;
}

/* Returns Slurm's number for the job. The daemon has seen it running, and srun finds out if it no longer is.
 */
static uint32_t find_parent(const Spec *spec, Record *plan, GError **error)
{
    guint64 plain = 0;
    if (g_ascii_string_to_unsigned(spec->parent, 10, 1, G_MAXUINT32, &plain, NULL)) {
        plan->id = g_strdup(spec->parent);
        return plain;
    }
    g_autoptr(Load) load = load_of((char *[]){spec->parent, NULL}, error);
    uint32_t number = load ? load_number(load, spec->parent) : 0;
    const Record *job = load ? g_hash_table_lookup(load->jobs, GUINT_TO_POINTER(number)) : NULL;
    if (job && job->state == STATE_RUNNING) {
        plan->id = g_strdup(job->id);
        plan->partition = g_strdup(job->partition);
        return number;
    }
    if (load)
        fail(error, job && !state_is_final(job->state) ? EBUSY : ESRCH, "job %s is not running",
             spec->parent);
    return 0;
}

void launch_submit(Request *request, const Spec *spec)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Record) plan = record_new();
    plan->tag = g_strdup(spec->tag);
    plan->name = g_strdup(spec_job_name(spec));
    plan->user = g_strdup(site.user);
    plan->uid = getuid();
    plan->workdir = spec_workdir(spec);
    if (options_value(spec->options, "time"))
        value_duration(options_value(spec->options, "time"), &plan->time_limit, NULL);
    plan->pid = find_parent(spec, plan, &error);
    g_auto(GStrv) command = plan->pid ? srun_command(spec, plan->pid, plan, &error) : NULL;
    Ticket ticket = 0;
    if (!command) {
        request_answer(request, NULL, error);
    } else if (request_take_over(request, &ticket)) {
        Step *step = step_new(shape_ref(plan));
        step->ticket = ticket;
        step->launch = launch_for(spec, plan, g_steal_pointer(&command));
        g_idle_add_full(G_PRIORITY_DEFAULT, start, step, NULL);
    }
}

static gboolean mark_cancelled(void *id)
{
    Step *step = find(id);
    if (step) {
        step->progress.cancelled = true;
        update(step);
    }
    return G_SOURCE_REMOVE;
}

bool launch_cancelled(const char *id)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const Step *step = find(id);
    if (!step || !step->shown)
        return false;
    /* Sent from here, so that it comes before the command's answer. */
    g_autoptr(Record) record = shape_copy(step->shown);
    if (!state_is_final(record->state))
        record->state = STATE_ENDING;
    send_record(record);
    g_idle_add_full(G_PRIORITY_DEFAULT, mark_cancelled, g_strdup(id), g_free);
    return true;
}

bool launch_control(Ticket ticket, const Control *control)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_END;
    order->state = STATE_CANCELLED;
    bool only_queued = true;
    for (char **id = control->ids; *id; id++) {
        if (**id != '@')
            only_queued = false;
        else if (control->verb != VERB_CANCEL && !error)
            fail(&error, EBUSY, "the step has not started yet");
        else if (!error && find(*id + 1))
            supervisor_order(*id + 1, order, NULL, NULL);
    }
    if (only_queued || error)
        serve_answer(ticket, NULL, error);
    return only_queued || error;
}

void launch_ack(const Ack *ack)
{
    for (char **id = ack->ids; *id; id++) {
        Step *step = find(*id);
        if (step && step->shown && state_is_final(step->shown->state))
            forget(step);
    }
}

bool launch_owns(const char *tag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return find(tag) != NULL;
}

GStrv launch_report(char *const *names)
{
    GPtrArray *others = g_ptr_array_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (; *names; names++) {
        const Step *step = find(*names);
        if (!step)
            g_ptr_array_add(others, g_strdup(*names));
        else if (step->shown)
            send_record(step->shown);
    }
    g_ptr_array_add(others, NULL);
    return (GStrv)g_ptr_array_free(others, false);
}
