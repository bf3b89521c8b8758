/* The hosts, their slots, and the blocks that keep some of those for their own jobs. Slots are numbered
 * through all hosts in order. */
#pragma once

#include "backends/runner/unit.h"

typedef struct {
    Node *node;
    int first; /* its first slot */
    bool drained;
    gint64 memory_used;
} Host;

/* Slots, and the units that wait for them: those outside all blocks, a block's, or a job's for its steps. */
struct Pool {
    Indices *slots;
    GSequence *ready;
    Indices *busy;  /* a job's only, as is the next */
    GQueue members; /* of Unit: its live steps */
};

Pool *pool_new(const Indices *slots);
void pool_free(Pool *pool);

/* Takes over a shape_list() of Node. */
void machine_set_hosts(GPtrArray *nodes);
/* NULL if the slot no longer exists. */
const Host *machine_host_of(int slot);

/* The pool of a block, or for NULL that of the other jobs. If there is none, or the user may not start jobs
 * in it, returns NULL and sets *why to a reason. */
Pool *machine_pool(const char *name, const char **why);
/* All but the jobs' own, in a list that the caller frees. */
GPtrArray *machine_pools(void);

typedef enum {
    FIT_EVER, /* even on hosts that are drained or down */
    FIT_WHEN_FREE,
    FIT_NOW,
} Fit;

/* Slots of `pool`, or for NULL of the whole machine, on which each of the unit's tasks has consecutive ones
 * of one host; or NULL. The caller frees them. */
Indices *machine_place(const Unit *unit, const Pool *pool, Fit fit);
/* Fails with EINVAL and the numbers unless the unit could ever run there. `where` is such as `block b`. */
bool machine_check_fit(const Unit *unit, const Pool *pool, const char *where, GError **error);
/* Counts a job's slots and memory as taken, or as free again. */
void machine_occupy(const Unit *unit, bool taken);

/* Carries out a verb for blocks or nodes, and adds to `words`. Afterwards all waiting units need a review. */
bool machine_control(const Control *control, GStrv *words, GError **error);
/* Drops the blocks whose time is up, and returns whether there were any. */
bool machine_expire(gint64 now);
/* When the next one's is, or G_MAXINT64. */
gint64 machine_next_expiry(void);

/* The caller frees it. */
Machine *machine_describe(void);
/* Takes the blocks and drained hosts from an earlier description. */
void machine_restore(const Machine *described);
