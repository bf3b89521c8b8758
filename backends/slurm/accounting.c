/* Talks to slurmdbd on a thread of its own, and keeps its answers for those who could not wait. */
#include "backends/slurm/accounting.h"

#include <string.h>
#include <unistd.h>

#include "backends/slurm/history.h"
#include "backends/slurm/memo.h"
#include "backends/slurm/record.h"
#include "backends/slurm/site.h"

#define DEADLINE (1500 * G_TIME_SPAN_MILLISECOND)
#define JOBS_PER_CALL 500
#define USAGE_TRIES 8

/* What accounting said of one job number, or of recent jobs under the number 0. */
typedef struct {
    GPtrArray *records;
    gint64 asked;
    int tries;
    bool unread;
} Answer;

static void answer_free(void *answer)
{
    g_ptr_array_unref(((Answer *)answer)->records);
    g_free(answer);
}

static GMutex lock; /* guards the next two */
static Memo answers = {.keep = 10 * G_TIME_SPAN_MINUTE, .free_value = answer_free};
static bool busy;
static GCond finished;

static Answer *answer_for(void *number)
{
    return memo_get(&answers, MEMO_KEY(GPOINTER_TO_UINT(number)));
}

static void keep(void *number, void *records, void *asked)
{
    const Answer *earlier = answer_for(number);
    Answer answer = {g_ptr_array_ref(records), *(gint64 *)asked, earlier ? earlier->tries + 1 : 1, true};
    memo_put(&answers, MEMO_KEY(GPOINTER_TO_UINT(number)), g_memdup2(&answer, sizeof answer));
}

static void *fetch(void *data)
{
    g_autoptr(GHashTable) wanted = data;
    guint count = 0;
    g_autofree void **numbers = g_hash_table_get_keys_as_array(wanted, &count);
    gint64 asked = g_get_monotonic_time();
    errno = 0;
    void *connection = slurmdb_connection_get(NULL);
    bool working = connection && errno == 0;
    for (guint first = 0; working && first < count; first += JOBS_PER_CALL) {
        guint size = MIN(JOBS_PER_CALL, count - first);
        g_autoptr(GHashTable) found =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        for (guint i = 0; i < size; i++)
            g_hash_table_insert(found, numbers[first + i], shape_list());
        working = history_ask(connection, numbers + first, size, found);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
        if (working)
            g_hash_table_foreach(found, keep, &asked);
    }
    slurmdb_connection_close(&connection);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    busy = false;
    g_cond_broadcast(&finished);
    return NULL;
}

/* Asks about a set of numbers and waits a while, with the lock held. One call is under way at most. */
static void refresh(GHashTable *numbers)
{
    static gint64 deadline;
    if (g_hash_table_size(numbers) == 0)
        return;
    while (busy && g_cond_wait_until(&finished, &lock, deadline))
        continue;
    if (busy)
        return;
    busy = true;
    deadline = g_get_monotonic_time() + DEADLINE;
    g_thread_unref(g_thread_new("accounting", fetch, g_hash_table_ref(numbers)));
    while (busy && g_cond_wait_until(&finished, &lock, deadline))
        continue;
}

/* Each answer serves one such call, so that it is never older than the call before. */
static bool find(GHashTable *numbers, GPtrArray *records)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    gint64 now = g_get_monotonic_time();
    EACH_VALUE(void, number, numbers) {
        Answer *answer = answer_for(number);
        if (answer && now - answer->asked > G_TIME_SPAN_MINUTE)
            answer->unread = false;
        if (!answer || !answer->unread)
            g_hash_table_add(open, number);
    }
    refresh(open);
    bool complete = true;
    EACH_VALUE(void, number, numbers)
        complete = complete && answer_for(number) &&
                   (answer_for(number)->unread || answer_for(number)->asked >= now);
    if (!complete)
        return false;
    EACH_VALUE(void, number, numbers) {
        Answer *answer = answer_for(number);
        answer->unread = false;
        EACH(Record, record, answer->records)
            g_ptr_array_add(records, shape_ref(record));
    }
    return true;
}

bool accounting_find(char *const *ids, GPtrArray *records)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (; *ids; ids++)
        if (id_base(*ids))
            g_hash_table_add(numbers, GUINT_TO_POINTER(id_base(*ids)));
    return find(numbers, records);
}

bool accounting_find_tags(const GPtrArray *wanted, GPtrArray *records)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tags = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) recent = shape_list();
    g_hash_table_add(numbers, NULL);
    EACH(Record, record, wanted)
        g_hash_table_add(tags, record->tag);
    if (!find(numbers, recent))
        return false;
    EACH(Record, record, recent)
        if (record->tag && g_hash_table_contains(tags, record->tag))
            g_ptr_array_add(records, shape_ref(record));
    return true;
}

/* The usage of other users' jobs is not worth a query, unless they came through a mount. */
static bool wants_usage(const Record *record)
{
    return state_is_final(record->state) && record->started && !strchr(record->id, '.') &&
           (record->tag || record->uid == getuid());
}

/* The ended jobs and steps in the answers for `records`, by ID. A job's steps follow it in a list. */
static GHashTable *index_answers(const GPtrArray *records)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    EACH(Record, record, records) {
        Answer *answer = wants_usage(record) ? answer_for(GUINT_TO_POINTER(id_base(record->id))) : NULL;
        if (!answer || !g_hash_table_add(done, answer))
            continue;
        answer->unread = false;
        GPtrArray *job = NULL;
        EACH(Record, row, answer->records) {
            if (!strchr(row->id, '.'))
                g_hash_table_replace(index, row->id, job = shape_list());
            g_ptr_array_add(job, shape_ref(row));
        }
    }
    return index;
}

/* The job and its steps, if accounting has the end of this very run. */
static const GPtrArray *same_run(GHashTable *index, const Record *record)
{
    const GPtrArray *rows = g_hash_table_lookup(index, record->id);
    const Record *job = rows ? rows->pdata[0] : NULL;
    return job && state_is_final(job->state) && job->started == record->started ? rows : NULL;
}

static void refresh_usage(const GPtrArray *records)
{
    g_autoptr(GHashTable) index = index_answers(records);
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    gint64 now = g_get_monotonic_time();
    EACH(Record, record, records) {
        if (!wants_usage(record) || same_run(index, record))
            continue;
        void *number = GUINT_TO_POINTER(id_base(record->id));
        const Answer *answer = answer_for(number);
        /* Accounting is usually a few seconds behind, but may never get a job. */
        if (!answer || answer->tries < USAGE_TRIES || now - answer->asked > G_TIME_SPAN_MINUTE)
            g_hash_table_add(open, number);
    }
    refresh(open);
}

void accounting_add_usage(GPtrArray *records, bool ask)
{
    if (!site.accounting)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (ask)
        refresh_usage(records);
    g_autoptr(GHashTable) index = index_answers(records);
    EACH(Record, record, records) {
        const GPtrArray *rows = wants_usage(record) ? same_run(index, record) : NULL;
        if (!rows)
            continue;
        const Record *job = rows->pdata[0];
        record->cpu_ms = job->cpu_ms;
        record->max_rss_bytes = job->max_rss_bytes;
        record->max_vm_bytes = job->max_vm_bytes;
        for (guint i = 1; i < rows->len; i++)
            if (state_is_final(((Record *)rows->pdata[i])->state))
                g_ptr_array_add(records, shape_ref(rows->pdata[i]));
    }
}
