/* Splits bundles, and derives a whole's state from its parts. */
#include "jobfs/model/parts.h"

#include <string.h>

#include "jobfs/model/change.h"
#include "jobfs/model/set.h"

struct Parts {
    GHashTable *singles; /* index -> Job */
    Indices *single_indices;
    GPtrArray *bundles;
    gint64 total, started, in_state[STATE_COUNT]; /* tasks, by their latest records */
};

void parts_begin(Job *whole, JobKind kind)
{
    whole->kind = kind;
    whole->parts = g_new0(Parts, 1);
    whole->parts->singles = g_hash_table_new(NULL, NULL);
    whole->parts->single_indices = hwloc_bitmap_alloc();
    whole->parts->bundles = g_ptr_array_new();
    if (!whole->subject.set)
        whole->subject.set = set_new(&whole->subject);
    g_hash_table_remove(live_jobs, whole);
}

void parts_free(Parts *parts)
{
    if (!parts)
        return;
    g_hash_table_unref(parts->singles);
    hwloc_bitmap_free(parts->single_indices);
    g_ptr_array_unref(parts->bundles);
    g_free(parts);
}

static void count(const Job *part, const Record *record, gint64 tasks)
{
    Parts *parts = part->parent->parts;
    if (!record)
        return;
    parts->total += tasks;
    parts->in_state[record->state] += tasks;
    parts->started += record_has_started(record) ? tasks : 0;
}

void parts_count(const Job *part, const Record *record)
{
    count(part, part->latest, -part->weight);
    count(part, record, part->weight);
}

static void file_single(Job *part, int index)
{
    part->index = index;
    g_hash_table_insert(part->parent->parts->singles, GINT_TO_POINTER(index), part);
    hwloc_bitmap_set(part->parent->parts->single_indices, index);
}

/* Takes over `indices`. */
static void file_bundle(Job *part, Indices *indices)
{
    part->indices = indices;
    part->weight = hwloc_bitmap_weight(indices);
    g_ptr_array_add(part->parent->parts->bundles, part);
}

/* For `index` alone if `indices` is NULL. */
static Job *new_part(Job *whole, const Indices *indices, int index)
{
    Job *part = job_new(0, JOB_PART, whole->subject.owner, whole);
    if (indices && hwloc_bitmap_weight(indices) > 1)
        file_bundle(part, hwloc_bitmap_dup(indices));
    else
        file_single(part, indices ? hwloc_bitmap_first(indices) : index);
    return part;
}

/* A copy of a bundle's record for one of the parts that it is split into. */
static Record *record_for(const Job *part, const Record *record)
{
    Record *copy = shape_copy(record);
    if (!part->indices) {
        g_free(copy->id);
        copy->id = g_strdup_printf("%.*s_%d", (int)strcspn(record->id, "_"), record->id, part->index);
    }
    return copy;
}

/* A bundle that is down to one task becomes that task. */
static void unbundle(Job *bundle)
{
    g_ptr_array_remove(bundle->parent->parts->bundles, bundle);
    file_single(bundle, hwloc_bitmap_first(bundle->indices));
    g_clear_pointer(&bundle->indices, hwloc_bitmap_free);
    if (bundle->record) {
        g_autoptr(Record) shown = (Record *)bundle->record;
        bundle->record = record_for(bundle, shown);
    }
    /* This one is staged behind any earlier change, which would show the bundle's ID again. */
    job_update(bundle, record_for(bundle, bundle->latest));
}

static void shrink(Job *bundle, const Job *part)
{
    if (part->indices)
        hwloc_bitmap_andnot(bundle->indices, bundle->indices, part->indices);
    else
        hwloc_bitmap_clr(bundle->indices, part->index);
    count(bundle, bundle->latest, -part->weight);
    bundle->weight -= part->weight;
}

/* Moves the tasks of the new `part` out of `bundle`. The bundle's row is left as it is: when they are
 * restored, the later part wins. */
static Job *split(Job *bundle, Job *part)
{
    shrink(bundle, part);
    part->asked = bundle->asked;
    memcpy(part->subject.changed, bundle->subject.changed, sizeof part->subject.changed);
    if (bundle->record) {
        part->record = record_for(part, bundle->record);
        job_set_latest(part, shape_ref(part->record));
        set_join_quietly(part->parent->subject.set, part);
        job_save(part);
    }
    job_update(part, record_for(part, bundle->latest));
    return part;
}

Job *parts_find(Job *whole, int index)
{
    Job *single = g_hash_table_lookup(whole->parts->singles, GINT_TO_POINTER(index));
    if (single)
        return single;
    EACH(Job, bundle, whole->parts->bundles) {
        if (!hwloc_bitmap_isset(bundle->indices, index))
            continue;
        if (bundle->weight > 1)
            return split(bundle, new_part(whole, NULL, index));
        unbundle(bundle);
        return bundle;
    }
    return NULL;
}

GPtrArray *parts_cover(Job *whole, const Indices *indices, State state)
{
    GPtrArray *cover = g_ptr_array_new();
    g_autoptr(Indices) left = hwloc_bitmap_alloc();
    g_autoptr(Indices) common = hwloc_bitmap_alloc();
    hwloc_bitmap_and(common, indices, whole->parts->single_indices);
    hwloc_bitmap_andnot(left, indices, common);
    EACH_INDEX(index, common)
        g_ptr_array_add(cover, parts_find(whole, index));
    for (guint i = 0, known = whole->parts->bundles->len; i < known; i++) {
        Job *bundle = whole->parts->bundles->pdata[i];
        hwloc_bitmap_and(common, bundle->indices, left);
        hwloc_bitmap_andnot(left, left, common);
        if (hwloc_bitmap_isequal(common, bundle->indices))
            g_ptr_array_add(cover, bundle);
        else if (!hwloc_bitmap_iszero(common) && bundle->latest->state != state)
            g_ptr_array_add(cover, split(bundle, new_part(whole, common, 0)));
    }
    if (!hwloc_bitmap_iszero(left) && state != STATE_LOST)
        g_ptr_array_add(cover, new_part(whole, left, 0));
    return cover;
}

GPtrArray *parts_all(const Job *whole)
{
    GPtrArray *all = g_ptr_array_copy(whole->parts->bundles, NULL, NULL);
    EACH_VALUE(Job, single, whole->parts->singles)
        g_ptr_array_add(all, single);
    return all;
}

void parts_add_indices(const Job *part, Indices *indices)
{
    if (part->indices)
        hwloc_bitmap_or(indices, indices, part->indices);
    else
        hwloc_bitmap_set(indices, part->index);
}

static gint64 count_ended(const Parts *parts)
{
    gint64 ended = 0;
    for (State state = STATE_DONE; state < STATE_COUNT; state++)
        ended += parts->in_state[state];
    return ended;
}

bool parts_have_failure(const Job *whole)
{
    return count_ended(whole->parts) > whole->parts->in_state[STATE_DONE];
}

/* Takes the result of the lowest part that is not done, and sums up the rest. */
static void conclude(const Job *whole, Record *record)
{
    const Record *verdict = NULL;
    gint64 lowest = G_MAXINT64;
    g_autoptr(GPtrArray) all = parts_all(whole);
    EACH(Job, part, all) {
        const Record *own = part->latest;
        gint64 order = (part->indices ? hwloc_bitmap_first(part->indices) : part->index) +
                       (own->state == STATE_DONE ? MAX_ARRAY_INDEX + 1 : 0);
        if (order < lowest) {
            lowest = order;
            verdict = own;
        }
        if (own->started && (!record->started || own->started < record->started))
            record->started = own->started;
        record->ended = MAX(record->ended, own->ended);
        record->cpu_ms = own->cpu_ms < 0 ? record->cpu_ms : MAX(record->cpu_ms, 0) + own->cpu_ms;
        record->max_rss_bytes = MAX(record->max_rss_bytes, own->max_rss_bytes);
        record->max_vm_bytes = MAX(record->max_vm_bytes, own->max_vm_bytes);
    }
    bool unsure = !verdict || (verdict->state == STATE_DONE && (whole->marks & MARK_PARTIAL));
    record->state = unsure ? STATE_LOST : verdict->state;
    record->status = unsure ? -1 : verdict->status;
    shape_set_text(&record->native_state, unsure ? NULL : verdict->native_state);
    shape_set_text(&record->reason, unsure ? "tasks-purged" : verdict->reason);
}

void parts_settle(Job *whole, const Record *sample)
{
    const Parts *parts = whole->parts;
    const Record *before = whole->latest;
    gint64 live = parts->total - count_ended(parts);
    bool running = live && (parts->started || (before && before->state == STATE_RUNNING));
    if (running && before && before->state == STATE_RUNNING && g_strcmp0(before->name, sample->name) == 0)
        return;

    Record *record = shape_copy(sample);
    record->id[strcspn(record->id, "_+")] = '\0';
    char **own[] = {&record->nodes, &record->stdout_path, &record->stderr_path};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        shape_set_text(own[i], NULL);
    record->status = record->pid = record->wall_ms = record->cpu_ms = -1;
    record->max_rss_bytes = record->max_vm_bytes = -1;
    record->ended = record->restarts = 0;
    record->started = before && before->started ? before->started : running ? record->started : 0;
    record->submitted = before && before->submitted ? before->submitted : record->submitted;
    if (!live)
        conclude(whole, record);
    else
        record->state = running                               ? STATE_RUNNING
                        : parts->in_state[STATE_HELD] == live ? STATE_HELD
                                                              : STATE_PENDING;
    if (live && record->state != sample->state) {
        bool same = before && before->state == record->state;
        shape_set_text(&record->reason, same ? before->reason : NULL);
        shape_set_text(&record->native_state, same ? before->native_state : NULL);
        shape_set_text(&record->held_by, same ? before->held_by : NULL);
    }
    job_update(whole, record);
}

void parts_restore(Job *part, const char *id)
{
    const char *suffix = strpbrk(id, "_+");
    Indices *indices = suffix && suffix[1] == '[' ? indices_parse(suffix + 1, NULL, NULL) : NULL;
    if (indices)
        file_bundle(part, indices);
    else
        file_single(part, suffix ? (int)g_ascii_strtoull(suffix + 1, NULL, 10) : 0);
    int first = indices ? hwloc_bitmap_first(indices) : part->index;
    EACH(Job, bundle, part->parent->parts->bundles)
        if (bundle != part && first >= 0 && hwloc_bitmap_isset(bundle->indices, first))
            shrink(bundle, part);
}
