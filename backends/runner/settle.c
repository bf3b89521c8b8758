/* Stores, launches, reports and answers. */
#include "backends/runner/settle.h"

#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/life.h"
#include "backends/runner/machine.h"
#include "backends/runner/plan.h"
#include "backends/runner/queue.h"

#define PAUSE_MS 250
#define MACHINE_MS 50
/* The wall clock may be set meanwhile. */
#define LONGEST_SLEEP_MS 60000

static const char *const native_states[STATE_COUNT] = {
    "queued", "held",   "launching", "running",   "suspended", "ending",   "unknown",
    "exited", "failed", "cancelled", "timed-out", "lost",      "rejected",
};

static struct {
    void (*idle)(void);
    guint source, timer, machine_timer;
    gint64 paused_until;
    GQueue releases; /* of keys */
    GQueue notes;    /* of Note */
    GQueue answers;  /* of Reply */
    Machine *told;
} pending;

Reply *reply_new(Ticket ticket)
{
    Reply *reply = g_rc_box_new(Reply);
    *reply = (Reply){ticket, result_new()};
    return reply;
}

Reply *reply_ref(Reply *reply)
{
    return g_rc_box_acquire(reply);
}

static void queue_answer(void *reply)
{
    g_queue_push_tail(&pending.answers, g_memdup2(reply, sizeof(Reply)));
    settle_soon();
}

void reply_unref(void *reply)
{
    g_rc_box_release_full(reply, queue_answer);
}

void reply_refuse(Reply *reply, const GError *error)
{
    if (!error || reply->result->outcome != OUTCOME_OK)
        return;
    reply->result->outcome = OUTCOME_REFUSED;
    reply->result->code = error_number(error);
    reply->result->message = g_strdup(error->message);
}

void settle_pause(void)
{
    pending.paused_until = g_get_monotonic_time() + (gint64)PAUSE_MS * 1000;
}

void settle_release(char *key)
{
    g_queue_push_tail(&pending.releases, key);
}

static void add_note(const char *id, const char *suffix, const char *event, const char *detail)
{
    Note *note = note_new();
    note->id = g_strconcat(id, suffix, NULL);
    note->event = g_strdup(event);
    note->detail = g_strdup(detail);
    g_queue_push_tail(&pending.notes, note);
}

void settle_note(const Unit *unit, const char *event, const char *detail)
{
    bool running = unit->key != NULL;
    add_note(running ? unit->record->id : unit->job->id, "", event, detail);
    if (running && unit->job->launch)
        add_note(unit->record->id, ".0", event, detail);
}

void settle_tell_machine(void)
{
    g_clear_pointer(&pending.told, shape_unref);
    settle_soon();
}

static void describe_launched_step(const Unit *unit, GPtrArray *records)
{
    if (!unit->job->launch || !(unit->key || unit->record->started))
        return;
    Record *step = shape_copy(unit->record);
    g_free(step->id);
    step->id = g_strconcat(unit->record->id, ".0", NULL);
    shape_set_text(&step->tag, NULL);
    shape_set_text(&step->native_state, native_states[step->state]);
    g_ptr_array_add(records, step);
}

void settle_describe(Unit *unit, GPtrArray *records)
{
    Record *record = unit->record;
    unit_name(unit);
    if (!record->stdout_path && !unit->bundle && state_is_waiting(record->state))
        plan_locate(unit);
    shape_set_text(&record->native_state, native_states[record->state]);
    shape_set_text(&record->dependency, state_is_waiting(record->state) ? unit->job->dependency : NULL);
    shape_set_text(&record->held_by,
                   record->state == STATE_HELD || record->state == STATE_SUSPENDED ? "user" : NULL);
    unit->announced = true;
    g_ptr_array_add(records, shape_ref(record));
    describe_launched_step(unit, records);
}

void settle_tell_launched_step(Unit *unit)
{
    g_autoptr(GPtrArray) records = shape_list();
    describe_launched_step(unit, records);
    serve_records(records, g_get_monotonic_time());
}

static void save(const GPtrArray *changed)
{
    EACH(Unit, unit, changed) {
        if (unit->job && unit->unsaved)
            journal_add_unit(unit);
        unit->unsaved = unit->untold = false;
    }
}

static void send_notes(void)
{
    for (Note *note; (note = g_queue_pop_head(&pending.notes)); shape_unref(note))
        serve_send(MESSAGE_NOTE, note);
}

static gboolean on_machine_timer(void *data G_GNUC_UNUSED)
{
    pending.machine_timer = 0;
    settle_soon();
    return G_SOURCE_REMOVE;
}

/* A reader of nodes/ asks. So what is sent unasked serves only watchers, and need not follow each job. */
static void tell_machine(void)
{
    if (pending.told && pending.machine_timer)
        return;
    g_autoptr(Machine) machine = machine_describe();
    if (pending.told && shape_equal(machine, pending.told))
        return;
    shape_unref(pending.told);
    pending.told = shape_copy(machine);
    machine->asked = g_get_monotonic_time();
    serve_send(MESSAGE_MACHINE, machine);
    if (!pending.machine_timer)
        pending.machine_timer = g_timeout_add(MACHINE_MS, on_machine_timer, NULL);
}

static void tell(const GPtrArray *changed)
{
    if (serve_is_attached()) {
        tell_machine();
        g_autoptr(GPtrArray) records = shape_list();
        /* Where a start takes a millisecond, it is not worth a record of its own. */
        EACH(Unit, unit, changed)
            if (unit->job &&
                (unit->record->state != STATE_STARTING || !unit->announced || launcher->slow_start))
                settle_describe(unit, records);
        serve_records(records, g_get_monotonic_time());
    }
    send_notes();
}

static gboolean on_timer(void *data G_GNUC_UNUSED)
{
    pending.timer = 0;
    settle_soon();
    return G_SOURCE_REMOVE;
}

static void set_timer(void)
{
    gint64 next = queue_next_time(), pause = pending.paused_until - g_get_monotonic_time();
    gint64 wait =
        next == G_MAXINT64 ? G_MAXINT64 : MIN(next, G_MAXINT64 / 1000) * 1000 - g_get_real_time() / 1000;
    if (pending.paused_until)
        wait = MIN(wait, pause / 1000);
    g_clear_handle_id(&pending.timer, g_source_remove);
    if (wait != G_MAXINT64)
        pending.timer = g_timeout_add(CLAMP(wait, 0, LONGEST_SLEEP_MS) + 1, on_timer, NULL);
}

static bool may_start(void)
{
    if (pending.paused_until <= g_get_monotonic_time())
        pending.paused_until = 0;
    return !pending.paused_until && (!launcher->reachable || launcher->reachable(NULL));
}

static gboolean settle(void *data G_GNUC_UNUSED)
{
    pending.source = 0;
    queue_advance();
    g_autoptr(GPtrArray) picked = may_start() && journal_flush(NULL) ? queue_pick() : NULL;
    g_autoptr(GPtrArray) changed = units_take_changed();
    save(changed);
    bool stored = journal_flush(NULL);
    for (char *key; stored && (key = g_queue_pop_head(&pending.releases)); g_free(key))
        launcher->release(key);
    EACH(Unit, unit, picked)
        (stored ? life_launch : life_retreat)(unit);
    if (!stored)
        settle_pause();

    tell(changed);
    for (Reply *reply; (reply = g_queue_pop_head(&pending.answers)); g_free(reply)) {
        serve_result(reply->ticket, reply->result);
        shape_unref(reply->result);
    }
    jobs_trim();
    journal_compact(false);
    set_timer();
    if (!pending.source)
        pending.idle();
    return G_SOURCE_REMOVE;
}

void settle_soon(void)
{
    /* At the sockets' priority, so that a flood of requests cannot keep jobs from starting. */
    if (!pending.source && pending.idle)
        pending.source = g_idle_add_full(G_PRIORITY_DEFAULT, settle, NULL, NULL);
}

void settle_begin(void (*idle)(void))
{
    pending.idle = idle;
    settle_soon();
}
