/* Users, images and a scheduler act on overlapping blocks in a random order. */
#include <unistd.h>

#include "backends/options/options.h"
#include "jobfs/base/alarm.h"
#include "jobfs/model/control.h"
#include "jobfs/model/image.h"
#include "jobfs/model/submit.h"
#include "tests/unit/model.h"

#define STEPS 4000

static const char *const names[] = {"ab", "bc", "cd", "d"}; /* each letter is a node */
static const char *const images[] = {"true", "echo"};

static Identity *me;
static GHashTable *reserved; /* the names that the scheduler holds */
static GPtrArray *jobs;      /* its Record of job 1, 2... */
static GPtrArray *commands;
static GHashTable *booting; /* from a Block to the Done of its running image */
static GHashTable *aborted; /* those of them that were told to stop */
static bool calm;           /* nothing fails any more */
static int boots, releases;

void image_run(Block *block, const char *verb G_GNUC_UNUSED, const Identity *as G_GNUC_UNUSED, Done done)
{
    g_assert_true(g_hash_table_insert(booting, block, done));
}

void image_cancel(Block *block)
{
    if (g_hash_table_contains(booting, block))
        g_hash_table_add(aborted, block);
}

static void end_image(Block *block)
{
    Done done = g_hash_table_lookup(booting, block);
    if (!g_hash_table_remove(booting, block))
        return;
    if (g_hash_table_remove(aborted, block))
        done_fail(done, block, ECANCELED, "killed");
    else if (!calm && roll(0, 7) == 0)
        done_fail(done, block, EIO, "the image failed");
    else
        done(block, NULL);
}

static bool holds_nodes(const char *name)
{
    gint64 phase = block_find(name)->row->phase;
    return (phase != PHASE_FREE && phase != PHASE_ERROR) || g_hash_table_contains(reserved, name);
}

static void check_no_overlap(void)
{
    EACH_ROW(one, names)
        EACH_ROW(other, names)
            if (one != other && strpbrk(*one, *other))
                g_assert_false(holds_nodes(*one) && holds_nodes(*other));
}

static Record *scheduled(const char *id)
{
    return jobs->pdata[g_ascii_strtoll(id, NULL, 10) - 1];
}

static void check_release(const Request *request)
{
    const Control *control = request->body;
    if (request->type == MESSAGE_SUBMIT)
        g_assert_nonnull(options_find(((const Spec *)request->body)->options, "hold"));
    if (request->type != MESSAGE_CONTROL || control->verb != VERB_RELEASE)
        return;
    for (char **id = control->ids; *id; id++) {
        const Job *job = job_find(*id);
        const BlockRow *row = block_find(job->latest->block)->row;
        if (state_is_final(scheduled(*id)->state) || !state_is_waiting(job->latest->state))
            continue;
        g_assert_cmpint(row->phase, ==, PHASE_READY);
        g_assert_cmpstr(scheduled(*id)->block, ==, row->name);
        g_assert_cmpstr(row->booted_image, ==, job->image ?: row->image);
        releases++;
    }
}

static void move(Record *job, State state)
{
    job->state = state_is_final(job->state) ? job->state : state;
    report(shape_copy(job), g_get_monotonic_time());
}

static void send_machine(void)
{
    g_autoptr(Machine) machine = machine_new();
    machine->asked = g_get_monotonic_time();
    machine->reservations = shape_list();
    EACH_VALUE(char, name, reserved) {
        Reservation *reservation = reservation_new();
        reservation->name = g_strdup(name);
        reservation->active = true;
        g_ptr_array_add(machine->reservations, reservation);
    }
    backend.daemon->machine(machine);
}

static int control_jobs(const Control *control)
{
    const char *block = options_value(control->options, "block");
    if (block && !g_hash_table_contains(reserved, block))
        return EINVAL;
    for (char **id = control->ids; *id; id++) {
        Record *job = scheduled(*id);
        if (block)
            shape_set_text(&job->block, block);
        bool waits = state_is_waiting(job->state);
        move(job, control->verb == VERB_CANCEL             ? STATE_CANCELLED
                  : waits && control->verb == VERB_HOLD    ? STATE_HELD
                  : waits && control->verb == VERB_RELEASE ? STATE_PENDING
                                                           : job->state);
    }
    return 0;
}

static int control_block(const Control *control)
{
    if (control->verb == VERB_BLOCK_CHECK)
        return 0;
    if (control->verb == VERB_BLOCK_RESERVE && !calm && roll(0, 9) == 0)
        return EBUSY;
    if (control->verb == VERB_BLOCK_RESERVE)
        boots += g_hash_table_add(reserved, g_strdup(control->ids[0]));
    else
        g_hash_table_remove(reserved, control->ids[0]);
    send_machine();
    return 0;
}

static void serve(guint position)
{
    Request *request = g_queue_pop_nth(&backend.requests, position);
    const Control *control = request && request->type == MESSAGE_CONTROL ? request->body : NULL;
    if (request && request->type == MESSAGE_SUBMIT) {
        Record *job = record_new();
        g_ptr_array_add(jobs, job);
        job->id = g_strdup_printf("%u", jobs->len);
        job->tag = g_strdup(((const Spec *)request->body)->tag);
        move(job, STATE_HELD);
    }
    g_auto(GStrv) units = g_strsplit(control && control->nodes ? control->nodes : "", ",", -1);
    if (request)
        answer(request,
               !control                            ? 0
               : control->verb >= VERB_BLOCK_CHECK ? control_block(control)
                                                   : control_jobs(control),
               units);
}

static void ignore(void *data G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
}

static void tell(Subject *subject, const char *line)
{
    g_ptr_array_add(commands, command_parse(line, control_target(subject), NULL));
    control_run(subject, commands->pdata[commands->len - 1], me, ignore, NULL);
}

static void submit_to(const char *block)
{
    g_autofree char *options = g_strdup_printf("--block=%s %s", block, roll(0, 2) ? "" : "--image=echo");
    g_autoptr(GBytes) script = bytes_of("true\n");
    g_autoptr(Spec) context = spec_new();
    submit(&(Order){user_get(me->uid, NULL)->subject.set, "job", me, script, context, .command = options});
}

static void run_job(Record *job)
{
    if (job->state == STATE_PENDING || job->state == STATE_RUNNING)
        move(job, job->state == STATE_PENDING ? STATE_RUNNING : STATE_DONE);
}

static void act(void)
{
    static const char *const block_lines[] = {"boot", "free", "free now"}, *const job_lines[] = {
                                                                               "hold", "release", "release",
                                                                               "cancel"};
    const char *name = names[roll(0, G_N_ELEMENTS(names) - 1)];
    Record *job = jobs->len ? jobs->pdata[roll(MAX((int)jobs->len - 8, 0), (int)jobs->len - 1)] : NULL;
    int choice = roll(0, 99);
    if (choice < 45)
        serve(roll(0, 2) ? 0 : roll(0, 2));
    else if (choice < 70)
        end_image(block_find(name));
    else if (choice < 75)
        submit_to(name);
    else if (choice < 79)
        tell(&block_find(name)->subject, block_lines[roll(0, G_N_ELEMENTS(block_lines) - 1)]);
    else if (choice < 80 && g_hash_table_remove(reserved, name)) /* an operator removes it */
        send_machine();
    else if (choice < 84 && job)
        tell(&job_find(job->id)->subject, job_lines[roll(0, G_N_ELEMENTS(job_lines) - 1)]);
    else if (job)
        run_job(job);
}

/* Lets all that is under way come to its end. */
static void drain(void)
{
    for (int quiet = 0; quiet < 5; quiet++) {
        settle();
        for (; backend.requests.length; quiet = 0)
            serve(0);
        EACH_VALUE(Block, block, blocks)
            end_image(block);
        EACH(Record, job, jobs)
            run_job(job);
    }
}

static void define_blocks(void)
{
    EACH_ROW(name, names) {
        const char nodes[] = {(*name)[0], (*name)[1] ? ',' : '\0', (*name)[1], '\0'};
        block_define(*name, me, ignore, NULL);
        drain();
        block_change(block_find(*name), ASPECT_NODES, nodes, me, ignore, NULL);
        block_change(block_find(*name), ASPECT_IMAGE, images[(name - names) % 2], me, ignore, NULL);
        drain();
    }
}

TEST(overlapping_blocks_take_turns_and_jobs_start_only_in_ready_ones)
{
    open_model();
    backend.on_request = check_release;
    me = identity_new();
    me->uid = geteuid();
    reserved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    booting = g_hash_table_new(NULL, NULL);
    aborted = g_hash_table_new(NULL, NULL);
    jobs = shape_list();
    commands = g_ptr_array_new();
    define_blocks();

    for (int step = 0; step < STEPS; step++) {
        act();
        check_no_overlap();
        if (roll(0, 2))
            settle();
        check_no_overlap();
    }
    g_assert_cmpint(boots, >, 20);
    g_assert_cmpint(releases, >, 20);

    /* No job is left waiting, and no reservation leaks. */
    calm = true;
    drain();
    EACH(Record, job, jobs)
        tell(&job_find(job->id)->subject, "release");
    drain();
    EACH(Record, job, jobs)
        g_assert_true(state_is_final(job->state));
    EACH_VALUE(Block, block, blocks)
        tell(&block->subject, "free");
    drain();
    g_assert_cmpint(g_hash_table_size(reserved), ==, 0);
}
