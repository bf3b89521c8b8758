/* The steps that jobfs launches. Each is an srun under a supervisor, with its files in Hello.directory, so
 * it goes on without this process and keeps its result until the daemon has stored that. */
#pragma once

#include "backends/slurm/request.h"

/* Takes up the steps of an earlier process. */
void launch_open(void);

/* SUBMIT with a parent, on the thread of its lane. */
void launch_submit(Request *request, const Spec *spec);
/* Carries out a CONTROL for the steps in it that have no ID yet. Returns true if it has answered. */
bool launch_control(Ticket ticket, const Control *control);
void launch_ack(const Ack *ack);

/* The rest may be called from any thread. */

bool launch_owns(const char *tag);
/* Reports that Slurm is ending this step on request. Returns false if it was not launched here. */
bool launch_cancelled(const char *id);
/* Sends the records of the launched steps among some IDs or tags, and returns the others. The caller frees
 * the list. */
GStrv launch_report(char *const *names);
