/* The state machine of blocks.
 *
 *   free or error -> booting (reserve, run the image) -> ready -> freeing (run the image, unreserve) -> free
 *
 * Each phase is stored before its work begins, so a restart finds what may have been left behind and frees
 * it. */
#include <string.h>
#include <unistd.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/model/block.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/history.h"
#include "jobfs/model/image.h"
#include "jobfs/model/node.h"
#include "jobfs/model/wait.h"
#include "jobfs/store/store.h"

#define VANISHED "its reservation has ended or was removed"

static void advance_all(void);

static Alarm review = {advance_all};
static gint64 last_drop; /* an answer from before it would bring the dropped block back */

void blocks_review(void)
{
    alarm_set(&review, 0);
}

static unsigned count_let_in(const Block *block)
{
    return block->subject.set->live.length - block->subject.set->at_block_gate;
}

static bool holds_nodes(const Block *block)
{
    return block->row->phase != PHASE_FREE && block->row->phase != PHASE_ERROR;
}

static bool wants_boot(const Block *block)
{
    return !block->row->foreign && (block->row->boot_asked || block->subject.set->at_block_gate);
}

bool blocks_are_active(void)
{
    EACH_VALUE(Block, block, blocks)
        if (block->row->foreign ? block->subject.set->at_block_gate > 0 : holds_nodes(block))
            return true;
    return false;
}

void block_settle_waiters(Block *block)
{
    if (block->row->phase == PHASE_READY)
        wait_finish(&block->subject, WAIT_READY, 0);
    else if (block->row->phase == PHASE_ERROR && !wants_boot(block))
        wait_finish(&block->subject, WAIT_READY, ECANCELED);
    if (!holds_nodes(block) && !wants_boot(block))
        wait_finish(&block->subject, WAIT_FREE, 0);
}

static void publish(Block *block)
{
    static const char *const words[PHASE_COUNT] = {"free", "booting", "ready", "freeing", "error"};
    const char *state =
        block->row->phase == PHASE_READY && count_let_in(block) ? "busy" : words[block->row->phase];
    const char *before = block->state;
    block->state = state;
    if (before && !g_str_equal(before, state)) {
        size_t shown = block->subject.history_shown;
        history_add(&block->subject, state, block->row->reason);
        block->subject.history_shown = block->subject.history->len;
        block_save(block, BIT(ASPECT_STATE) | BIT(ASPECT_EVENTS));
        wait_notice_events(&block->subject, shown);
    }
    block_settle_waiters(block);
}

static void explain(Block *block, const char *reason)
{
    if (g_strcmp0(block->row->reason, reason) == 0)
        return;
    shape_set_text(&block->row->reason, reason);
    block_save(block, BIT(ASPECT_REASON));
}

static void enter(Block *block, Phase phase)
{
    block->row->phase = phase;
    block->working = phase == PHASE_BOOTING || phase == PHASE_FREEING;
    block->settled_at = g_get_monotonic_time();
    block->idle_since = 0;
    block_save(block, 0);
    publish(block);
}

static const Identity *requester_of(const Block *block)
{
    return block->requester ? block->requester : block->subject.owner->identity;
}

static const char *image_for(const Block *block, const Job *job)
{
    return job->image ? job->image : block->row->image;
}

static void fail_waiting_jobs(Block *block, bool all_images)
{
    EACH_LINK(Job, job, block->subject.set->live.head)
        if (state_is_waiting(job->latest->state) &&
            (all_images || g_strcmp0(image_for(block, job), block->row->booted_image) == 0))
            gate_fail(job);
}

static void drop_foreign(Block *block)
{
    fail_waiting_jobs(block, true);
    subject_announce_entry(top, LISTING_BLOCKS, block->row->name, false);
    enter(block, PHASE_FREE);
    block_drop(block);
    last_drop = g_get_monotonic_time();
}

static void unreserve(void *data, const GError *error);

static gboolean unreserve_again(void *block)
{
    unreserve(block, NULL);
    return G_SOURCE_REMOVE;
}

static void on_unreserved(void *data, const Result *result G_GNUC_UNUSED, const GError *error)
{
    Block *block = data;
    /* The scheduler keeps a reservation for a moment after its last job. Only a refusal of the right ends
     * this. */
    if (error && error->code != EPERM) {
        g_timeout_add(500, unreserve_again, block);
        return;
    }
    if (error && !block->failed)
        explain(block, error->message);
    block->row->free_asked = block->row->free_asked && block->subject.set->at_block_gate;
    block->evicted = false;
    shape_set_text(&block->row->booted_image, NULL);
    if (block->row->foreign && !error) {
        drop_foreign(block);
        return;
    }
    enter(block, block->failed || error ? PHASE_ERROR : PHASE_FREE);
    block->failed = false;
    if (!block->row->boot_asked)
        shape_unref(g_steal_pointer(&block->requester));
}

static void unreserve(void *data, const GError *error)
{
    Block *block = data;
    if (error && !block->failed) {
        block->failed = true;
        explain(block, error->message);
    }
    g_autoptr(Control) control = block_control(block->row, VERB_BLOCK_UNRESERVE);
    machine_control(control, requester_of(block), on_unreserved, block);
}

static void run_free_image(void *block, const GError *error G_GNUC_UNUSED)
{
    image_run(block, "free", requester_of(block), unreserve);
}

static void start_freeing(Block *block)
{
    enter(block, PHASE_FREEING);
    store_when_durable(run_free_image, block);
}

/* A bad image fails the jobs that asked for it. Any other cause fails them all. */
static void break_down(Block *block, const char *reason, bool image_at_fault)
{
    block->failed = true;
    block->row->boot_asked = false;
    explain(block, reason);
    fail_waiting_jobs(block, !image_at_fault);
    wait_finish(&block->subject, WAIT_READY, ECANCELED);
    start_freeing(block);
}

/* Lets jobs in, in order, up to the first that needs another image. Returns whether there is such a one. */
static bool let_jobs_in(Block *block)
{
    const Set *set = block->subject.set;
    for (const GList *link = set->live.head; link && set->at_block_gate; link = link->next) {
        Job *job = link->data;
        if (!(job->marks & MARK_BLOCK_GATE))
            continue;
        if (!block->row->foreign && g_strcmp0(image_for(block, job), block->row->booted_image) != 0)
            return true;
        gate_open(job, MARK_BLOCK_GATE, MARK_ENTERING);
    }
    return false;
}

static void on_booted(void *data, const GError *error)
{
    Block *block = data;
    if (block->vanished) {
        block->vanished = false;
        break_down(block, VANISHED, false);
    } else if (error && error->code == ECANCELED) {
        start_freeing(block);
    } else if (error) {
        break_down(block, error->message, true);
    } else {
        block->row->boot_asked = false;
        /* Those who waited for this boot get in before another block may have its turn. */
        let_jobs_in(block);
        enter(block, PHASE_READY);
    }
}

static void on_reserved(void *data, const Result *result G_GNUC_UNUSED, const GError *error)
{
    Block *block = data;
    if (error) {
        shape_set_text(&block->row->booted_image, NULL);
        break_down(block, error->message, false);
    } else {
        block->settled_at = g_get_monotonic_time();
        image_run(block, "boot", requester_of(block), on_booted);
    }
}

static void reserve(void *data, const GError *error G_GNUC_UNUSED)
{
    Block *block = data;
    g_autoptr(Control) control = block_control(block->row, VERB_BLOCK_RESERVE);
    machine_control(control, requester_of(block), on_reserved, block);
}

static bool overlap(const Block *a, const Block *b)
{
    g_autoptr(GHashTable) units = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **unit = a->row->units; unit && *unit; unit++)
        g_hash_table_add(units, *unit);
    for (char **unit = b->row->units; unit && *unit; unit++)
        if (g_hash_table_contains(units, *unit))
            return true;
    return false;
}

/* The block that it has to wait for: one that holds its nodes, or has waited longer for them. */
static const Block *find_obstacle(const Block *block)
{
    const Block *obstacle = NULL;
    EACH_VALUE(Block, other, blocks) {
        bool ahead = other->wanted_since && other->wanted_since < block->wanted_since;
        if (other == block || !(holds_nodes(other) || ahead) || !overlap(block, other))
            continue;
        if (holds_nodes(other) && !other->evicted && !other->row->foreign) {
            other->evicted = true;
            blocks_review();
        }
        obstacle = other;
    }
    return obstacle;
}

static void advance_free(Block *block)
{
    static gint64 last_turn;
    if (!wants_boot(block)) {
        block->wanted_since = 0;
        if (block->row->free_asked && !block->row->foreign) {
            block->row->free_asked = false;
            explain(block, NULL);
            enter(block, PHASE_FREE);
        }
        return;
    }
    block->wanted_since = block->wanted_since ? block->wanted_since : ++last_turn;
    const Block *obstacle = find_obstacle(block);
    g_autofree char *reason = obstacle ? g_strconcat("waiting for block ", obstacle->row->name, NULL) : NULL;
    explain(block, reason);
    if (obstacle)
        return;
    const GList *first = block->subject.set->live.head;
    while (first && !(((Job *)first->data)->marks & MARK_BLOCK_GATE))
        first = first->next;
    shape_set_text(&block->row->booted_image, first ? image_for(block, first->data) : block->row->image);
    block->wanted_since = 0;
    enter(block, PHASE_BOOTING);
    store_when_durable(reserve, block);
}

static void advance_ready(Block *block)
{
    const BlockRow *row = block->row;
    bool reboot = !block->evicted && let_jobs_in(block);
    if (count_let_in(block)) {
        block->idle_since = 0;
        return;
    }
    block->idle_since = block->idle_since ? block->idle_since : g_get_monotonic_time();
    gint64 left = block->idle_since + row->idle_limit * SECONDS - g_get_monotonic_time();
    if (reboot || block->evicted || row->free_asked || (row->idle_limit >= 0 && left <= 0))
        start_freeing(block);
    else if (row->idle_limit >= 0)
        alarm_set(&review, left);
}

static void advance_all(void)
{
    if (!link_welcome()) {
        alarm_set(&review, 20 * MILLISECONDS);
        return;
    }
    EACH_VALUE(Block, block, blocks) {
        if (block->working)
            continue;
        if (!holds_nodes(block))
            advance_free(block);
        else if (block->row->phase == PHASE_READY)
            advance_ready(block);
        else /* the daemon stopped in the middle of this phase */
            start_freeing(block);
        publish(block);
    }
}

void block_abort_boot(Block *block)
{
    if (block->row->phase == PHASE_BOOTING)
        image_cancel(block);
}

static void follow(Block *block, const Reservation *reservation)
{
    BlockRow *row = block->row;
    g_autoptr(BlockRow) before = shape_copy(row);
    if (row->foreign) {
        shape_set_text(&row->nodes, reservation->nodes);
        g_strfreev(row->units);
        g_strfreev(row->users);
        row->units = g_strdupv(reservation->units);
        row->users = g_strdupv(reservation->users);
    }
    if (!shape_equal(before, row))
        block_save(block, BIT(ASPECT_NODES) | BIT(ASPECT_USERS));
    Phase phase = reservation->active ? PHASE_READY : PHASE_FREE;
    if (row->foreign && row->phase != phase)
        enter(block, phase);
    else if (!holds_nodes(block) && !row->foreign && reservation->active && block->row->phase != PHASE_ERROR)
        enter(block, PHASE_READY); /* someone has reserved it by other means */
}

static Block *adopt(const Reservation *reservation)
{
    BlockRow *row = block_row_new();
    row->name = g_strdup(reservation->name);
    row->foreign = true;
    Block *block = block_add(0, user_get(geteuid(), NULL), row);
    subject_announce_entry(top, LISTING_BLOCKS, row->name, true);
    EACH_MEMBER(job, top->set)
        if (g_strcmp0(job->record->block, row->name) == 0)
            set_join(block->subject.set, job);
    block_save(block, 0);
    return block;
}

void blocks_take(const Machine *machine)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH(Reservation, reservation, machine->reservations) {
        if (!reservation->name || strchr(reservation->name, '/') || *reservation->name == '.')
            continue;
        Block *block = block_find(reservation->name);
        block = block || machine->asked < last_drop ? block : adopt(reservation);
        g_hash_table_add(seen, block);
        if (block && !block->working && (machine->asked > block->settled_at || !block->row->nodes))
            follow(block, reservation);
    }
    g_autoptr(GList) all = g_hash_table_get_values(blocks);
    EACH_LINK(Block, block, all) {
        if (g_hash_table_contains(seen, block) || machine->asked < block->settled_at)
            continue;
        if (block->working) {
            block->vanished = block->row->phase == PHASE_BOOTING && block->image;
            if (block->vanished)
                image_cancel(block);
        } else if (block->row->foreign) {
            drop_foreign(block);
        } else if (block->row->phase == PHASE_READY) {
            break_down(block, VANISHED, false);
        }
    }
}
