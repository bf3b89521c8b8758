/* Sorts waiting units, so that picking the next never looks at more than the first of each pool. */
#include "backends/runner/queue.h"

#include "backends/runner/gate.h"
#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/life.h"
#include "backends/runner/machine.h"

static GSequence *timed;     /* units that wait for a time */
static GHashTable *stepping; /* the IDs of the units whose steps may be waiting */

static int by_order(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    const Unit *left = a, *right = b;
    return (left->order > right->order) - (left->order < right->order);
}

static void put(Unit *unit, GSequence **place, gint64 order)
{
    unit_leave_place(unit);
    *place = *place ?: g_sequence_new(NULL);
    unit->order = order;
    unit->place = g_sequence_insert_sorted(*place, unit, by_order, NULL);
}

static Unit *first_in(GSequence *place)
{
    return place && !g_sequence_is_empty(place) ? g_sequence_get(g_sequence_get_begin_iter(place)) : NULL;
}

static gint64 turn_of(const Unit *unit)
{
    return unit->job->serial * (MAX_ARRAY_INDEX + 1) +
           (unit->bundle ? hwloc_bitmap_first(unit->bundle) : unit->index);
}

static void explain(Unit *unit, const char *reason, gint64 expected_start)
{
    if (g_strcmp0(unit->record->reason, reason) == 0 && unit->record->expected_start == expected_start)
        return;
    shape_set_text(&unit->record->reason, reason);
    unit->record->expected_start = expected_start;
    unit_changed(unit, false);
}

static bool fits(const Unit *unit, const Pool *pool, Fit fit)
{
    g_autoptr(Indices) slots = machine_place(unit, pool, fit);
    return slots != NULL;
}

static const char *why_unfit(const Unit *unit, const Pool *pool)
{
    if (launcher->reachable && !launcher->reachable(NULL))
        return "runtime-unreachable";
    if (fits(unit, pool, FIT_EVER))
        return "node-drained";
    return fits(unit, NULL, FIT_EVER) ? "reserved" : "too-large";
}

/* A unit that its pool cannot take as it stands waits nowhere, so that it does not hold up the line. */
static void line_up(Unit *unit)
{
    const char *why = "resources";
    const Unit *parent = unit_find(unit->job->parent);
    Pool *pool = parent ? parent->steps : machine_pool(unit->record->block, &why);
    if (pool && fits(unit, pool, FIT_WHEN_FREE)) {
        put(unit, &pool->ready, turn_of(unit));
        why = unit->job->limit ? "array-limit" : "resources";
    } else if (pool) {
        why = why_unfit(unit, pool);
    }
    if (parent) {
        stepping = stepping ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_add(stepping, g_strdup(parent->record->id));
    }
    explain(unit, why, 0);
}

static void place(Unit *unit, Verdict verdict)
{
    gint64 begin = MAX(unit->begin, unit->job->not_before);
    unit_leave_place(unit);
    if (verdict == VERDICT_NEVER) {
        life_end(unit, STATE_CANCELLED, "dependency");
        return;
    }
    if (verdict == VERDICT_WAIT)
        put(unit, &unit->job->gated, 0);
    if (unit->record->state == STATE_HELD) {
        explain(unit, "held", 0);
    } else if (verdict == VERDICT_WAIT) {
        explain(unit, "dependency", 0);
    } else if (begin > g_get_real_time() / G_USEC_PER_SEC) {
        put(unit, &timed, begin);
        explain(unit, "begin-time", begin);
    } else {
        line_up(unit);
    }
}

/* Returns whether some of the unit is left. */
static bool place_part(Unit *unit, const Indices *indices, Verdict verdict)
{
    Unit *part = unit_part(unit, indices);
    if (part)
        place(part, verdict);
    return part != unit;
}

void queue_review(Unit *unit)
{
    if (!state_is_waiting(unit->record->state))
        return;
    Verdict verdict = gate_verdict(unit->job);
    g_autoptr(Indices) go = unit->job->gate ? hwloc_bitmap_alloc() : NULL;
    g_autoptr(Indices) never = unit->job->gate ? hwloc_bitmap_alloc() : NULL;
    if (verdict != VERDICT_GO || !gate_task_verdicts(unit->job, go, never))
        place(unit, verdict);
    else if (place_part(unit, never, VERDICT_NEVER) && place_part(unit, go, VERDICT_GO))
        place(unit, VERDICT_WAIT);
}

void queue_review_job(Job *job)
{
    EACH_LINK(Unit, unit, job->units.head)
        queue_review(unit);
}

void queue_review_all(void)
{
    /* Ending a job may let go of the next in the list, but only of one without units. */
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    EACH_LINK(Job, job, jobs_all()->head)
        if (job->units.length)
            g_ptr_array_add(jobs, job);
    EACH(Job, job, jobs)
        queue_review_job(job);
}

void queue_unthrottle(Job *job)
{
    Unit *next = job->active < job->limit ? first_in(job->throttled) : NULL;
    if (next)
        queue_review(next);
}

static void collect(void *unit, void *list)
{
    g_ptr_array_add(list, unit);
}

void queue_advance(void)
{
    gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    if (machine_expire(now)) {
        journal_add_machine();
        settle_tell_machine();
        queue_review_all();
    }
    for (Unit *unit; (unit = first_in(timed)) && unit->order <= now;)
        queue_review(unit);
    for (Job *job; (job = gate_take_stirred()); job_unpin(job)) {
        g_autoptr(GPtrArray) gated = g_ptr_array_new();
        if (job->gated)
            g_sequence_foreach(job->gated, collect, gated);
        EACH(Unit, unit, gated)
            queue_review(unit);
    }
}

gint64 queue_next_time(void)
{
    const Unit *unit = first_in(timed);
    return MIN(unit ? unit->order : G_MAXINT64, machine_next_expiry());
}

static void pick_from(Pool *pool, GPtrArray *picked)
{
    for (Unit *unit; (unit = first_in(pool->ready));) {
        Job *job = unit->job;
        if (job->limit && job->active >= job->limit) {
            put(unit, &job->throttled, turn_of(unit));
            continue;
        }
        Indices *slots = machine_place(unit, pool, FIT_NOW);
        if (!slots)
            return;
        Unit *task = unit_first(unit);
        life_allocate(task, slots);
        g_ptr_array_add(picked, task);
        queue_unthrottle(job);
    }
}

static gboolean pick_steps(void *id, void *value G_GNUC_UNUSED, void *picked)
{
    const Unit *parent = unit_find(id);
    if (!parent || !parent->steps)
        return true;
    if (parent->record->state == STATE_RUNNING)
        pick_from(parent->steps, picked);
    return g_sequence_is_empty(parent->steps->ready);
}

GPtrArray *queue_pick(void)
{
    GPtrArray *picked = g_ptr_array_new();
    g_autoptr(GPtrArray) pools = machine_pools();
    EACH(Pool, pool, pools)
        pick_from(pool, picked);
    if (stepping)
        g_hash_table_foreach_remove(stepping, pick_steps, picked);
    return picked;
}
