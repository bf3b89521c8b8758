/* Chooses between loading jobs one by one, by user or all at once. */
#include "backends/slurm/load.h"

#include <signal.h>
#include <unistd.h>

#include "backends/slurm/accounting.h"
#include "backends/slurm/arrays.h"
#include "backends/slurm/push.h"
#include "backends/slurm/request.h"
#include "backends/slurm/site.h"
#include "backends/slurm/steps.h"
#include "backends/slurm/tags.h"

/* One job costs the controller far less than a user's jobs, and those far less than everybody's. But a
 * site may limit the number of calls. */
#define FEW_OWN_JOBS 4
#define FEW_OTHER_JOBS 16

static GHashTable *new_set(void)
{
    return g_hash_table_new(NULL, NULL);
}

Load *load_new(void)
{
    Load *load = g_new(Load, 1);
    *load = (Load){.asked = g_get_monotonic_time(),
                   .records = shape_list(),
                   .jobs = new_set(),
                   .ages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   .bases = new_set(),
                   .launched = new_set()};
    return load;
}

void load_free(Load *load)
{
    g_ptr_array_unref(load->records);
    g_hash_table_unref(load->jobs);
    g_hash_table_unref(load->ages);
    g_hash_table_unref(load->bases);
    g_hash_table_unref(load->launched);
    g_clear_pointer(&load->numbers, g_hash_table_unref);
    g_free(load);
}

/* `now` is by the controller's clock. A task that was requeued no longer shows when its array came. */
static void note_age(Load *load, const slurm_job_info_t *job, time_t now)
{
    gint64 *age = g_hash_table_lookup(load->ages, GUINT_TO_POINTER(job->array_job_id));
    if (!age)
        g_hash_table_insert(load->ages, GUINT_TO_POINTER(job->array_job_id), age = g_new0(gint64, 1));
    *age = MAX(*age, job->restart_cnt ? G_MAXINT64 - 1 : (now + 1 - job->submit_time) * G_TIME_SPAN_SECOND);
}

static void add_job(Load *load, const slurm_job_info_t *job, time_t now)
{
    Numbers numbers = job_numbers(job);
    g_hash_table_add(load->bases, GUINT_TO_POINTER(numbers_base(numbers)));
    if (numbers.array)
        note_age(load, job, now);
    Record *record = record_from_job(job);
    if (!record)
        return;
    if (record->state == STATE_FAILED && record->status == SIGKILL && push_told_out_of_memory(numbers.job))
        shape_set_text(&record->reason, "out-of-memory");
    g_ptr_array_add(load->records, record);
    g_hash_table_insert(load->jobs, GUINT_TO_POINTER(numbers.job), record);
    if (record->tag && (!numbers.leader || numbers.component == 0) && tag_says_launch(job->command))
        g_hash_table_add(load->launched, GUINT_TO_POINTER(numbers.job));
}

/* Adds all jobs of an answer that has them whole, or only those that have a part in `wanted`. */
static void add_jobs(Load *load, const job_info_msg_t *answer, GHashTable *wanted)
{
    g_autoptr(GHashTable) chosen = new_set();
    for (uint32_t i = 0; i < answer->record_count; i++) {
        Numbers numbers = job_numbers(&answer->job_array[i]);
        void *base = GUINT_TO_POINTER(numbers_base(numbers));
        bool is_wanted = !wanted || g_hash_table_remove(wanted, GUINT_TO_POINTER(numbers.job)) |
                                        g_hash_table_remove(wanted, base);
        if (is_wanted && !g_hash_table_contains(load->bases, base))
            g_hash_table_add(chosen, base);
    }
    for (uint32_t i = 0; i < answer->record_count; i++)
        if (g_hash_table_contains(chosen, GUINT_TO_POINTER(numbers_base(job_numbers(&answer->job_array[i])))))
            add_job(load, &answer->job_array[i], answer->last_update);
}

static bool load_many(Load *load, bool everybody, GHashTable *wanted, GError **error)
{
    g_autoptr(job_info_msg_t) answer = NULL;
    uint16_t flags = site_controller().show_flags;
    if (!request_check(everybody ? slurm_load_jobs(0, &answer, flags)
                                 : slurm_load_job_user(&answer, getuid(), flags),
                       error))
        return false;
    add_jobs(load, answer, wanted);
    return true;
}

static bool load_one(Load *load, uint32_t number, GError **error)
{
    g_autoptr(job_info_msg_t) answer = NULL;
    while (true) {
        int code = release_load_job(number, site_controller().show_flags, &answer);
        if (!request_check(code == ESLURM_INVALID_JOB_ID ? 0 : code, error))
            return false;
        if (!answer || answer->record_count == 0)
            return true;
        /* The number of a task or component brings only that part. */
        uint32_t base = numbers_base(job_numbers(answer->job_array));
        if (base == number)
            break;
        number = base;
        g_clear_pointer(&answer, slurm_free_job_info_msg);
    }
    add_jobs(load, answer, NULL);
    return true;
}

bool load_scope(Load *load, GError **error)
{
    return load_many(load, site.hello->all_users && site.hello->role != ROLE_WORKER, NULL, error);
}

bool load_ids(Load *load, char *const *ids, GError **error)
{
    g_autoptr(GHashTable) wanted = new_set();
    for (; ids && *ids; ids++) {
        void *base = GUINT_TO_POINTER(id_base(*ids));
        if (base && !g_hash_table_contains(load->bases, base))
            g_hash_table_add(wanted, base);
    }
    bool may_be_own = load->records->len == 0 && site.hello->role != ROLE_POLLER;
    if (may_be_own && g_hash_table_size(wanted) > FEW_OWN_JOBS && !load_many(load, false, wanted, error))
        return false;
    if (g_hash_table_size(wanted) > FEW_OWN_JOBS) {
        int code = release_keep_known(wanted);
        if (code != ENOTSUP && !request_check(code, error))
            return false;
    }
    if (g_hash_table_size(wanted) > FEW_OTHER_JOBS)
        return load_many(load, true, wanted, error);
    EACH_VALUE(void, number, wanted)
        if (!load_one(load, GPOINTER_TO_UINT(number), error))
            return false;
    return true;
}

Load *load_of(char *const *ids, GError **error)
{
    g_autoptr(Load) load = load_new();
    return load_ids(load, ids, error) ? g_steal_pointer(&load) : NULL;
}

static void index_number(void *number, void *record, void *numbers)
{
    g_hash_table_insert(numbers, ((Record *)record)->id, number);
}

uint32_t load_number(Load *load, const char *id)
{
    if (!load->numbers) {
        load->numbers = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_foreach(load->jobs, index_number, load->numbers);
    }
    g_autofree char *leader = g_strconcat(id, "+0", NULL);
    return GPOINTER_TO_UINT(g_hash_table_lookup(load->numbers, id)
                                ?: g_hash_table_lookup(load->numbers, leader));
}

void load_report(Load *load)
{
    arrays_complete(load, NULL);
    steps_add_launched_scripts(load);
    accounting_add_usage(load->records, false);
    serve_records(load->records, load->asked);
    push_observe(load->records);
}
