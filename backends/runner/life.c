/* Starts units, follows the reports of their runs, and ends or requeues them. */
#include "backends/runner/life.h"

#include "backends/runner/gate.h"
#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/machine.h"
#include "backends/runner/plan.h"
#include "backends/runner/queue.h"

static GHashTable *by_key;
static GHashTable *unheard; /* of Unit */

static void changed(Unit *unit, bool store)
{
    unit_account(unit);
    unit_changed(unit, store);
    gate_notice(unit);
    settle_soon();
}

Pool *life_step_pool(Unit *parent)
{
    if (!parent->steps) {
        parent->steps = pool_new(parent->slots);
        parent->steps->busy = hwloc_bitmap_alloc();
    }
    return parent->steps;
}

void life_join(Unit *step, Unit *parent)
{
    GQueue *members = &life_step_pool(parent)->members;
    g_queue_push_tail(members, step);
    step->member_link = members->tail;
}

void life_order(const Unit *unit, const Order *order, Reply *reply)
{
    if (unit->key)
        launcher->order(unit->key, order, reply ? reply_unref : NULL, reply ? reply_ref(reply) : NULL);
}

static void send_limit(const Unit *unit, Reply *reply)
{
    g_autoptr(Order) order = plan_limit(unit);
    life_order(unit, order, reply);
}

void life_update_limits(const Unit *unit, Reply *reply)
{
    send_limit(unit, reply);
    EACH_LINK(Unit, step, unit->steps ? unit->steps->members.head : NULL)
        if (step->key)
            send_limit(step, reply);
}

static void occupy(Unit *unit, bool taken)
{
    Unit *parent = unit_find(unit->job->parent);
    unit->job->active += taken ? 1 : -1;
    if (taken)
        g_hash_table_insert(by_key, unit->key, unit);
    else
        g_hash_table_remove(by_key, unit->key);
    if (!unit->job->parent)
        machine_occupy(unit, taken);
    if (!parent || !parent->steps)
        return;
    Indices *busy = parent->steps->busy;
    (taken ? hwloc_bitmap_or : hwloc_bitmap_andnot)(busy, busy, unit->slots);
    if (parent->job->warning_signal && parent->heard_ms)
        send_limit(parent, NULL);
}

void life_allocate(Unit *unit, Indices *slots)
{
    unit_leave_place(unit);
    unit->slots = slots;
    unit->slot_list = indices_format(slots);
    unit->key = g_strdup_printf("%08x%08x%08x", g_random_int(), g_random_int(), g_random_int());
    occupy(unit, true);
    plan_locate(unit);
    unit->record->state = STATE_STARTING;
    unit->record->expected_start = 0;
    shape_set_text(&unit->record->reason, NULL);
    unit_changed(unit, true);
}

static void vacate(Unit *unit)
{
    if (!unit->key)
        return;
    occupy(unit, false);
    settle_release(g_steal_pointer(&unit->key));
    g_clear_pointer(&unit->slot_list, g_free);
    g_clear_pointer(&unit->slots, hwloc_bitmap_free);
    g_clear_pointer(&unit->steps, pool_free);
    g_clear_pointer(&unit->outcome, shape_unref);
    unit->active_ms = unit->heard_ms = 0;
    unit->stop = STOP_NONE;
}

static void copy_result(Record *record, const Record *from)
{
    record->status = from->status;
    record->started = from->started;
    record->ended = from->ended;
    record->pid = from->pid;
    record->wall_ms = from->wall_ms;
    record->cpu_ms = from->cpu_ms;
    record->max_rss_bytes = from->max_rss_bytes;
    record->max_vm_bytes = from->max_vm_bytes;
    shape_set_text(&record->reason, from->reason);
}

static void wait_again(Unit *unit)
{
    g_autoptr(Record) blank = record_new();
    vacate(unit);
    copy_result(unit->record, blank);
    g_clear_pointer(&unit->record->ranks, g_ptr_array_unref);
    unit->record->state = STATE_PENDING;
    plan_locate(unit);
    changed(unit, true);
    queue_review(unit);
}

static void requeue(Unit *unit)
{
    unit->record->restarts++;
    unit->next_step = 0;
    wait_again(unit);
}

static void conclude(Unit *unit);

void life_end(Unit *unit, State state, const char *reason)
{
    unit_leave_place(unit);
    unit->record->state = state;
    shape_set_text(&unit->record->reason, reason);
    vacate(unit);
    unit->record->ended = unit->record->ended ?: g_get_real_time() / G_USEC_PER_SEC;
    unit->record->expected_start = 0;
    changed(unit, true);
    queue_unthrottle(unit->job);
    if (!unit->member_link)
        return;
    Unit *parent = unit_find(unit->job->parent);
    g_queue_delete_link(&parent->steps->members, g_steal_pointer(&unit->member_link));
    conclude(parent);
}

/* A unit ends when its run and all its steps have. */
static void conclude(Unit *unit)
{
    if (!unit->outcome || (unit->steps && unit->steps->members.length))
        return;
    g_autoptr(Record) outcome = shape_ref(unit->outcome);
    if (outcome->state == STATE_PENDING && unit->stop == STOP_CANCEL) {
        life_end(unit, STATE_CANCELLED, NULL);
        return;
    }
    if (outcome->state == STATE_PENDING) {
        life_retreat(unit);
        return;
    }
    bool rebooted = outcome->state == STATE_LOST && g_strcmp0(outcome->reason, "host-rebooted") == 0;
    copy_result(unit->record, outcome);
    if (unit->stop == STOP_REQUEUE ||
        (rebooted && !unit->stop && unit->job->requeue == REQUEUE_IF_REBOOTED)) {
        unit->record->state = outcome->state;
        settle_tell_launched_step(unit);
        requeue(unit);
    } else {
        life_end(unit, outcome->state, outcome->reason);
    }
}

void life_retreat(Unit *unit)
{
    wait_again(unit);
    settle_pause();
}

static void halt(Unit *unit, Stop stop, State state, const char *reason, Reply *reply);

static void halt_steps(const Unit *unit, State state, Reply *reply)
{
    /* The last to end may take the list with it. */
    g_autoptr(GList) steps = unit->steps ? g_list_copy(unit->steps->members.head) : NULL;
    EACH_LINK(Unit, step, steps)
        halt(step, STOP_CANCEL, step->key ? state : STATE_CANCELLED, "job-ended", reply);
}

static void halt(Unit *unit, Stop stop, State state, const char *reason, Reply *reply)
{
    if (!unit->key) {
        life_end(unit, state, reason);
        return;
    }
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_END;
    order->state = state;
    order->reason = g_strdup(reason);
    unit->stop = unit->stop == STOP_CANCEL ? STOP_CANCEL : stop;
    unit->record->state = STATE_ENDING;
    changed(unit, true);
    life_order(unit, order, reply);
    halt_steps(unit, STATE_CANCELLED, reply);
}

void life_stop(Unit *unit, Stop stop, Reply *reply)
{
    if (state_is_final(unit->record->state)) {
        if (stop == STOP_REQUEUE)
            requeue(unit);
    } else if (stop == STOP_CANCEL || unit->key) {
        halt(unit, stop, STATE_CANCELLED, stop == STOP_REQUEUE ? "requeued" : NULL, reply);
    }
}

void life_launch(Unit *unit)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Spec) spec = journal_read_spec(unit->job, &error);
    if (!spec) {
        life_end(unit, STATE_FAILED, error->message);
        return;
    }
    g_autoptr(Launch) launch = plan_launch(unit, spec);
    if (launcher->start(launch, &error))
        return;
    life_retreat(unit);
    shape_set_text(&unit->record->reason, error->message);
}

static void take_ranks(Unit *unit, const Record *report)
{
    if (!report->ranks) {
        EACH(Rank, rank, state_is_final(report->state) ? unit->record->ranks : NULL)
            rank->state = state_is_final(rank->state) ? rank->state : report->state;
        return;
    }
    g_autoptr(GPtrArray) before = g_steal_pointer(&unit->record->ranks);
    unit->record->ranks = shape_list();
    EACH(Rank, rank, report->ranks) {
        guint at = unit->record->ranks->len;
        g_ptr_array_add(unit->record->ranks, shape_copy(rank));
        if (!state_is_final(rank->state) ||
            (before && at < before->len && state_is_final(((Rank *)before->pdata[at])->state)))
            continue;
        g_autofree char *detail = rank_describe_end(rank);
        settle_note(unit, "rank-ended", detail);
    }
}

static void hear_live(Unit *unit, const Record *report)
{
    bool ending = report->state == STATE_ENDING && unit->record->state != STATE_ENDING;
    unit->record->state = unit->stop ? STATE_ENDING : report->state;
    unit->record->started = report->started;
    unit->record->pid = report->pid;
    shape_set_text(&unit->record->reason, report->reason);
    unit->active_ms = MAX(report->wall_ms, 0);
    unit->heard_ms = g_get_monotonic_time() / 1000;
    changed(unit, false);
    if (ending)
        halt_steps(unit, g_strcmp0(report->reason, "time-limit") == 0 ? STATE_TIMEOUT : STATE_CANCELLED,
                   NULL);
    /* The runner before this one may have died between storing the stop and passing it on. */
    if (g_hash_table_remove(unheard, unit) && unit->stop)
        life_stop(unit, unit->stop, NULL);
}

static void on_report(const Record *report)
{
    Unit *unit = g_hash_table_lookup(by_key, report->tag);
    if (!unit)
        return;
    take_ranks(unit, report);
    if (!state_is_final(report->state) && report->state != STATE_PENDING) {
        hear_live(unit, report);
        return;
    }
    g_hash_table_remove(unheard, unit);
    halt_steps(unit, report->state == STATE_TIMEOUT ? STATE_TIMEOUT : STATE_CANCELLED, NULL);
    unit->outcome = shape_copy(report);
    unit->outcome->started = report->state == STATE_PENDING ? 0 : report->started ?: unit->record->started;
    unit->record->state = STATE_ENDING;
    changed(unit, false);
    conclude(unit);
}

static void restore_unit(Unit *unit, GPtrArray *keys)
{
    Unit *parent = unit_find(unit->job->parent);
    unit->announced = true;
    if (parent && parent->slots && !state_is_final(unit->record->state))
        life_join(unit, parent);
    if (unit->key) {
        unit->slots = indices_parse(unit->slot_list, NULL, NULL) ?: hwloc_bitmap_alloc();
        occupy(unit, true);
        g_hash_table_add(unheard, unit);
        g_ptr_array_add(keys, unit->key);
    }
}

bool life_restore(const char *directory, GError **error)
{
    by_key = g_hash_table_new(g_str_hash, g_str_equal);
    unheard = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    EACH_LINK(Job, job, jobs_all()->head) {
        EACH_LINK(Unit, unit, job->units.head)
            restore_unit(unit, keys);
        if (!job->units.length)
            job_retire(job);
        else if (!hwloc_bitmap_iszero(job->tasks[TASKS_UNENDED]))
            gate_set_up(job);
    }
    g_ptr_array_add(keys, NULL);
    queue_review_all();
    g_autofree char *path = g_build_filename(directory, "runs", NULL);
    return launcher->open(path, (char **)keys->pdata, on_report, error);
}

guint life_unheard(void)
{
    return g_hash_table_size(unheard);
}
