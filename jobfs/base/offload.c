/* Runs work in a pool that grows at need, so that work which hangs holds up no other. */
#include "jobfs/base/offload.h"

typedef struct {
    void (*work)(void *data);
    Done done;
    void *data;
} Errand;

static gboolean finish(void *data)
{
    Errand *errand = data;
    errand->done(errand->data, NULL);
    return G_SOURCE_REMOVE;
}

static void run(void *data, void *unused G_GNUC_UNUSED)
{
    Errand *errand = data;
    errand->work(errand->data);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, errand, g_free);
}

void offload(void (*work)(void *data), Done done, void *data)
{
    static GThreadPool *pool;
    pool = pool ? pool : g_thread_pool_new(run, NULL, -1, false, NULL);
    g_thread_pool_push(pool, g_memdup2(&(Errand){work, done, data}, sizeof(Errand)), NULL);
}
