/* Gathers the roll a slice at a time, so that readers are answered in between. */
#include "jobfs/model/roll.h"

#include "jobfs/base/alarm.h"
#include "jobfs/base/text.h"

#define SLICE 500

typedef struct {
    GString *ids, *tags; /* each text with its NUL */
} Roll;

/* The start of a Query, which it packs as, but without an allocation for each of its texts. */
typedef struct {
    bool listing;
    GBytes *ids, *tags;
} RollQuery;

// clang-format off
SHAPE(RollQuery, roll_query,
    FIELD(RollQuery, listing, FLAG),
    FIELD(RollQuery, ids, BYTES),
    FIELD(RollQuery, tags, BYTES));
// clang-format on

static void take_slice(void);

static struct {
    Job **jobs; /* those that were live at the start. They may have been freed since */
    guint left;
    GHashTable *rolls; /* Identity, or NULL -> Roll */
    void (*send)(const Identity *worker, const void *query);
    Alarm again;
} calling = {.again = {take_slice}};

static Roll *roll_for(const Identity *worker)
{
    Roll *roll = g_hash_table_lookup(calling.rolls, worker);
    if (!roll) {
        roll = g_memdup2(&(Roll){g_string_new(NULL), g_string_new(NULL)}, sizeof(Roll));
        g_hash_table_insert(calling.rolls, worker ? shape_ref(worker) : NULL, roll);
    }
    return roll;
}

static void add(const Job *job)
{
    Roll *roll = roll_for(job->marks & MARK_LAUNCHED ? job->subject.owner->identity : NULL);
    g_autofree char *bundle = job->indices ? job_latest_id(job) : NULL;
    if (record_has_real_id(job->latest))
        text_listed(roll->ids, bundle ? bundle : job->latest->id);
    else if (!job->submission && job->latest->tag)
        text_listed(roll->tags, job->latest->tag);
}

static void send_roll(void *worker, void *data, void *unused G_GNUC_UNUSED)
{
    Roll *roll = data;
    RollQuery *query = shape_new(&roll_query_shape);
    *query = (RollQuery){!worker, g_string_free_to_bytes(roll->ids), g_string_free_to_bytes(roll->tags)};
    calling.send(worker, query);
    shape_unref(query);
}

static void take_slice(void)
{
    for (int count = 0; count < SLICE && calling.left; count++)
        if (g_hash_table_contains(live_jobs, calling.jobs[--calling.left]))
            add(calling.jobs[calling.left]);
    if (calling.left) {
        alarm_set(&calling.again, 0);
        return;
    }
    g_autoptr(GHashTable) rolls = g_steal_pointer(&calling.rolls);
    g_clear_pointer(&calling.jobs, g_free);
    g_hash_table_foreach(rolls, send_roll, NULL);
}

void roll_call(void (*send)(const Identity *worker, const void *query))
{
    calling.jobs = (Job **)g_hash_table_get_keys_as_array(live_jobs, &calling.left);
    calling.rolls = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)shape_unref, g_free);
    calling.send = send;
    roll_for(NULL);
    take_slice();
}
