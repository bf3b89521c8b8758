/* Lays slots on the CPUs that this process may use: first one on each core, then on their other threads, and
 * round again if there are more slots than CPUs. */
#pragma once

#include "backends/protocol/jobid.h"
#include "backends/supervisor/launch.h"

/* Call it before the rest. Only topology_locate() has a use for caches. */
bool topology_load(bool with_caches, GError **error);
int topology_cpu_count(void);
/* Or -1. */
gint64 topology_memory(void);
int topology_cpu_of(int slot);

/* Fills in process->cpus from its slots. No binding takes it beyond its job's CPUs. */
void topology_bind(Process *process, Binding binding);
/* The CPU list of all that this process may use. The caller frees it. */
char *topology_all_cpus(void);

/* The CPUs that a text names: CPU numbers as in `0-3,8`, or hwloc locations as in `package:1.core:0-1`, with
 * spaces or commas between. The caller frees them. */
Indices *topology_locate(const char *text, GError **error);
