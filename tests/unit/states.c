/* Whatever a backend reports, in whatever order, a result that was shown stands. */
#include <sys/wait.h>

#include "jobfs/base/alarm.h"
#include "jobfs/model/parts.h"
#include "tests/unit/model.h"

#define TASKS 6
#define REPORTS 25

static gint64 last_number;

static Record *roll_record(const char *id, State state)
{
    static gint64 submitted;
    const gint64 statuses[] = {-1, 0, 0, W_EXITCODE(roll(1, 255), 0), roll(1, 64), 0x7f, (gint64)1 << 32};
    Record *record = record_new();
    record->id = g_strdup(id);
    record->state = state;
    record->status = statuses[roll(0, G_N_ELEMENTS(statuses) - 1)];
    record->submitted = submitted = submitted ?: unix_now();
    record->started = !state_is_waiting(state) && roll(0, 3) ? submitted : 0;
    record->restarts = roll(0, 5) ? roll(-1, 0) : roll(1, 3);
    return record;
}

static State roll_state(void)
{
    return roll(0, 2) ? roll(0, STATE_LOST) : STATE_DONE;
}

/* Answers overtake each other now and then. */
static gint64 roll_asked(void)
{
    static gint64 clock = 100;
    return ++clock - (roll(0, 4) ? 0 : roll(1, 10));
}

/* `said` is the report that led from one to the other, or NULL if it was about something else. */
static void check_step(const Record *before, const Record *after, const Record *said)
{
    g_assert_cmpint(record_exit(after) == 0, ==, after->state == STATE_DONE);
    g_assert_cmpint(record_exit(after) >= 0, ==, state_is_final(after->state));
    g_assert_cmpint(record_exit(after), <=, 255);
    g_assert_cmpint(after->restarts, >=, before->restarts);
    if (after->state != before->state)
        g_assert_true(said && said->state == after->state);
    if (state_is_final(before->state) && before->state != STATE_LOST && after->restarts == before->restarts) {
        g_assert_cmpint(after->state, ==, before->state);
        g_assert_cmpint(record_exit(after), ==, record_exit(before));
    }
}

/* Sends the record, and keeps a reference for the caller. */
static Record *say(Record *record)
{
    report(shape_ref(record), roll_asked());
    if (roll(0, 3) == 0)
        settle();
    for (Request *request; (request = g_queue_pop_head(&backend.requests));)
        answer(request, 0, NULL);
    return record;
}

static Job *begin(const char *base, const char *id)
{
    Record *first = roll_record(id, STATE_PENDING);
    first->restarts = 0;
    shape_unref(say(first));
    g_assert_nonnull(job_find(base));
    return job_find(base);
}

TEST(a_final_state_changes_only_by_a_requeue_or_from_lost)
{
    open_model();
    for (int round = 0; round < ROUNDS / 2; round++) {
        g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, ++last_number);
        Job *job = begin(id, id);
        for (int i = 0; i < REPORTS; i++) {
            g_autoptr(Record) before = shape_ref(job->latest);
            g_autoptr(Record) said = say(roll_record(id, roll_state()));
            g_assert_true(job_find(id) == job);
            check_step(before, job->latest, said);
            /* No result is dropped for being late. */
            if (!state_is_final(before->state) && said->state >= STATE_DONE && said->state < STATE_LOST &&
                said->restarts >= before->restarts)
                g_assert_cmpint(job->latest->state, ==, said->state);
        }
        settle();
        g_assert_true(job->record == job->latest);
    }
}

/* Each task's record by its index, without splitting any bundle. Each must be there once. */
static GPtrArray *look_at_tasks(const Job *array)
{
    GPtrArray *tasks = shape_list();
    g_autoptr(GPtrArray) parts = parts_all(array);
    for (int index = 0; index < TASKS; index++) {
        EACH(Job, part, parts)
            if (part->indices ? hwloc_bitmap_isset(part->indices, index) : part->index == index)
                g_ptr_array_add(tasks, shape_ref(part->latest));
        g_assert_cmpint(tasks->len, ==, index + 1);
    }
    return tasks;
}

static void check_whole(const Record *whole, const GPtrArray *tasks)
{
    const Record *lowest = NULL;
    bool live = false, started = false;
    EACH(Record, task, tasks) {
        live |= !state_is_final(task->state);
        started |= record_has_started(task);
        lowest = lowest || task->state == STATE_DONE ? lowest : task;
    }
    g_assert_cmpint(state_is_final(whole->state), ==, !live);
    if (live && started)
        g_assert_cmpint(whole->state, ==, STATE_RUNNING);
    if (live)
        return;
    g_assert_cmpint(whole->state, ==, lowest ? lowest->state : STATE_DONE);
    g_assert_cmpint(record_exit(whole), ==, lowest ? record_exit(lowest) : 0);
}

TEST(an_array_follows_its_tasks_however_they_are_bundled)
{
    open_model();
    for (int round = 0; round < ROUNDS / 2; round++) {
        g_autofree char *base = g_strdup_printf("%" G_GINT64_FORMAT, ++last_number);
        g_autofree char *all = g_strdup_printf("%s_[0-%d]", base, TASKS - 1);
        Job *array = begin(base, all);
        for (int i = 0; i < REPORTS; i++) {
            g_autoptr(GPtrArray) before = look_at_tasks(array);
            g_autoptr(Indices) indices = hwloc_bitmap_alloc();
            hwloc_bitmap_from_ulong(indices,
                                    roll(0, 1) ? 1 << roll(0, TASKS - 1) : roll(1, (1 << TASKS) - 1));
            g_autofree char *id = job_id_of_tasks(base, indices);
            g_autoptr(Record) said = say(roll_record(id, roll_state()));
            if (roll(0, 9) == 0) /* a user looks at a task */
                parts_find(array, roll(0, TASKS - 1));

            g_assert_true(job_find(base) == array);
            g_autoptr(GPtrArray) after = look_at_tasks(array);
            for (int index = 0; index < TASKS; index++)
                check_step(before->pdata[index], after->pdata[index],
                           hwloc_bitmap_isset(indices, index) ? said : NULL);
            check_whole(array->latest, after);
        }
    }
    settle();
}
