/* Lets the controller report a job's end at once, as it does to salloc.
 *
 * Where a firewall drops them, pushes tie up the threads that the controller starts jobs with. So one job
 * at a time asks for a push until one has arrived, and few do after that. The poll covers the rest. */
#pragma once

#include "backends/protocol/messages.h"
#include "backends/slurm/release.h"

/* Asks for a push in a job that is about to be submitted, unless the limits forbid it. For one thread. */
bool push_request(job_desc_msg_t *job);
/* Notes that a job that asked for one has got this number. */
void push_expect(uint32_t job);
/* Learns from records which jobs have ended, and so whether their pushes get through. */
void push_observe(const GPtrArray *records);

/* Whether a node has said that it kills the job for its memory. Without cgroups, Slurm keeps no record of
 * that. */
bool push_told_out_of_memory(uint32_t job);

/* Loads and reports a job, soon and then ever more slowly, until none of its parts is ending. */
void push_follow(uint32_t job);
