/* Alarms, as sources that only have a ready time. */
#include "jobfs/base/alarm.h"

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED, void *alarm)
{
    g_source_set_ready_time(source, -1);
    ((Alarm *)alarm)->ring();
    return G_SOURCE_CONTINUE;
}

void alarm_set(Alarm *alarm, gint64 delay)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    if (!alarm->source) {
        alarm->source = g_source_new(&functions, sizeof(GSource));
        g_source_set_callback(alarm->source, G_SOURCE_FUNC(alarm->ring), alarm, NULL);
        g_source_attach(alarm->source, NULL);
    }
    gint64 when = delay > 0 ? g_get_monotonic_time() + delay : 0;
    gint64 set = g_source_get_ready_time(alarm->source);
    if (set < 0 || when < set)
        g_source_set_ready_time(alarm->source, when);
}
