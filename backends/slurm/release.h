/* libslurm, with the same face in every release from 22.05 on. Only release.c tests the version.
 *
 * Functions here that return an int give 0 or a Slurm error number. */
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include "backends/protocol/error.h"

/* Every release exports these without declaring them. slurm_conf is this host's slurm.conf. */
extern slurm_conf_t slurm_conf;
char *slurm_job_state_string(uint32_t state);
char *slurm_node_state_string_complete(uint32_t state);
void slurm_xfree(void **memory);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_info_msg_t, slurm_free_job_info_msg)
void release_free_steps(job_step_info_response_msg_t *steps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_step_info_response_msg_t, release_free_steps)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_info_msg_t, slurm_free_node_info_msg)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reserve_info_msg_t, slurm_free_reservation_info_msg)

/* A count in a Slurm structure, or -1 if it is unset or unlimited. */
static inline gint64 known_count(uint32_t count)
{
    return count >= NO_VAL ? -1 : (gint64)count;
}

/* The error number for what a call returned, which is either that or -1 with errno set. */
int release_error(int returned);
/* Whether the controller answered only that it gets too many calls. */
bool release_is_backoff(int code);

/* The release of the library, such as `22.05.8`. The caller frees it. */
char *release_name(void);
/* Whether the controller can reach a listener, which under TLS needs a certificate that the API withholds. */
bool release_can_push(void);

const char *release_reason(uint32_t reason);
uint32_t release_job_id(const slurm_job_info_t *job);
uint32_t release_submitted_id(const submit_response_msg_t *response);
uint32_t release_message_id(const srun_user_msg_t *message);
gint64 release_cpus_used(const node_info_t *node);
slurm_step_id_t release_step_id(uint32_t job, uint32_t step);

int release_load_job(uint32_t job, uint16_t flags, job_info_msg_t **jobs);
void release_notify(uint32_t job, char *message);
int release_reserve(resv_desc_msg_t *reservation);
void release_free_conf(slurm_conf_t *conf);
/* The steps of one job, or of all for NO_VAL. */
int release_load_steps(uint32_t job, job_step_info_response_msg_t **steps);
int release_signal_step(slurm_step_id_t step, int signal);

/* Removes from a set of job numbers those that the controller lacks. Returns ENOTSUP if it has no cheap
 * way to tell. */
int release_keep_known(GHashTable *numbers);
/* Cancels jobs, named as scancel would, in one call. Returns the first refusal that is not about a job
 * that has ended, or ENOTSUP if the controller has no such call. */
int release_cancel_all(const GPtrArray *names);

/* Makes the changes to a job and its environment in which sbatch's releases differ. `texts` owns the
 * texts that it adds to the job. */
void release_imitate_sbatch(job_desc_msg_t *job, GStrv *environment, bool exports_all, GStringChunk *texts);
