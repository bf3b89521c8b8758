/* Remembers which array tasks were waiting, to tell those that were cancelled from those that were purged. */
#include "backends/slurm/arrays.h"

#include <string.h>

#include "backends/common/tasks.h"
#include "backends/slurm/memo.h"
#include "backends/slurm/site.h"

typedef struct {
    Indices *unstarted; /* waiting or vanished, when last seen */
    gint64 seen;
} Memory;

/* The tasks of one array in one load. */
typedef struct {
    Indices *present, *waiting, *asked;
    const Record *sample;
} View;

static void memory_free(void *memory)
{
    hwloc_bitmap_free(((Memory *)memory)->unstarted);
    g_free(memory);
}

static GMutex lock;
static Memo memories = {.keep = G_TIME_SPAN_HOUR, .free_value = memory_free}; /* by the array's number */

static void view_free(void *data)
{
    View *view = data;
    hwloc_bitmap_free(view->present);
    hwloc_bitmap_free(view->waiting);
    hwloc_bitmap_free(view->asked);
    g_free(view);
}

static void add_tasks(Indices *indices, const char *text)
{
    g_auto(JobId) id = {0};
    if (job_id_parse(text, &id))
        tasks_add(indices, &id);
}

static bool is_young(const Load *load, void *array, gint64 min_job_age)
{
    return *(gint64 *)g_hash_table_lookup(load->ages, array) < min_job_age;
}

static GHashTable *views_of(const Load *load, char *const *ids, gint64 min_job_age)
{
    GHashTable *views = g_hash_table_new_full(NULL, NULL, NULL, view_free);
    g_autoptr(GList) arrays = g_hash_table_get_keys(load->ages);
    for (GList *array = arrays; array; array = array->next) {
        View view = {hwloc_bitmap_alloc(), hwloc_bitmap_alloc(), hwloc_bitmap_alloc(), NULL};
        g_hash_table_insert(views, array->data, g_memdup2(&view, sizeof view));
    }
    EACH(Record, record, load->records) {
        void *array = GUINT_TO_POINTER(id_base(record->id));
        View *view = g_hash_table_lookup(views, array);
        if (!view || strchr(record->id, '.'))
            continue;
        record->partial = !is_young(load, array, min_job_age);
        view->sample = record;
        add_tasks(view->present, record->id);
        if (state_is_waiting(record->state))
            add_tasks(view->waiting, record->id);
    }
    for (; ids && *ids; ids++) {
        View *view = g_hash_table_lookup(views, GUINT_TO_POINTER(id_base(*ids)));
        if (view)
            add_tasks(view->asked, *ids);
    }
    return views;
}

static Record *cancelled_tasks(void *array, const Indices *tasks, const Record *sample)
{
    Record *record = record_new();
    record->id = numbers_id((Numbers){.array = GPOINTER_TO_UINT(array), .task = NO_VAL}, tasks);
    record->state = STATE_CANCELLED;
    record->native_state = g_strdup("CANCELLED");
    if (sample) {
        record->name = g_strdup(sample->name);
        record->user = g_strdup(sample->user);
        record->uid = sample->uid;
        record->partition = g_strdup(sample->partition);
        record->partial = sample->partial;
    }
    return record;
}

static void complete(Load *load, void *array, View *view, gint64 min_job_age)
{
    const char *key = MEMO_KEY(GPOINTER_TO_UINT(array));
    Memory *memory = memo_get(&memories, key);
    if (!memory) {
        memory = memo_put(&memories, key, g_new0(Memory, 1));
        memory->unstarted = hwloc_bitmap_alloc();
    }
    /* The controller counts ages in whole seconds. */
    if (g_get_monotonic_time() - memory->seen + G_TIME_SPAN_SECOND >= min_job_age)
        hwloc_bitmap_zero(memory->unstarted);
    if (is_young(load, array, min_job_age))
        hwloc_bitmap_or(memory->unstarted, memory->unstarted, view->asked);

    g_autoptr(Indices) vanished = hwloc_bitmap_alloc();
    hwloc_bitmap_andnot(vanished, memory->unstarted, view->present);
    if (!hwloc_bitmap_iszero(vanished))
        g_ptr_array_add(load->records, cancelled_tasks(array, vanished, view->sample));
    if (load->asked >= memory->seen) {
        hwloc_bitmap_or(memory->unstarted, vanished, view->waiting);
        memory->seen = load->asked;
    }
}

void arrays_complete(Load *load, char *const *ids)
{
    if (g_hash_table_size(load->ages) == 0)
        return;
    gint64 min_job_age = site_controller().min_job_age;
    g_autoptr(GHashTable) views = views_of(load, ids, min_job_age);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, views);
    for (void *array, *view; g_hash_table_iter_next(&each, &array, &view);)
        complete(load, array, view, min_job_age);
}
