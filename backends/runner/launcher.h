/* The runner is the queue of the backends that have no scheduler. A launcher is its way to start processes.
 */
#pragma once

#include "backends/protocol/jobid.h"
#include "backends/supervisor/supervisor.h"

typedef struct {
    const char *name;            /* the backend's */
    const char *const *settings; /* its mount options, ending with NULL */
    bool slow_start;             /* users should see the state `starting` */

    /* Runs for each HELLO, and before all else. */
    bool (*configure)(const Hello *hello, GError **error);
    /* A shape_list() of Node in which `cpus` counts the slots. The caller frees it. */
    GPtrArray *(*hosts)(void);
    /* Adds lines for `status`, and returns the version, which the caller frees. */
    char *(*describe)(GStrvBuilder *facts);
    /* Fails while nothing can be launched. May be NULL. */
    bool (*reachable)(GError **error);

    /* As their namesakes in supervisor.h. `start` may change the launch. */
    bool (*open)(const char *directory, char *const *keys, Reporter reporter, GError **error);
    bool (*start)(Launch *launch, GError **error);
    void (*order)(const char *key, const Order *order, GDestroyNotify done, void *data);
    void (*release)(const char *key);
    void (*close)(void);

    /* For blocks; NULL if there are none. The CPUs that a user's text names, and the slots on those CPUs. The
     * caller frees each. */
    Indices *(*find_cpus)(const char *text, GError **error);
    Indices *(*slots_on)(const Indices *cpus);
} Launcher;

/* The one that runner_main() was given. */
extern const Launcher *launcher;

/* The whole of a backend's main(). */
int runner_main(int argc, char **argv, const Launcher *chosen);

/* For a launcher whose hosts have changed, or that has become reachable or unreachable. */
void runner_reconsider(void);
