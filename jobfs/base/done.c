/* Joins and lists of callbacks. */
#include "jobfs/base/done.h"

struct Join {
    Done done;
    void *data;
    unsigned open;
    GError *error;
};

void done_fail(Done done, void *data, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(JOBFS_ERROR, code, format, arguments);
    va_end(arguments);
    done(data, error);
}

Join *join_new(Done done, void *data)
{
    Join *join = g_new(Join, 1);
    *join = (Join){.done = done, .data = data, .open = 1};
    return join;
}

Join *join_add(Join *join)
{
    join->open++;
    return join;
}

void join_done(void *data, const GError *error)
{
    Join *join = data;
    if (error && !join->error)
        join->error = g_error_copy(error);
    if (--join->open)
        return;
    if (join->done)
        join->done(join->data, join->error);
    g_clear_error(&join->error);
    g_free(join);
}

void listeners_add(GSList **list, Done done, void *data)
{
    *list = g_slist_prepend(*list, join_new(done, data));
}

void listeners_fire(GSList **list, const GError *error)
{
    g_autoptr(GSList) due = g_slist_reverse(g_steal_pointer(list));
    for (GSList *link = due; link; link = link->next)
        join_done(link->data, error);
}
