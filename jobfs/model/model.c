/* Rebuilds the model from the store's rows, and connects it to the backend. */
#include "jobfs/model/model.h"

#include <string.h>
#include <unistd.h>

#include "jobfs/base/config.h"
#include "jobfs/model/block.h"
#include "jobfs/model/expiry.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/group.h"
#include "jobfs/model/history.h"
#include "jobfs/model/intake.h"
#include "jobfs/model/names.h"
#include "jobfs/model/node.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/submit.h"
#include "jobfs/store/store.h"

static GHashTable *holders; /* key -> the Subject of a user or group, while rows are loaded */

static void restore_job(const JobRow *row)
{
    g_autoptr(Record) record = shape_unpack(&record_shape, row->record);
    Job *parent = row->parent ? job_find_by_key(row->parent) : NULL;
    bool part = row->kind == JOB_PART, child = part || row->kind == JOB_STEP;
    if (row->kind < 0 || row->kind >= JOB_BATCH || child != (parent != NULL) ||
        (part && (!job_is_whole(parent) || !record->id)))
        return;
    User *owner = parent ? parent->subject.owner : user_get(record->uid >= 0 ? record->uid : geteuid(), NULL);
    Job *job = job_new(row->key, row->kind, owner, parent);
    job->marks = row->marks;
    job_charge(job, row->stored_bytes);
    job->image = g_strdup(row->image);
    size_t size;
    const void *changed = g_bytes_get_data(row->changed, &size);
    if (size)
        memcpy(job->subject.changed, changed, MIN(size, sizeof job->subject.changed));
    history_restore(&job->subject, row->events);
    if (job_is_whole(job))
        parts_begin(job, job->kind);
    if (part)
        parts_restore(job, record->id);
    job_set_latest(job, shape_ref(record));
    job->record = shape_ref(record);
    set_join_quietly(parent ? parent->subject.set : top->set, job);
    if (!parent)
        set_join_quietly(owner->subject.set, job);
    block_notice(job, NULL);
}

static void restore_name(const NameRow *row)
{
    Job *job = job_find_by_key(row->job), *parent = job_find_by_key(row->holder);
    const Subject *holder = parent ? &parent->subject : g_hash_table_lookup(holders, &row->holder);
    if (job && holder && holder->set && row->name)
        name_restore(holder->set, row->name, job);
}

static void restore(void *row, void *table)
{
    Subject *holder = NULL;
    if (table == &tables[TABLE_LEDGER]) {
        shape_unref(ledger);
        ledger = shape_ref(row);
    } else if (table == &tables[TABLE_USERS]) {
        user_restore(row);
        holder = &user_get(((UserRow *)row)->uid, NULL)->subject;
    } else if (table == &tables[TABLE_GROUPS]) {
        holder = &group_restore(row)->subject;
    } else if (table == &tables[TABLE_BLOCKS]) {
        block_restore(row);
    } else if (table == &tables[TABLE_JOBS]) {
        restore_job(row);
    } else {
        restore_name(row);
    }
    if (holder)
        g_hash_table_insert(holders, &holder->key, holder);
}

static int by_key(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    gint64 left = ((const Subject *)a)->key, right = ((const Subject *)b)->key;
    return (left > right) - (left < right);
}

bool model_open(GError **error)
{
    ledger = ledger_row_new();
    ledger->key = 1;
    jobs_init();
    users = g_hash_table_new(g_int64_hash, g_int64_equal);
    blocks = g_hash_table_new(g_str_hash, g_str_equal);
    hosts = g_hash_table_new(g_str_hash, g_str_equal);
    top = subject_new(sizeof(Subject), KIND_TOP, -1, NULL, NULL);
    g_autoptr(GHashTable) table = holders = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (!store_open(config.state, restore, error))
        return false;
    if (ledger->backend && !g_str_equal(ledger->backend, config.backend))
        return fail(error, EINVAL,
                    "%s holds the records of backend=%s; give backend=%s its own state=", config.state,
                    ledger->backend, config.backend);
    /* Names come back in the order of the alphabet, and a group releases its members in that of submission.
     */
    EACH_VALUE(Subject, holder, table)
        if (holder->kind == KIND_GROUP)
            g_queue_sort(&holder->set->live, by_key, NULL);
    shape_set_text(&ledger->backend, config.backend);
    ledger_save();
    user_get(geteuid(), g_get_user_name());
    return true;
}

static void take_machine(const Machine *machine)
{
    static gint64 latest;
    if (machine->asked < latest)
        return;
    latest = machine->asked;
    nodes_take(machine);
    blocks_take(machine);
}

static gint64 last_id(void)
{
    return ledger->last_id;
}

static void resume_job(Job *job)
{
    if (!job->latest->id)
        submit_resume(job);
    gate_notice(job);
}

void model_start(Done ready, void *data)
{
    static const LinkHandlers handlers = {poll_attached, intake_records, intake_note, take_machine, last_id};
    link_start(&handlers, ready, data);
    EACH_LINK(Job, job, top->set->live.head)
        resume_job(job);
    g_autoptr(GList) live = g_hash_table_get_values(live_jobs);
    EACH_LINK(Job, job, live)
        if (job->kind == JOB_STEP)
            resume_job(job);
    expiry_start();
}

static void on_answered(void *join, const GError *error G_GNUC_UNUSED)
{
    store_flush(join_done, join);
}

void model_drain(Done done, void *data)
{
    Join *join = join_new(on_answered, join_new(done, data));
    EACH_VALUE(User, user, users)
        submit_when_all_answered(user, join_done, join_add(join));
    join_done(join, NULL);
}

unsigned model_unanswered(void)
{
    unsigned count = 0;
    EACH_VALUE(User, user, users)
        count += user->unanswered.length;
    return count;
}

void model_close(void)
{
    store_close();
}
