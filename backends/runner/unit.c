/* The tables of jobs and units, and the splitting of bundles. */
#include "backends/runner/unit.h"

#define REMEMBERED_JOBS 1024
#define ENTRY_BYTES 512

// clang-format off
SHAPE(Job, job,
    FIELD(Job, id, TEXT),
    FIELD(Job, tag, TEXT),
    FIELD(Job, name, TEXT),
    FIELD(Job, parent, TEXT),
    FIELD(Job, output, TEXT),
    FIELD(Job, error, TEXT),
    FIELD(Job, dependency, TEXT),
    FIELD(Job, array, FLAG),
    FIELD(Job, launch, FLAG),
    FIELD(Job, requeue, CHOICE, .limit = REQUEUE_COUNT),
    FIELD(Job, limit, NUMBER),
    FIELD(Job, began, NUMBER),
    FIELD(Job, not_before, NUMBER),
    FIELD(Job, warning_signal, NUMBER),
    FIELD(Job, warning_seconds, NUMBER),
    FIELD(Job, warn_script_only, FLAG),
    FIELD(Job, packed_tasks, TEXTS));

SHAPE(Unit, unit,
    FIELD(Unit, records, LIST, .item = &record_shape),
    FIELD(Unit, key, TEXT),
    FIELD(Unit, slot_list, TEXT),
    FIELD(Unit, begin, NUMBER),
    FIELD(Unit, cpus_per_task, NUMBER, .initial = 1),
    FIELD(Unit, least_nodes, NUMBER, .initial = 1),
    FIELD(Unit, most_nodes, NUMBER, .initial = G_MAXINT32),
    FIELD(Unit, by_node, FLAG),
    FIELD(Unit, stop, CHOICE, .limit = STOP_COUNT),
    FIELD(Unit, next_step, NUMBER));
// clang-format on

static struct {
    GQueue jobs;
    GQueue remembered; /* of Job, each pinned */
    GHashTable *by_id, *by_tag;
    GHashTable *units; /* by ID; bundles are not in it */
    GPtrArray *changed;
    gint64 serial, stored_bytes;
} tables;

static GHashTable *table(GHashTable **slot)
{
    if (!*slot)
        *slot = g_hash_table_new(g_str_hash, g_str_equal);
    return *slot;
}

const GQueue *jobs_all(void)
{
    return &tables.jobs;
}

Job *job_find(const char *id)
{
    return id ? g_hash_table_lookup(table(&tables.by_id), id) : NULL;
}

Job *job_find_tag(const char *tag)
{
    return g_hash_table_lookup(table(&tables.by_tag), tag);
}

void job_add(Job *job)
{
    job->serial = ++tables.serial;
    job->link.data = job;
    g_queue_push_tail_link(&tables.jobs, &job->link);
    g_hash_table_replace(table(&tables.by_id), job->id, job);
    if (job->tag)
        g_hash_table_replace(table(&tables.by_tag), job->tag, job);
    tables.stored_bytes += ENTRY_BYTES;
}

void job_set_spec(Job *job, gint64 at, gint64 size)
{
    tables.stored_bytes += size - job->spec_size;
    job->spec_at = at;
    job->spec_size = size;
}

void job_remove(Job *job)
{
    job_set_spec(job, 0, 0);
    tables.stored_bytes -= ENTRY_BYTES;
    g_queue_unlink(&tables.jobs, &job->link);
    g_hash_table_remove(tables.by_id, job->id);
    if (job->tag && job_find_tag(job->tag) == job)
        g_hash_table_remove(tables.by_tag, job->tag);
    for (TaskSet set = 0; set < TASKS_COUNT; set++)
        hwloc_bitmap_free(job->tasks[set]);
    g_clear_pointer(&job->gated, g_sequence_free);
    g_clear_pointer(&job->throttled, g_sequence_free);
    g_clear_pointer(&job->followers, g_ptr_array_unref);
    shape_unref(job);
}

void job_unpin(Job *job)
{
    if (!--job->pins && !job->units.length)
        job_remove(job);
}

void job_retire(Job *job)
{
    job_set_spec(job, 0, 0);
    job->pins++;
    if (job->parent)
        job_unpin(job);
    else
        g_queue_push_tail(&tables.remembered, job);
}

void jobs_trim(void)
{
    while (tables.remembered.length > REMEMBERED_JOBS)
        job_unpin(g_queue_pop_head(&tables.remembered));
}

gint64 jobs_stored_bytes(void)
{
    return tables.stored_bytes;
}

static Unit *with_record(Unit *unit, Record *record)
{
    g_clear_pointer(&unit->records, g_ptr_array_unref);
    unit->records = shape_list();
    g_ptr_array_add(unit->records, unit->record = record);
    return unit;
}

Unit *unit_create(void)
{
    return with_record(unit_new(), record_new());
}

Unit *unit_clone(const Unit *unit)
{
    return with_record(shape_copy(unit), shape_copy(unit->record));
}

static void make_single(Unit *unit, int index)
{
    const Job *job = unit->job;
    unit->index = index;
    g_free(unit->record->id);
    unit->record->id = job->array ? g_strdup_printf("%s_%d", job->id, index) : g_strdup(job->id);
    g_hash_table_replace(table(&tables.units), unit->record->id, unit);
}

static void join(Unit *unit, Job *job)
{
    unit->job = job;
    unit->link.data = unit;
    g_queue_push_tail_link(&job->units, &unit->link);
    tables.stored_bytes += ENTRY_BYTES;
}

static bool is_single(const Indices *indices)
{
    return hwloc_bitmap_first(indices) == hwloc_bitmap_last(indices);
}

void unit_add(Unit *unit, Job *job, const Indices *indices)
{
    join(unit, job);
    if (is_single(indices)) {
        make_single(unit, hwloc_bitmap_first(indices));
        return;
    }
    unit->index = -1;
    unit->bundle = hwloc_bitmap_dup(indices);
    g_queue_push_tail(&job->bundles, unit);
}

static void unbundle(Unit *unit)
{
    g_queue_remove(&unit->job->bundles, unit);
    g_clear_pointer(&unit->bundle, hwloc_bitmap_free);
}

void unit_leave_place(Unit *unit)
{
    g_clear_pointer(&unit->place, g_sequence_remove);
}

void unit_remove(Unit *unit)
{
    unit_leave_place(unit);
    if (unit->bundle)
        unbundle(unit);
    else
        g_hash_table_remove(tables.units, unit->record->id);
    g_queue_unlink(&g_steal_pointer(&unit->job)->units, &unit->link);
    tables.stored_bytes -= ENTRY_BYTES;
    shape_unref(unit);
}

void unit_forget(Unit *unit)
{
    Job *job = unit->job;
    unit_remove(unit);
    if (!job->units.length)
        job_retire(job);
}

Unit *unit_find(const char *id)
{
    return id ? g_hash_table_lookup(table(&tables.units), id) : NULL;
}

const char *unit_name(Unit *unit)
{
    if (unit->bundle) {
        g_free(unit->record->id);
        unit->record->id = job_id_of_tasks(unit->job->id, unit->bundle);
    }
    return unit->record->id;
}

/* A copy of a bundle that has just given up some tasks. It takes over any change that is not passed on yet.
 */
static Unit *offshoot(Unit *bundle)
{
    Unit *part = unit_clone(bundle);
    part->announced = bundle->announced;
    if (bundle->unsaved || bundle->untold)
        unit_changed(part, bundle->unsaved);
    if (is_single(bundle->bundle)) {
        int index = hwloc_bitmap_first(bundle->bundle);
        unbundle(bundle);
        make_single(bundle, index);
    }
    return part;
}

Unit *unit_part(Unit *unit, const Indices *indices)
{
    if (!unit->bundle)
        return hwloc_bitmap_isset(indices, unit->index) ? unit : NULL;
    if (!hwloc_bitmap_intersects(unit->bundle, indices))
        return NULL;
    if (hwloc_bitmap_isincluded(unit->bundle, indices))
        return unit;
    g_autoptr(Indices) shared = hwloc_bitmap_alloc();
    hwloc_bitmap_and(shared, unit->bundle, indices);
    hwloc_bitmap_andnot(unit->bundle, unit->bundle, shared);
    Unit *part = offshoot(unit);
    unit_add(part, unit->job, shared);
    return part;
}

Unit *unit_first(Unit *unit)
{
    if (!unit->bundle)
        return unit;
    int index = hwloc_bitmap_first(unit->bundle);
    hwloc_bitmap_clr(unit->bundle, index);
    Unit *task = offshoot(unit);
    join(task, unit->job);
    make_single(task, index);
    return task;
}

static void choose(GPtrArray *chosen, GHashTable *seen, Unit *unit)
{
    if (unit && g_hash_table_add(seen, unit))
        g_ptr_array_add(chosen, unit);
}

static void choose_tasks(GPtrArray *chosen, GHashTable *seen, Job *job, Indices *indices, bool split)
{
    g_autoptr(Indices) rest = hwloc_bitmap_dup(indices);
    g_autoptr(GList) bundles = g_list_copy(job->bundles.head);
    EACH_LINK(Unit, bundle, bundles) {
        if (!hwloc_bitmap_intersects(bundle->bundle, indices))
            continue;
        hwloc_bitmap_andnot(rest, rest, bundle->bundle);
        choose(chosen, seen, split ? unit_part(bundle, indices) : bundle);
    }
    EACH_INDEX(index, rest) {
        g_autofree char *id = g_strdup_printf("%s_%d", job->id, index);
        choose(chosen, seen, unit_find(id));
    }
}

GPtrArray *units_select(char *const *ids, bool split)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    /* Tasks are gathered first, so that naming a thousand splits their bundle only once. */
    g_autoptr(GHashTable) tasks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hwloc_bitmap_free);
    for (; ids && *ids; ids++) {
        Unit *unit = unit_find(*ids);
        choose(chosen, seen, unit);
        g_auto(JobId) id = {0};
        Job *job = !unit && job_id_parse(*ids, &id) && !id.step ? job_find(id.base) : NULL;
        if (!job || !job->array || id.part == PART_COMPONENT)
            continue;
        if (id.part == PART_NONE) {
            EACH_LINK(Unit, member, job->units.head)
                choose(chosen, seen, member);
            continue;
        }
        Indices *indices = g_hash_table_lookup(tasks, job);
        if (!indices)
            g_hash_table_insert(tasks, job, indices = hwloc_bitmap_alloc());
        if (id.part == PART_TASK)
            hwloc_bitmap_set(indices, id.index);
        else
            hwloc_bitmap_or(indices, indices, id.indices);
    }
    GHashTableIter arrays;
    g_hash_table_iter_init(&arrays, tasks);
    for (void *job, *indices; g_hash_table_iter_next(&arrays, &job, &indices);)
        choose_tasks(chosen, seen, job, indices, split);
    return chosen;
}

static void mark(const Unit *unit, TaskSet set, bool member)
{
    Indices *tasks = unit->job->tasks[set];
    if (unit->bundle)
        (member ? hwloc_bitmap_or : hwloc_bitmap_andnot)(tasks, tasks, unit->bundle);
    else
        (member ? hwloc_bitmap_set : hwloc_bitmap_clr)(tasks, unit->index);
}

void unit_account(const Unit *unit)
{
    const Record *record = unit->record;
    bool ended = state_is_final(record->state);
    mark(unit, TASKS_UNSTARTED, !ended && !record->started);
    mark(unit, TASKS_UNENDED, !ended);
    mark(unit, TASKS_FAILED, ended && record->state != STATE_DONE);
    unit->job->began = MAX(unit->job->began, record->started);
}

void unit_changed(Unit *unit, bool store)
{
    if (!tables.changed)
        tables.changed = shape_list();
    if (!unit->untold)
        g_ptr_array_add(tables.changed, shape_ref(unit));
    unit->untold = true;
    unit->unsaved |= store;
}

GPtrArray *units_take_changed(void)
{
    return tables.changed ? g_steal_pointer(&tables.changed) : shape_list();
}
