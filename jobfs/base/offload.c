/* Runs work in GIO's thread pool. */
#include "jobfs/base/offload.h"

#include <gio/gio.h>

typedef struct {
    void (*work)(void *data);
    Done done;
    void *data;
} Errand;

static void run(GTask *task, void *source G_GNUC_UNUSED, void *data, GCancellable *cancel G_GNUC_UNUSED)
{
    Errand *errand = data;
    errand->work(errand->data);
    g_task_return_boolean(task, true);
}

static void finish(GObject *source G_GNUC_UNUSED, GAsyncResult *result G_GNUC_UNUSED, void *data)
{
    Errand *errand = data;
    errand->done(errand->data, NULL);
}

void offload(void (*work)(void *data), Done done, void *data)
{
    Errand *errand = g_memdup2(&(Errand){work, done, data}, sizeof(Errand));
    g_autoptr(GTask) task = g_task_new(NULL, NULL, finish, errand);
    g_task_set_task_data(task, errand, g_free);
    g_task_run_in_thread(task, run);
}
