/* Decides conditions as the jobs that they name start and end. */
#include "backends/runner/gate.h"

#include "backends/options/dependency.h"
#include "backends/runner/journal.h"

typedef struct {
    Job *dependent;
    Job *parent; /* pinned; NULL for a singleton or an unknown job */
    const Condition *condition;
    int index;   /* of the parent's task, or -1 */
    GList *link; /* in waits_for, while it is undecided */
} Wait;

struct Gate {
    Dependency *dependency;
    GPtrArray *waits;   /* of Wait */
    GPtrArray *leaders; /* of Job: the arrays whose tasks it follows */
    Wait *singleton;    /* while that is undecided */
    guint undecided;
    Verdict verdict;
};

static GHashTable *waits_for; /* the ID of a job or task -> GQueue of Wait */
static GHashTable *namesakes; /* a name -> GQueue of the live jobs that have it */
static GQueue stirred;        /* of Job, each pinned */

static GQueue *queue_at(GHashTable **table, const char *key)
{
    if (!*table)
        *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    GQueue *queue = g_hash_table_lookup(*table, key);
    if (!queue)
        g_hash_table_insert(*table, g_strdup(key), queue = g_queue_new());
    return queue;
}

static GList *enter(GHashTable **table, const char *key, void *item)
{
    GQueue *queue = queue_at(table, key);
    g_queue_push_tail(queue, item);
    return queue->tail;
}

/* Returns what is now first under that key, or NULL. */
static void *leave(GHashTable **table, const char *key, GList **link)
{
    GQueue *queue = queue_at(table, key);
    g_queue_delete_link(queue, g_steal_pointer(link));
    if (queue->length)
        return queue->head->data;
    g_hash_table_remove(*table, key);
    return NULL;
}

static Job *parent_of(const Condition *condition, int *index)
{
    g_auto(JobId) id = {0};
    Job *parent = job_id_parse(condition->id, &id) && !id.step ? job_find(id.base) : NULL;
    *index = id.part == PART_TASK ? id.index : -1;
    if (!parent || id.part == PART_NONE)
        return parent;
    return id.part == PART_TASK && parent->array && hwloc_bitmap_isset(parent->tasks[TASKS_ALL], id.index)
               ? parent
               : NULL;
}

bool gate_check(const char *text, const Job *job, GError **error)
{
    g_autoptr(Dependency) dependency = dependency_parse(text, error);
    if (!dependency)
        return false;
    EACH(Condition, condition, dependency->conditions) {
        int index;
        const Job *parent = condition->id ? parent_of(condition, &index) : NULL;
        if (condition->id && !parent)
            return fail(error, EINVAL, "names %s, which is no job here", condition->id);
        if (parent && parent == job)
            return fail(error, EINVAL, "names the job itself");
        if (condition->kind == AFTER_CORRESPONDING && dependency->any && dependency->conditions->len > 1)
            return fail(error, ENOTSUP, "has aftercorr among alternatives; join the conditions with commas");
    }
    return true;
}

static bool has(const Job *job, TaskSet set, int index)
{
    return index < 0 ? !hwloc_bitmap_iszero(job->tasks[set]) : hwloc_bitmap_isset(job->tasks[set], index);
}

static Verdict judge(const Wait *wait)
{
    ConditionKind kind = wait->condition->kind;
    if (kind == AFTER_SINGLETON)
        return wait->dependent->name_link && wait->dependent->name_link->prev ? VERDICT_WAIT : VERDICT_GO;
    if (!wait->parent)
        return VERDICT_NEVER;
    if (has(wait->parent, kind == AFTER_START ? TASKS_UNSTARTED : TASKS_UNENDED, wait->index))
        return VERDICT_WAIT;
    if (kind == AFTER_START || kind == AFTER_ANY || kind == AFTER_BURST_BUFFER)
        return VERDICT_GO;
    return has(wait->parent, TASKS_FAILED, wait->index) == (kind == AFTER_NOT_OK) ? VERDICT_GO
                                                                                  : VERDICT_NEVER;
}

static void stir(Job *job)
{
    job->pins++;
    g_queue_push_tail(&stirred, job);
}

static void stop_waiting(Wait *wait)
{
    if (wait->dependent->gate->singleton == wait)
        wait->dependent->gate->singleton = NULL;
    if (!wait->link)
        return;
    leave(&waits_for, wait->condition->id, &wait->link);
    wait->parent->task_waits -= wait->index >= 0;
}

static void reconsider(Wait *wait)
{
    Job *job = wait->dependent;
    Gate *gate = job->gate;
    Verdict verdict = judge(wait);
    if (verdict == VERDICT_WAIT)
        return;
    stop_waiting(wait);
    if (gate->verdict != VERDICT_WAIT)
        return;
    if (verdict == VERDICT_GO && wait->condition->minutes && wait->parent) {
        gint64 since = wait->parent->began ?: g_get_real_time() / G_USEC_PER_SEC;
        job->not_before = MAX(job->not_before, since + wait->condition->minutes * 60);
    }
    if (!--gate->undecided || verdict == (gate->dependency->any ? VERDICT_GO : VERDICT_NEVER)) {
        gate->verdict = verdict;
        stir(job);
    }
}

static void dismantle(Job *job)
{
    Gate *gate = job->gate;
    if (!gate)
        return;
    EACH(Job, leader, gate->leaders)
        g_ptr_array_remove_fast(leader->followers, job);
    EACH(Wait, wait, gate->waits) {
        stop_waiting(wait);
        if (wait->parent)
            job_unpin(wait->parent);
    }
    g_ptr_array_unref(gate->leaders);
    g_ptr_array_unref(gate->waits);
    shape_unref(gate->dependency);
    g_clear_pointer(&job->gate, g_free);
}

static void add_wait(Job *job, const Condition *condition)
{
    Gate *gate = job->gate;
    Wait *wait = g_new0(Wait, 1);
    g_ptr_array_add(gate->waits, wait);
    wait->dependent = job;
    wait->condition = condition;
    Job *parent = wait->parent = condition->id ? parent_of(condition, &wait->index) : NULL;
    if (parent)
        parent->pins++;
    if (parent && condition->kind == AFTER_CORRESPONDING && job->array && parent->array && wait->index < 0) {
        parent->followers = parent->followers ?: g_ptr_array_new();
        g_ptr_array_add(parent->followers, job);
        g_ptr_array_add(gate->leaders, parent);
    } else if (parent) {
        wait->link = enter(&waits_for, condition->id, wait);
        parent->task_waits += wait->index >= 0;
        gate->undecided++;
    } else if (condition->id) {
        gate->verdict = VERDICT_NEVER;
    } else if (!gate->singleton) {
        gate->singleton = wait;
        gate->undecided++;
    }
}

static void join_namesakes(Job *job)
{
    if (!job->name_link && !job->parent)
        job->name_link = enter(&namesakes, job->name ?: "", job);
}

void gate_set_up(Job *job)
{
    join_namesakes(job);
    dismantle(job);
    g_autoptr(Dependency) dependency = job->dependency ? dependency_parse(job->dependency, NULL) : NULL;
    if (!dependency)
        return;
    Gate *gate = job->gate = g_new0(Gate, 1);
    gate->dependency = shape_ref(dependency);
    gate->waits = g_ptr_array_new_with_free_func(g_free);
    gate->leaders = g_ptr_array_new();
    EACH(Condition, condition, dependency->conditions)
        add_wait(job, condition);
    if (!gate->undecided && gate->verdict == VERDICT_WAIT)
        gate->verdict = VERDICT_GO;
    EACH(Wait, wait, gate->waits)
        if (wait->link || wait == gate->singleton)
            reconsider(wait);
}

static void reconsider_all(const char *id)
{
    const GQueue *queue = waits_for ? g_hash_table_lookup(waits_for, id) : NULL;
    EACH_LINK(Wait, wait, queue ? queue->head : NULL)
        reconsider(wait);
}

static void notice_end(Job *job)
{
    dismantle(job);
    g_clear_pointer(&job->dependency, g_free);
    const Job *next = job->name_link ? leave(&namesakes, job->name ?: "", &job->name_link) : NULL;
    if (next && next->gate && next->gate->singleton)
        reconsider(next->gate->singleton);
}

void gate_notice(const Unit *unit)
{
    Job *job = unit->job;
    if (job->task_waits && !unit->bundle)
        reconsider_all(unit->record->id);
    if (job->task_waits && unit->bundle)
        EACH_INDEX(index, unit->bundle) {
            g_autofree char *id = g_strdup_printf("%s_%d", job->id, index);
            reconsider_all(id);
        }
    if (!has(job, TASKS_UNSTARTED, -1))
        reconsider_all(job->id);
    if (state_is_final(unit->record->state))
        EACH(Job, follower, job->followers)
            stir(follower);
    if (has(job, TASKS_UNENDED, -1))
        join_namesakes(job);
    else
        notice_end(job);
}

Job *gate_take_stirred(void)
{
    Job *job = g_queue_pop_head(&stirred);
    /* Once it has opened it stays open, even if a parent is requeued. */
    if (job && job->gate && job->gate->verdict == VERDICT_GO && !job->gate->leaders->len) {
        dismantle(job);
        g_clear_pointer(&job->dependency, g_free);
        journal_add_job(job);
    }
    return job;
}

Verdict gate_verdict(const Job *job)
{
    return job->gate ? job->gate->verdict : VERDICT_GO;
}

bool gate_task_verdicts(const Job *job, Indices *go, Indices *never)
{
    if (!job->gate || !job->gate->leaders->len)
        return false;
    g_autoptr(Indices) unmatched = hwloc_bitmap_alloc();
    hwloc_bitmap_copy(go, job->tasks[TASKS_ALL]);
    hwloc_bitmap_zero(never);
    EACH(Job, leader, job->gate->leaders) {
        hwloc_bitmap_andnot(go, go, leader->tasks[TASKS_UNENDED]);
        hwloc_bitmap_or(never, never, leader->tasks[TASKS_FAILED]);
        /* A task that the leader lacks follows the whole of it. */
        hwloc_bitmap_andnot(unmatched, job->tasks[TASKS_ALL], leader->tasks[TASKS_ALL]);
        if (has(leader, TASKS_UNENDED, -1))
            hwloc_bitmap_andnot(go, go, unmatched);
        else if (has(leader, TASKS_FAILED, -1))
            hwloc_bitmap_or(never, never, unmatched);
    }
    hwloc_bitmap_andnot(go, go, never);
    return true;
}

bool gate_has_live_jobs(void)
{
    return namesakes && g_hash_table_size(namesakes);
}
