/* Answers calls, and keeps the time for those that wait. */
#include "jobfs/tree/call.h"

#include <string.h>

#include "backends/protocol/each.h"
#include "jobfs/base/config.h"
#include "jobfs/base/process.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"

#define TICK (100 * MILLISECONDS)

typedef struct Pause {
    Call *call; /* NULL once it has gone on */
    Then then;
    gint64 deadline;
    GList link;
} Pause;

static void review(void);

static GQueue unanswered, pauses;
static Alarm clock_alarm = {.ring = review};

Call *call_new(const Call *model)
{
    Call *call = g_rc_box_dup(sizeof(Call), (Call *)model);
    place_ref(call->place);
    call->link.data = call_ref(call);
    g_queue_push_tail_link(&unanswered, &call->link);
    return call;
}

Call *call_ref(Call *call)
{
    return g_rc_box_acquire(call);
}

static void clear(void *data)
{
    Call *call = data;
    handle_unref(call->handle);
    place_unref(call->place);
    place_unref(call->found);
    g_free(call->name);
    g_free(call->text);
}

void call_unref(Call *call)
{
    g_rc_box_release_full(call, clear);
}

static void end_pause(Call *call)
{
    if (!call->pause)
        return;
    g_queue_unlink(&pauses, &call->pause->link);
    g_steal_pointer(&call->pause)->call = NULL;
}

void call_answer(Call *call, int error)
{
    void (*reply)(Call *, int) = call->reply;
    if (!reply)
        return;
    call->reply = NULL;
    end_pause(call);
    g_queue_unlink(&unanswered, &call->link);
    reply(call, error);
    call_unref(call);
}

void call_conclude(Call *call, const GError *error)
{
    if (error) {
        g_autoptr(GString) path = g_string_new(NULL);
        place_write_path(path, call->place);
        g_string_append(path, call->name ? call->name : "");
        g_autofree char *own = g_strconcat("users/", call->user->name, "/", NULL);
        user_complain(call->user, path->str + (g_str_has_prefix(path->str, own) ? strlen(own) : 0),
                      error->message);
    }
    call_answer(call, g_error_matches(error, JOBFS_ERROR, ETIMEDOUT) ? EHOSTDOWN : error_number(error));
}

void call_refuse(Call *call, int code, const char *message)
{
    g_autoptr(GError) error = g_error_new_literal(JOBFS_ERROR, code, message);
    call_conclude(call, error);
}

void call_give(Call *call, const char *bytes, size_t size)
{
    call->bytes = bytes;
    call->size = MIN(call->size, size);
    call_answer(call, 0);
}

void calls_answer_all(int error)
{
    while (unanswered.head)
        call_answer(unanswered.head->data, error);
}

void *call_pause(Call *call, gint64 patience, Then then)
{
    Pause *pause = call->pause = g_new(Pause, 1);
    *pause = (Pause){call, then, g_get_monotonic_time() + patience, {.data = pause}};
    g_queue_push_tail_link(&pauses, &pause->link);
    alarm_set(&clock_alarm, TICK);
    return pause;
}

static void go_on(Call *paused, const GError *error)
{
    g_autoptr(Call) call = call_ref(paused);
    Then then = call->pause->then;
    end_pause(call);
    then(call, error);
}

void call_resume(void *data, const GError *error)
{
    g_autofree Pause *pause = data;
    if (pause->call)
        go_on(pause->call, error);
}

void call_interrupt(Call *call)
{
    call->interrupted = true;
    if (!call->pause || process_is_being_stopped(call->pid))
        call_answer(call, EINTR);
}

static void review(void)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func((GDestroyNotify)call_unref);
    g_autoptr(GError) late =
        g_error_new_literal(JOBFS_ERROR, ETIMEDOUT, "the scheduler has not answered; it may yet take effect");
    gint64 now = g_get_monotonic_time();
    EACH_LINK(Pause, pause, pauses.head)
        if (pause->deadline <= now || pause->call->interrupted)
            g_ptr_array_add(due, call_ref(pause->call));
    EACH(Call, call, due) {
        if (call->pause && call->pause->deadline <= now)
            go_on(call, late);
        else if (call->pause && call->interrupted)
            call_interrupt(call);
    }
    if (pauses.head)
        alarm_set(&clock_alarm, TICK);
}

Identity *call_identity(const Call *call)
{
    Identity *identity = identity_new();
    *identity = (Identity){call->user->uid, call->gid, config.shared ? process_groups(call->pid) : NULL};
    return identity;
}
