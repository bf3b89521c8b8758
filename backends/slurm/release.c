/* All that differs between Slurm's releases. */
#include "backends/slurm/release.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "backends/protocol/each.h"

#define SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#if !SINCE(22, 5)
#error "jobfs needs Slurm 22.05 or later"
#endif

int release_error(int returned)
{
    return returned >= 0 ? returned : errno ?: SLURM_UNEXPECTED_MSG_ERROR;
}

bool release_is_backoff(int code G_GNUC_UNUSED)
{
#if SINCE(23, 2)
    return code == SLURMCTLD_COMMUNICATIONS_BACKOFF;
#else
    return false;
#endif
}

char *release_name(void)
{
    long version = SLURM_VERSION_NUMBER;
    return g_strdup_printf("%ld.%02ld.%ld", SLURM_VERSION_MAJOR(version), SLURM_VERSION_MINOR(version),
                           SLURM_VERSION_MICRO(version));
}

bool release_can_push(void)
{
#if SINCE(24, 5)
    return !slurm_conf.tls_type || g_str_has_suffix(slurm_conf.tls_type, "none");
#else
    return true;
#endif
}

const char *release_reason(uint32_t reason)
{
#if SINCE(24, 5)
    extern const char *slurm_job_state_reason_string(enum job_state_reason reason);
    return slurm_job_state_reason_string(reason);
#else
    extern char *slurm_job_reason_string(enum job_state_reason reason);
    return slurm_job_reason_string(reason);
#endif
}

#if SINCE(25, 11)
#define JOB_ID_OF(structure) ((structure)->step_id.job_id)
#else
#define JOB_ID_OF(structure) ((structure)->job_id)
#endif

uint32_t release_job_id(const slurm_job_info_t *job)
{
    return JOB_ID_OF(job);
}

uint32_t release_submitted_id(const submit_response_msg_t *response)
{
    return JOB_ID_OF(response);
}

uint32_t release_message_id(const srun_user_msg_t *message)
{
    return JOB_ID_OF(message);
}

gint64 release_cpus_used(const node_info_t *node)
{
#if SINCE(25, 5)
    return node->alloc_cpus;
#else
    uint16_t used = 0;
    slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED, &used);
    return used;
#endif
}

slurm_step_id_t release_step_id(uint32_t job, uint32_t step)
{
    return (slurm_step_id_t){.job_id = job, .step_het_comp = NO_VAL, .step_id = step};
}

#if SINCE(26, 5)
#define JOB_ARGUMENT(job) release_step_id(job, NO_VAL)
#else
#define JOB_ARGUMENT(job) (job)
#endif

int release_load_job(uint32_t job, uint16_t flags, job_info_msg_t **jobs)
{
    return release_error(slurm_load_job(jobs, JOB_ARGUMENT(job), flags));
}

void release_notify(uint32_t job, char *message)
{
    slurm_notify_job(JOB_ARGUMENT(job), message);
}

int release_reserve(resv_desc_msg_t *reservation)
{
    void *name = slurm_create_reservation(reservation);
    int code = release_error(name ? 0 : -1);
    if (SINCE(26, 5))
        slurm_xfree(&name);
    else
        free(name);
    return code;
}

void release_free_conf(slurm_conf_t *conf)
{
#if SINCE(26, 5)
    slurm_free_conf(conf);
#else
    slurm_free_ctl_conf(conf);
#endif
}

int release_load_steps(uint32_t job, job_step_info_response_msg_t **steps)
{
#if SINCE(25, 11)
    slurm_step_id_t all = release_step_id(job, NO_VAL);
    return release_error(slurm_get_job_steps(&all, steps, SHOW_ALL | SHOW_LOCAL));
#else
    return release_error(slurm_get_job_steps(0, job, NO_VAL, steps, SHOW_ALL | SHOW_LOCAL));
#endif
}

/* Older releases forget these two. */
void release_free_steps(job_step_info_response_msg_t *steps)
{
    for (uint32_t i = 0; i < steps->job_step_count; i++) {
        slurm_xfree((void **)&steps->job_steps[i].submit_line);
        slurm_xfree((void **)&steps->job_steps[i].cpus_per_tres);
    }
    slurm_free_job_step_info_response_msg(steps);
}

int release_signal_step(slurm_step_id_t step, int signal)
{
#if SINCE(25, 11)
    return release_error(slurm_kill_job_step(&step, signal, 0));
#elif SINCE(23, 11)
    return release_error(slurm_kill_job_step(step.job_id, step.step_id, signal, 0));
#else
    return release_error(slurm_kill_job_step(step.job_id, step.step_id, signal));
#endif
}

/* The bulk calls came during the life of 23.11, so its first releases lack them. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 6)

#define ANY_USER 99 /* Slurm's number for nobody, which its headers use but do not define */

void slurm_free_kill_jobs_response_msg(kill_jobs_resp_msg_t *response);

int release_keep_known(GHashTable *numbers)
{
    g_autofree slurm_selected_step_t *asked = g_new0(slurm_selected_step_t, g_hash_table_size(numbers));
    int count = 0;
    EACH_VALUE(void, number, numbers)
        asked[count++] =
            (slurm_selected_step_t){.array_task_id = NO_VAL,
                                    .het_job_offset = NO_VAL,
                                    .step_id = release_step_id(GPOINTER_TO_UINT(number), NO_VAL)};
    job_state_response_msg_t *states = NULL;
    int code = release_error(slurm_load_job_state(count, asked, &states));
    if (code)
        return code;

    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < states->jobs_count; i++) {
        g_hash_table_add(known, GUINT_TO_POINTER(states->jobs[i].job_id));
        g_hash_table_add(known, GUINT_TO_POINTER(states->jobs[i].array_job_id));
    }
    slurm_free_job_state_response_msg(states);
    for (int i = 0; i < count; i++)
        if (!g_hash_table_contains(known, GUINT_TO_POINTER(asked[i].step_id.job_id)))
            g_hash_table_remove(numbers, GUINT_TO_POINTER(asked[i].step_id.job_id));
    return 0;
}

int release_cancel_all(const GPtrArray *names)
{
    kill_jobs_msg_t request = {.jobs_array = (char **)names->pdata,
                               .jobs_cnt = names->len,
                               .signal = SIGKILL,
                               .state = JOB_END,
                               .user_id = ANY_USER};
    kill_jobs_resp_msg_t *response = NULL;
    int code = release_error(slurm_kill_jobs(&request, &response));
    for (uint32_t i = 0; !code && response && i < response->jobs_cnt; i++) {
        int refusal = (int)response->job_responses[i].error_code;
        code = refusal == ESLURM_ALREADY_DONE || refusal == ESLURM_INVALID_JOB_ID ? 0 : refusal;
    }
    slurm_free_kill_jobs_response_msg(response);
    return code;
}

#else

int release_keep_known(GHashTable *numbers G_GNUC_UNUSED)
{
    return ENOTSUP;
}

int release_cancel_all(const GPtrArray *names G_GNUC_UNUSED)
{
    return ENOTSUP;
}

#endif

#if SINCE(23, 11)
/* Tells the sruns that an mpirun starts to take the whole allocation. */
static GStrv mark_launchers(GStrv environment)
{
    static const char flag[] = "--external-launcher";
    static const char *const hydras[][2] = {
        {"HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"},
        {"I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"},
    };
    bool by_default = !strstr(slurm_conf.mpi_params ?: "", "disable_slurm_hydra_bootstrap");
    for (size_t i = 0; i < G_N_ELEMENTS(hydras); i++) {
        const char *chosen = g_environ_getenv(environment, hydras[i][0]);
        if (chosen ? !g_str_equal(chosen, "slurm") : !by_default)
            continue;
        environment = g_environ_setenv(environment, hydras[i][0], "slurm", FALSE);
        environment = g_environ_setenv(environment, hydras[i][1], flag, FALSE);
    }
    environment = g_environ_setenv(environment, "OMPI_MCA_plm_slurm_args", flag, FALSE);
    return g_environ_setenv(environment, "PRTE_MCA_plm_slurm_args", flag, FALSE);
}
#endif

void release_imitate_sbatch(job_desc_msg_t *job, GStrv *environment, bool exports_all, GStringChunk *texts)
{
#if SINCE(23, 11)
    *environment = mark_launchers(*environment);
#endif
#if SINCE(24, 11)
    job->oom_kill_step = NO_VAL16;
#endif
    if (SINCE(23, 11) && job->bitflags & JOB_CPUS_SET) {
        g_autofree char *cpus = g_strdup_printf("cpu%c%d", SINCE(24, 5) ? '=' : ':', job->cpus_per_task);
        job->tres_per_task = g_string_chunk_insert(texts, cpus);
        *environment = g_environ_setenv(*environment, "SLURM_TRES_PER_TASK", cpus, TRUE);
    }
    if (!SINCE(24, 11))
        *environment = g_environ_setenv(*environment, "SLURM_JOB_NAME", job->name, TRUE);
    if (!SINCE(24, 11) && job->open_mode)
        *environment = g_environ_setenv(*environment, "SLURM_OPEN_MODE",
                                        job->open_mode == OPEN_MODE_APPEND ? "a" : "t", TRUE);
    if (SINCE(26, 5) && !exports_all)
        *environment = g_environ_unsetenv(*environment, "SLURM_JWT");
}
