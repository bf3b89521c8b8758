/* Listens for the controller's pushes, and follows up on them on a thread that does nothing else. */
#include "backends/slurm/push.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/slurm/load.h"
#include "backends/slurm/memo.h"
#include "backends/slurm/site.h"

#define MOST_EXPECTED 32
#define FIRST_PAUSE 800 /* microseconds; an empty epilog takes about that long */
#define QUICK_PAUSES (10 * G_TIME_SPAN_MILLISECOND)
#define LAST_PAUSE (2 * G_TIME_SPAN_SECOND)
#define MEMORY_MESSAGE "Exceeded job memory limit"
#define TEST_MESSAGE "jobfs: testing pushes"

static GMutex lock; /* guards the rest */
static GCond wanted;
static GHashTable *expected; /* the live jobs that asked for a push */
static bool proven;
static uint32_t test_job;
static GHashTable *followed;                     /* from a job to the pause before its next load */
static Memo greedy = {.keep = G_TIME_SPAN_HOUR}; /* the jobs that got MEMORY_MESSAGE */
static gint64 due = G_MAXINT64;

#define LOCKED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock)

static void follow(void *job, gint64 pause)
{
    g_hash_table_insert(followed, job, GSIZE_TO_POINTER(pause));
    due = MIN(due, g_get_monotonic_time() + pause);
    g_cond_signal(&wanted);
}

static void load_followed(GHashTable *jobs)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) numbers = g_hash_table_get_keys(jobs);
    for (GList *number = numbers; number; number = number->next)
        g_ptr_array_add(ids, g_strdup_printf("%u", GPOINTER_TO_UINT(number->data)));
    g_ptr_array_add(ids, NULL);
    g_autoptr(Load) load = load_of((char **)ids->pdata, NULL);
    if (!load)
        return;
    /* An array's push bears the number of the task that ended last. */
    g_mutex_lock(&lock);
    for (GList *number = numbers; number; number = number->next) {
        const Record *task = g_hash_table_lookup(load->jobs, number->data);
        if (task && id_base(task->id) != GPOINTER_TO_UINT(number->data))
            g_hash_table_remove(expected, GUINT_TO_POINTER(id_base(task->id)));
    }
    g_mutex_unlock(&lock);
    load_report(load);

    LOCKED;
    EACH(Record, record, load->records) {
        void *job = GUINT_TO_POINTER(id_base(record->id));
        gint64 pause =
            (gint64)GPOINTER_TO_SIZE(g_hash_table_lookup(jobs, job) ?: GSIZE_TO_POINTER(FIRST_PAUSE));
        if (record->state == STATE_ENDING && pause < LAST_PAUSE && !g_hash_table_contains(followed, job))
            follow(job, pause * (pause < QUICK_PAUSES ? 2 : 4));
    }
}

static void *run_follower(void *data G_GNUC_UNUSED)
{
    while (true) {
        g_mutex_lock(&lock);
        while (!test_job && g_get_monotonic_time() < due)
            if (due == G_MAXINT64)
                g_cond_wait(&wanted, &lock);
            else
                g_cond_wait_until(&wanted, &lock, due);
        uint32_t test = test_job;
        g_autoptr(GHashTable) jobs = followed;
        followed = g_hash_table_new(NULL, NULL);
        test_job = 0;
        due = G_MAXINT64;
        g_mutex_unlock(&lock);

        if (test && site_learn(NULL))
            release_notify(test, TEST_MESSAGE);
        load_followed(jobs);
    }
    return NULL;
}

static void start_follower(void)
{
    if (followed)
        return;
    followed = g_hash_table_new(NULL, NULL);
    expected = g_hash_table_new(NULL, NULL);
    g_thread_unref(g_thread_new("push", run_follower, NULL));
}

void push_follow(uint32_t job)
{
    LOCKED;
    start_follower();
    follow(GUINT_TO_POINTER(job), FIRST_PAUSE);
}

/* The push comes as the job starts to complete, and only says that it is worth loading. */
static void on_complete(srun_job_complete_msg_t *message)
{
    LOCKED;
    proven = true;
    g_hash_table_remove(expected, GUINT_TO_POINTER(message->job_id));
    follow(GUINT_TO_POINTER(message->job_id), FIRST_PAUSE);
}

/* What `scontrol notify` would have written to the job's output. */
static void on_message(srun_user_msg_t *message)
{
    uint32_t job = release_message_id(message);
    if (g_strcmp0(message->msg, TEST_MESSAGE) != 0)
        record_note(job, message->msg);
    LOCKED;
    proven = true;
    if (g_strcmp0(message->msg, MEMORY_MESSAGE) == 0)
        memo_put(&greedy, MEMO_KEY(job), &greedy);
}

bool push_told_out_of_memory(uint32_t job)
{
    LOCKED;
    return memo_get(&greedy, MEMO_KEY(job)) != NULL;
}

/* This host's address on the way to the controller. Connecting a datagram socket sends nothing. */
static bool find_own_address(char address[NI_MAXHOST])
{
    struct addrinfo *controller = NULL;
    if (getaddrinfo(slurm_conf.control_addr[0], "1", &(struct addrinfo){.ai_socktype = SOCK_DGRAM},
                    &controller))
        return false;
    struct sockaddr_storage own;
    socklen_t size = sizeof own;
    int fd = socket(controller->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found =
        fd >= 0 && connect(fd, controller->ai_addr, controller->ai_addrlen) == 0 &&
        getsockname(fd, (struct sockaddr *)&own, &size) == 0 &&
        getnameinfo((struct sockaddr *)&own, size, address, NI_MAXHOST, NULL, 0, NI_NUMERICHOST) == 0;
    if (fd >= 0)
        close(fd);
    freeaddrinfo(controller);
    return found;
}

bool push_request(job_desc_msg_t *job)
{
    static const slurm_allocation_callbacks_t callbacks = {.job_complete = on_complete,
                                                           .user_msg = on_message};
    static bool tried;
    static char address[NI_MAXHOST];
    static uint16_t port;
    static allocation_msg_thread_t *listener;
    if (!site.push)
        return false;
    if (!tried && find_own_address(address))
        listener = slurm_allocation_msg_thr_create(&port, &callbacks);
    tried = true;

    LOCKED;
    start_follower();
    if (!listener || g_hash_table_size(expected) >= (proven ? MOST_EXPECTED : 1))
        return false;
    job->resp_host = address;
    job->other_port = port;
    return true;
}

void push_expect(uint32_t job)
{
    LOCKED;
    g_hash_table_add(expected, GUINT_TO_POINTER(job));
    /* A message comes by the same way, so the next jobs need not wait until this one has ended. */
    if (!proven) {
        test_job = job;
        g_cond_signal(&wanted);
    }
}

void push_observe(const GPtrArray *records)
{
    LOCKED;
    if (!expected || g_hash_table_size(expected) == 0)
        return;
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    EACH(Record, record, records) {
        void *job = GUINT_TO_POINTER(id_base(record->id));
        if (g_hash_table_contains(expected, job))
            g_hash_table_add(state_is_final(record->state) ? ended : live, job);
    }
    EACH_VALUE(void, job, ended)
        if (!g_hash_table_contains(live, job)) {
            g_hash_table_remove(expected, job);
            proven = false;
        }
}
