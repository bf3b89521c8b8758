/* Alarms, as sources that the loop asks on each turn. A source's ready time would do, but setting one costs
 * system calls to wake the loop, which is the very thread that sets these. */
#include "jobfs/base/alarm.h"

typedef struct {
    GSource source;
    void (*ring)(void);
    gint64 when; /* monotonic */
} Clock;

static gboolean prepare(GSource *source, int *timeout)
{
    gint64 when = ((Clock *)source)->when, left = when - g_source_get_time(source);
    *timeout = when == G_MAXINT64 ? -1 : (int)CLAMP(left / MILLISECONDS + 1, 0, G_MAXINT);
    return left <= 0;
}

static gboolean check(GSource *source)
{
    return ((Clock *)source)->when <= g_source_get_time(source);
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    ((Clock *)source)->when = G_MAXINT64;
    ((Clock *)source)->ring();
    return G_SOURCE_CONTINUE;
}

void alarm_set(Alarm *alarm, gint64 delay)
{
    static GSourceFuncs functions = {.prepare = prepare, .check = check, .dispatch = dispatch};
    Clock *clock = (Clock *)alarm->source;
    if (!clock) {
        clock = (Clock *)(alarm->source = g_source_new(&functions, sizeof(Clock)));
        clock->ring = alarm->ring;
        clock->when = G_MAXINT64;
        g_source_attach(alarm->source, NULL);
    }
    gint64 when = delay > 0 ? g_get_monotonic_time() + delay : 0;
    clock->when = MIN(clock->when, when);
}
