/* Turns what Slurm says of a job into a Record. */
#pragma once

#include "backends/protocol/jobid.h"
#include "backends/protocol/messages.h"
#include "backends/slurm/release.h"

/* How Slurm numbers a job, a task or a component. */
typedef struct {
    uint32_t job;               /* its own number */
    uint32_t array, task;       /* 0 outside an array; NO_VAL for a bundle */
    uint32_t leader, component; /* 0 outside a heterogeneous job */
} Numbers;

/* The number that its ID starts with. */
uint32_t numbers_base(Numbers numbers);
/* Its ID, where `bundle` has the tasks of a bundle. NULL if that has none left. The caller frees it. */
char *numbers_id(Numbers numbers, const Indices *bundle);
/* The number that an ID starts with, or 0 if Slurm could not have given it. */
uint32_t id_base(const char *id);

Numbers job_numbers(const slurm_job_info_t *job);

/* The record of a job in the controller, or NULL for a bundle that has no task left. */
Record *record_from_job(const slurm_job_info_t *job);

/* Sends one record. `asked` is as in Records. */
void record_send(const Record *record, gint64 asked);
/* Adds what Slurm has to say, unless that is NULL, to the events of the job with this number. */
void record_note(uint32_t job, const char *words);

/* Sets the state and the status, and the reason if the state tells it, from Slurm's state and exit code. */
void record_set_state(Record *record, uint32_t state, uint32_t exit_code);
/* Sets the paths from the patterns, which may be NULL. `host` runs the script, and may not be known. */
void record_set_output(Record *record, Numbers numbers, const char *output, const char *error,
                       const char *host);

/* The hosts of a list such as `n[1-3]`. Never NULL. The caller frees it. */
GStrv hosts_expand(const char *list);
/* The same with commas between, or NULL if there are none. */
char *hosts_spell_out(const char *list);
/* Borrowed, and valid for ever. */
const char *user_name(uid_t uid);
