/* `queue` and `queue.json`. A long one is written off the loop, and shared by all who read it until the set
 * changes. */
#include "jobfs/base/offload.h"
#include "jobfs/model/set.h"
#include "jobfs/tree/facts.h"
#include "jobfs/tree/files.h"
#include "jobfs/tree/grid.h"
#include "jobfs/tree/walk.h"

#define LONG_QUEUE 500
#define AHEAD 6L
#define EDITION_LIFETIME (5 * SECONDS)

/* A set as it was at one moment, for one viewer. */
typedef struct {
    gint64 key, stamp, used;
    const User *viewer;
    bool json;
    GArray *portraits;
    GBytes *text;
    bool finished;
    GSList *readers; /* of Call */
} Edition;

static void drop_unused(void);

static GQueue editions;
static Alarm tidy = {.ring = drop_unused};

/* Most of the time goes in waiting for memory, unless it is asked for some jobs ahead. gcc drops a
 * call that does nothing else. */
static inline __attribute__((always_inline)) void fetch_ahead(const Portrait *portrait, const Portrait *end)
{
    if (end - portrait <= 2 * AHEAD)
        return;
    shape_prefetch(portrait[2 * AHEAD].record, sizeof(Record));
    const Record *near = portrait[AHEAD].record;
    const char *texts[] = {near->id,        near->reason,  near->name,
                           near->partition, near->workdir, near->stdout_path};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        __builtin_prefetch(texts[i]);
}

static void write_table(GString *out, const Portrait *portraits, size_t count)
{
    Grid *grid = grid_new("ID STATE EXIT USER PARTITION SINCE REASON NAME");
    for (const Portrait *portrait = portraits; portrait < portraits + count; portrait++) {
        const Record *record = portrait->record;
        fetch_ahead(portrait, portraits + count);
        grid_text(grid, portrait_id(portrait));
        grid_text(grid, state_names[record->state]);
        grid_number(grid, record_exit(record));
        grid_text(grid, portrait->user);
        grid_text(grid, record->partition);
        grid_time(grid, record->ended     ? record->ended
                        : record->started ? record->started
                                          : record->submitted);
        /* The scheduler's whole sentence is in `reason`. */
        grid_text(grid, record->state == STATE_REJECTED ? NULL : record->reason);
        grid_text(grid, record->name);
    }
    grid_finish(grid, out);
}

static void write_json(GString *out, const Portrait *portraits, size_t count)
{
    g_string_append_c(out, '[');
    for (size_t i = 0; i < count; i++) {
        fetch_ahead(&portraits[i], portraits + count);
        if (i)
            g_string_append_c(out, ',');
        facts_of_job(&(Sheet){.out = out, .json = true}, &portraits[i]);
    }
    g_string_append(out, "]\n");
}

static void write_edition(void *data)
{
    Edition *edition = data;
    g_autoptr(GArray) portraits = g_steal_pointer(&edition->portraits);
    GString *out = g_string_sized_new(portraits->len * (size_t)(edition->json ? 800 : 100));
    (edition->json ? write_json : write_table)(out, (Portrait *)(void *)portraits->data, portraits->len);
    edition->text = g_string_free_to_bytes(out);
}

static void take_portraits(Edition *edition, const Set *set)
{
    guint count = 0;
    g_autofree const Job **jobs = g_new(const Job *, set->live.length + set->ended.length);
    EACH_MEMBER(job, set)
        jobs[count++] = job;
    edition->portraits = g_array_sized_new(false, false, sizeof(Portrait), count);
    g_array_set_clear_func(edition->portraits, (GDestroyNotify)portrait_clear);
    for (guint i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count) {
            __builtin_prefetch(&jobs[i + 2 * AHEAD]->subject.owner);
            __builtin_prefetch(&jobs[i + 2 * AHEAD]->record);
            __builtin_prefetch(&jobs[i + 2 * AHEAD]->indices);
            shape_prefetch(jobs[i + AHEAD]->record, sizeof(char *));
        }
        if (job_is_visible(jobs[i], edition->viewer)) {
            Portrait portrait = portrait_of(jobs[i]);
            g_array_append_val(edition->portraits, portrait);
        }
    }
}

static void serve(Edition *edition)
{
    edition->used = g_get_monotonic_time();
    while (edition->finished && edition->readers) {
        g_autoptr(Call) call = edition->readers->data;
        edition->readers = g_slist_delete_link(edition->readers, edition->readers);
        call->handle->snapshot = g_bytes_ref(edition->text);
        call_answer(call, 0);
    }
}

static void on_written(void *edition, const GError *error G_GNUC_UNUSED)
{
    ((Edition *)edition)->finished = true;
    serve(edition);
    alarm_set(&tidy, 0);
}

static void drop_unused(void)
{
    for (GList *link = editions.head, *next; link; link = next) {
        Edition *edition = link->data;
        next = link->next;
        if (edition->finished &&
            (!edition->key || g_get_monotonic_time() - edition->used >= EDITION_LIFETIME)) {
            g_bytes_unref(edition->text);
            g_free(edition);
            g_queue_delete_link(&editions, link);
        }
    }
    if (editions.head)
        alarm_set(&tidy, EDITION_LIFETIME);
}

/* The one that is up to date, if any. One that is not is marked to be dropped. */
static Edition *find_edition(const Edition *wanted)
{
    EACH_LINK(Edition, edition, editions.head) {
        if (edition->key != wanted->key || edition->json != wanted->json || edition->viewer != wanted->viewer)
            continue;
        if (edition->stamp == wanted->stamp)
            return edition;
        edition->key = 0;
    }
    return NULL;
}

static void open_fresh(Call *call)
{
    const Subject *subject = call->place->subject;
    Edition wanted = {.key = subject->key,
                      .stamp = subject->changed[ASPECT_QUEUE],
                      .viewer = call->user,
                      .json = call->place->entry->detail};
    if (subject->set->live.length + subject->set->ended.length < LONG_QUEUE) {
        take_portraits(&wanted, subject->set);
        write_edition(&wanted);
        call->handle->snapshot = wanted.text;
        call_answer(call, 0);
        return;
    }
    Edition *edition = find_edition(&wanted);
    if (!edition) {
        g_queue_push_tail(&editions, edition = g_memdup2(&wanted, sizeof wanted));
        take_portraits(edition, subject->set);
        offload(write_edition, on_written, edition);
    }
    edition->readers = g_slist_prepend(edition->readers, call_ref(call));
    serve(edition);
}

static void open_queue(Call *call)
{
    walk_prepare(call, open_fresh);
}

const FileType queue_file = {.open = open_queue};
