/* Takes jobs and steps into the queue. */
#include <string.h>

#include "backends/options/options.h"
#include "backends/runner/gate.h"
#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/life.h"
#include "backends/runner/machine.h"
#include "backends/runner/queue.h"
#include "backends/runner/requests.h"
#include "backends/runner/terms.h"

static Unit *find_parent(const char *id, GError **error)
{
    Unit *parent = unit_find(id);
    g_autoptr(GPtrArray) bundles = parent ? NULL : units_select((char *[]){(char *)id, NULL}, false);
    const Job *array = job_find(id);
    if (array && array->array)
        fail(error, EINVAL, "job %s is an array; launch the step in one of its tasks", id);
    else if (parent ? state_is_final(parent->record->state) || parent->record->state == STATE_ENDING
                    : !bundles->len)
        fail(error, ESRCH, "job %s has ended", id);
    else if (!parent || !parent->key || parent->job->parent)
        fail(error, EBUSY, "job %s is not running", id);
    else if (parent->job->launch)
        fail(error, EBUSY, "job %s has --launch, so its step 0 keeps all its CPUs", id);
    else
        return parent;
    return NULL;
}

static bool check_fit(const Unit *unit, Unit *parent, GError **error)
{
    g_autofree char *where = parent ? g_strconcat("job ", parent->record->id, NULL) : NULL;
    return machine_check_fit(unit, parent ? life_step_pool(parent) : NULL, where ?: "this mount", error);
}

static char *next_id(Unit *parent)
{
    if (!parent)
        return g_strdup_printf("%" G_GINT64_FORMAT, journal_last_id + 1);
    for (;;) {
        g_autofree char *id =
            g_strdup_printf("%s.%" G_GINT64_FORMAT, parent->record->id, parent->next_step++);
        if (!job_find(id))
            return g_steal_pointer(&id);
    }
}

static void discard_tasks(Job *job)
{
    for (TaskSet set = 0; set < TASKS_COUNT; set++)
        g_clear_pointer(&job->tasks[set], hwloc_bitmap_free);
}

static Job *take_in(const Spec *spec, GError **error)
{
    Unit *parent = spec->parent ? find_parent(spec->parent, error) : NULL;
    if ((spec->parent && !parent) || (launcher->reachable && !launcher->reachable(error)))
        return NULL;
    g_autoptr(Job) job = job_new();
    g_autoptr(Unit) unit = unit_create();
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    if (!terms_read(spec, job, unit, skipped, error) || !check_fit(unit, parent, error)) {
        discard_tasks(job);
        return NULL;
    }
    job->id = next_id(parent);
    job_add(shape_ref(job));
    unit_add(shape_ref(unit), job, job->tasks[TASKS_ALL]);
    if (parent) {
        unit->record->restarts = parent->record->restarts;
        journal_add_unit(parent);
    }
    if (!journal_submit(job, spec, unit, error)) {
        unit_remove(unit);
        job_remove(job);
        return NULL;
    }
    if (parent)
        life_join(unit, parent);
    else
        journal_last_id++;
    EACH(char, sentence, skipped)
        settle_note(unit, "skipped", sentence);
    unit_changed(unit, false);
    gate_set_up(job);
    queue_review(unit);
    return job;
}

void requests_submit(Ticket ticket, const Spec *spec)
{
    g_autoptr(Reply) reply = reply_new(ticket);
    g_autoptr(GError) error = NULL;
    const Job *job = take_in(spec, &error);
    reply->result->id = job ? g_strdup(job->id) : NULL;
    reply_refuse(reply, error);
}

/* The job of an ended unit. If even its results are forgotten, its other tasks cannot count as done. */
static Job *recall(const char *base, Job *read)
{
    Job *job = job_find(base);
    if (job) {
        discard_tasks(read);
        return job;
    }
    read->id = g_strdup(base);
    hwloc_bitmap_zero(read->tasks[TASKS_UNSTARTED]);
    hwloc_bitmap_zero(read->tasks[TASKS_UNENDED]);
    hwloc_bitmap_copy(read->tasks[TASKS_FAILED], read->tasks[TASKS_ALL]);
    job_add(shape_ref(read));
    job_retire(read);
    return read;
}

static bool revive(const Spec *submitted, const Record *last, const JobId *id, GError **error)
{
    g_autoptr(Indices) indices = id->indices ? hwloc_bitmap_dup(id->indices) : hwloc_bitmap_alloc();
    if (!id->indices)
        hwloc_bitmap_set(indices, id->index);
    g_autoptr(GPtrArray) present = units_select((char *[]){last->id, NULL}, false);
    EACH(Unit, other, present) {
        if (other->bundle)
            hwloc_bitmap_andnot(indices, indices, other->bundle);
        else
            hwloc_bitmap_clr(indices, other->index);
    }
    if (hwloc_bitmap_iszero(indices))
        return true;

    g_autoptr(Spec) spec = shape_copy(submitted);
    spec->options = spec->options ?: shape_list();
    options_remove(spec->options, "dependency");
    options_remove(spec->options, "begin");
    g_autoptr(Job) read = job_new();
    g_autoptr(Unit) unit = unit_create();
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    if (!terms_read(spec, read, unit, skipped, error))
        return false;
    Record *record = unit->record;
    record->state = last->state;
    record->restarts = last->restarts;
    record->submitted = last->submitted;
    record->time_limit = last->time_limit;
    shape_set_text(&record->name, last->name);
    shape_set_text(&record->block, last->block);
    Job *job = recall(id->base, read);
    if (job->requeue == REQUEUE_NEVER)
        return fail(error, EPERM, "job %s has --no-requeue", job->id);
    unit_add(shape_ref(unit), job, indices);
    if (job->spec_size || journal_submit(job, spec, unit, error))
        return true;
    unit_remove(unit);
    return false;
}

bool requests_revive(const Control *control, GError **error)
{
    g_autoptr(GHashTable) specs = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Spec, spec, control->specs)
        if (spec->id)
            g_hash_table_insert(specs, spec->id, spec);
    EACH(Record, last, control->records) {
        g_auto(JobId) id = {0};
        const Spec *spec =
            job_id_parse(last->id, &id) && !id.step ? g_hash_table_lookup(specs, id.base) : NULL;
        if (spec && state_is_final(last->state) && !revive(spec, last, &id, error))
            return false;
    }
    return true;
}
