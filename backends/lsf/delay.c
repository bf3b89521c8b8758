/* One thread asks about all delayed jobs together, and only while there are any. */
#include "backends/lsf/delay.h"

#include <string.h>
#include <time.h>

#include "backends/lsf/depend.h"
#include "backends/lsf/site.h"

#define SHORTEST_PAUSE (G_TIME_SPAN_SECOND / 2)

typedef struct {
    char *id, *condition;
    gint64 since;
} Delay;

static GAsyncQueue *arrivals; /* of Delay, or the queue itself for the end */
static GThread *thread;

static void delay_free(void *data)
{
    g_autofree Delay *delay = data;
    g_free(delay->id);
    g_free(delay->condition);
}

/* volclava's `bmod -bn` sets the year 2106, and it takes a time that has passed for tomorrow's. So the time
 * becomes a moment from now, in a zone whose minutes begin at that very second. */
static void begin_now(char *id)
{
    for (int margin = 2; margin < DELAY_SECONDS; margin *= 2) {
        gint64 when = time(NULL) + margin;
        g_autofree char *zone = g_strdup_printf("XXX+0:00:%02d", (int)(when % 60));
        g_autofree char *clock = g_strdup_printf("%d:%d", (int)(when / 3600 % 24), (int)(when / 60 % 60));
        g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TZ", zone, true);
        g_auto(Command) command = {.environment = environment};
        site_run(&command, (char *[]){"bmod", "-b", clock, id, NULL}, DELAY_SECONDS / 2, NULL);
        if (time(NULL) < when)
            return;
    }
}

/* Returns whether the job needs no more watching. */
static bool lift(const Delay *delay, const Load *load)
{
    gint64 number = g_ascii_strtoll(delay->id, NULL, 10);
    bool waits = false, heeded = false;
    EACH(Report, report, load->reports) {
        waits |= report->number == number && !report->ended;
        heeded |= report->number == number && report->why && strstr(report->why, "ependency condition");
    }
    if (!heeded && waits && !depend_is_met(delay->condition, load))
        return false;
    if (waits)
        begin_now(delay->id);
    return true;
}

static void review(GPtrArray *delays)
{
    g_autoptr(GString) numbers = g_string_new(NULL);
    EACH(Delay, delay, delays)
        g_string_append_printf(numbers, "%s(%s(", delay->id, delay->condition);
    g_auto(GStrv) words = g_strsplit(numbers->str, "(", -1);
    g_auto(GStrv) ids = load_bases(words);
    g_autoptr(Load) load = load_new();
    bool loaded = load_jobs(load, ids, false, NULL);
    for (guint i = delays->len; i-- > 0;) {
        const Delay *delay = delays->pdata[i];
        if (load->asked - delay->since > (DELAY_SECONDS + 60) * G_TIME_SPAN_SECOND ||
            (loaded && lift(delay, load)))
            g_ptr_array_remove_index(delays, i);
    }
}

static void *watch(void *data G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) delays = g_ptr_array_new_with_free_func(delay_free);
    for (bool ending = false; !ending || delays->len;) {
        void *arrival = delays->len ? g_async_queue_try_pop(arrivals) : g_async_queue_pop(arrivals);
        if (arrival == arrivals) {
            ending = true;
        } else if (arrival) {
            g_ptr_array_add(delays, arrival);
        } else {
            const Delay *newest = delays->pdata[delays->len - 1];
            g_usleep(
                CLAMP((g_get_monotonic_time() - newest->since) / 4, SHORTEST_PAUSE, 10 * SHORTEST_PAUSE));
            review(delays);
        }
    }
    return NULL;
}

void delay_lift_soon(const char *id, const char *condition)
{
    arrivals = arrivals ?: g_async_queue_new();
    thread = thread ?: g_thread_new("delays", watch, NULL);
    Delay delay = {g_strdup(id), g_strdup(condition), g_get_monotonic_time()};
    g_async_queue_push(arrivals, g_memdup2(&delay, sizeof delay));
}

void delay_finish(void)
{
    if (!thread)
        return;
    g_async_queue_push(arrivals, arrivals);
    g_thread_join(thread);
}
