/* The queue of writes, and the thread that works it off. */
#include "jobfs/store/store.h"

#include "backends/protocol/each.h"
#include "jobfs/base/alarm.h"
#include "jobfs/store/database.h"
#include "jobfs/store/lock.h"

#define RETRY_AFTER (250 * MILLISECONDS)
#define LINGER (2 * MILLISECONDS)
#define MOST_TASKS 2000 /* that are merged into one commit, whose effects the loop shows in one turn */
#define SYNC_AFTER (1 * SECONDS)

typedef enum { TASK_NONE, TASK_PUT, TASK_DELETE, TASK_FETCH, TASK_STOP } TaskKind;

typedef struct {
    TaskKind kind;
    bool patient; /* stays queued when the disk fails */
    TableId table;
    const void *row;
    gint64 key;
    Done done;
    Fetched fetched;
    void *data;
    GError *error;
} Task;

/* What the thread hands back. */
typedef struct {
    GPtrArray *tasks;
    GError *trouble;
} Report;

static void hand_over(void);

static struct {
    GPtrArray *gathered; /* tasks of this turn of the loop */
    GAsyncQueue *batches;
    GThread *thread;
    GError *trouble;
    bool closed;
    gint64 burst_until;
    Alarm hand_over;
} store = {.hand_over = {hand_over}};

static void hand_over(void)
{
    if (store.gathered)
        g_async_queue_push(store.batches, g_steal_pointer(&store.gathered));
}

static void queue(Task task)
{
    if (!store.gathered) {
        store.gathered = g_ptr_array_new();
        alarm_set(&store.hand_over, g_get_monotonic_time() < store.burst_until ? LINGER : 0);
    }
    g_ptr_array_add(store.gathered, g_memdup2(&task, sizeof task));
}

static gboolean deliver(void *data)
{
    g_autofree Report *report = data;
    if (!store.trouble != !report->trouble)
        g_message("%s", report->trouble ? report->trouble->message : "the store can be written again");
    g_clear_error(&store.trouble);
    store.trouble = report->trouble;
    EACH(Task, task, report->tasks) {
        if (task->fetched && !store.closed)
            task->fetched(task->data, task->row, task->error);
        else if (task->done && !store.closed)
            task->done(task->data, task->error);
        shape_unref(task->row);
        g_clear_error(&task->error);
        g_free(task);
    }
    g_ptr_array_unref(report->tasks);
    return G_SOURCE_REMOVE;
}

static void keep_row(void *row, void *task)
{
    ((Task *)task)->row = shape_ref(row);
}

static bool commit(const GPtrArray *tasks, GError **error)
{
    bool good = database_begin(error);
    EACH(Task, task, tasks) {
        if (good && task->kind == TASK_PUT)
            good = database_put(task->table, task->row, error);
        else if (good && task->kind == TASK_DELETE)
            good = database_delete(task->table, task->row, error);
    }
    return database_end(good, error);
}

/* Commits the tasks and reports them. Returns those that are to be tried again. */
static GPtrArray *work_off(GPtrArray *tasks)
{
    Report *report = g_new0(Report, 1);
    GPtrArray *left = g_ptr_array_new();
    report->tasks = g_ptr_array_new();
    bool committed = commit(tasks, &report->trouble);
    EACH(Task, task, tasks) {
        if (task->kind == TASK_FETCH) {
            if (database_read(TABLE_SUBMISSIONS, task->key, keep_row, task, &task->error) && !task->row)
                fail(&task->error, ENOENT, "its script was not stored");
        } else if (!committed && !task->patient) {
            task->error = g_error_copy(report->trouble);
        }
        g_ptr_array_add(committed || !task->patient ? report->tasks : left, task);
    }
    g_ptr_array_unref(tasks);
    g_idle_add_full(G_PRIORITY_DEFAULT, deliver, report, NULL);
    return left;
}

static void *work(void *data G_GNUC_UNUSED)
{
    static GPtrArray *tasks; /* static, so that what a full disk leaves over at the end is no leak */
    tasks = g_ptr_array_new();
    gint64 sync_at = 0;
    for (bool stop = false, deleted = false; !stop;) {
        bool stuck = tasks->len > 0;
        gint64 patience = stuck ? RETRY_AFTER : MAX(sync_at - g_get_monotonic_time(), 0);
        GPtrArray *batch = stuck || sync_at ? g_async_queue_timeout_pop(store.batches, patience)
                                            : g_async_queue_pop(store.batches);
        for (; batch;
             batch = tasks->len < MOST_TASKS || stuck ? g_async_queue_try_pop(store.batches) : NULL) {
            EACH(Task, task, batch) {
                stop |= task->kind == TASK_STOP;
                deleted |= task->kind == TASK_DELETE && task->table == TABLE_JOBS;
            }
            g_ptr_array_extend_and_steal(tasks, batch);
        }
        if (tasks->len) {
            tasks = work_off(tasks);
            sync_at = sync_at ? sync_at : g_get_monotonic_time() + SYNC_AFTER;
        }
        if (stop || g_get_monotonic_time() >= sync_at) {
            if (deleted)
                database_sweep();
            database_sync();
            deleted = false;
            sync_at = 0;
        }
    }
    return NULL;
}

bool store_open(const char *directory, void (*load)(void *row, void *table), GError **error)
{
    g_autofree char *path = g_build_filename(directory, "jobs.db", NULL);
    if (!lock_directory(directory, error) || !database_open(path, error))
        return false;
    for (TableId table = 0; table < TABLE_SUBMISSIONS; table++)
        if (!database_read(table, 0, load, (void *)&tables[table], error))
            return false;
    store.batches = g_async_queue_new();
    store.thread = g_thread_new("store", work, NULL);
    return true;
}

void store_close(void)
{
    store.closed = true;
    if (store.thread) {
        queue((Task){.kind = TASK_STOP});
        hand_over();
        g_thread_join(g_steal_pointer(&store.thread));
    }
    database_close();
}

void store_put(TableId table, const void *row)
{
    queue((Task){.kind = TASK_PUT, .patient = true, .table = table, .row = shape_ref(row)});
}

void store_delete(TableId table, const void *row)
{
    queue((Task){.kind = TASK_DELETE, .patient = true, .table = table, .row = shape_ref(row)});
}

void store_when_durable(Done done, void *data)
{
    queue((Task){.patient = true, .done = done, .data = data});
}

void store_flush(Done done, void *data)
{
    queue((Task){.done = done, .data = data});
}

void store_submission(const SubmissionRow *row, Done done, void *data)
{
    queue((Task){
        .kind = TASK_PUT, .table = TABLE_SUBMISSIONS, .row = shape_ref(row), .done = done, .data = data});
}

void store_fetch(gint64 key, Fetched fetched, void *data)
{
    queue((Task){.kind = TASK_FETCH, .key = key, .fetched = fetched, .data = data});
}

void store_expect_more(void)
{
    store.burst_until = g_get_monotonic_time() + 2 * LINGER;
}

const GError *store_trouble(void)
{
    return store.trouble;
}
