/* A function that the loop runs at a set time. Setting it again is cheap, and makes no second call. */
#pragma once

#include <glib.h>

#define MILLISECONDS G_TIME_SPAN_MILLISECOND
#define SECONDS G_TIME_SPAN_SECOND

typedef struct {
    void (*ring)(void);
    GSource *source;
} Alarm;

/* Rings within `delay` microseconds; an earlier time that is already set stands. */
void alarm_set(Alarm *alarm, gint64 delay);

static inline gint64 unix_now(void)
{
    return g_get_real_time() / SECONDS;
}
