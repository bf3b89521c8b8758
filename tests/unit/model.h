/* The daemon's model with its real store, and in place of jobfs/link a backend that the test plays. */
#pragma once

#include <glib/gstdio.h>
#include <stdlib.h>

#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/model.h"
#include "jobfs/store/store.h"
#include "tests/unit/unit.h"

typedef struct {
    MessageType type;
    const void *body;
    Answered answered;
    void *data;
} Request;

static struct {
    const LinkHandlers *daemon;
    Welcome *welcome;
    GQueue requests;                            /* of Request, not yet answered */
    void (*on_request)(const Request *request); /* sees each as it is sent; may be NULL */
} backend;

// NOLINTBEGIN(misc-definitions-in-headers): each test program is one file
void link_start(const LinkHandlers *handlers, Done ready G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    backend.daemon = handlers;
}

void link_restart(void)
{
}

const Welcome *link_welcome(void)
{
    return backend.welcome;
}

bool link_supports(const char *feature)
{
    return g_str_equal(feature, "blocks");
}

void link_acknowledge(const Identity *as G_GNUC_UNUSED, const char *id G_GNUC_UNUSED)
{
}

void link_request(const Identity *as G_GNUC_UNUSED, MessageType type, const void *body, Answered answered,
                  void *data)
{
    Request request = {type, shape_ref(body), answered, data};
    if (backend.on_request)
        backend.on_request(&request);
    g_queue_push_tail(&backend.requests, g_memdup2(&request, sizeof request));
}
// NOLINTEND(misc-definitions-in-headers)

/* Answers a request that has been taken from the queue, and frees it. `code` is 0 for success. */
static inline void answer(Request *request, int code, char **words)
{
    g_autoptr(GError) error = code ? g_error_new_literal(JOBFS_ERROR, code, "refused by the test") : NULL;
    g_autoptr(Result) result = result_new();
    result->outcome = code ? OUTCOME_REFUSED : OUTCOME_OK;
    result->words = g_strdupv(words);
    request->answered(request->data, result, error);
    shape_unref(request->body);
    g_free(request);
}

/* Takes over the record. */
static inline void report(Record *record, gint64 asked)
{
    g_autoptr(Records) message = records_new();
    message->asked = asked;
    g_ptr_array_add(message->records = shape_list(), record);
    backend.daemon->records(message, NULL);
}

static inline void raise_flag(void *flag, const GError *error G_GNUC_UNUSED)
{
    *(bool *)flag = true;
}

/* Runs the loop until all that has changed so far is stored and shown. */
static inline void settle(void)
{
    bool stored = false;
    store_flush(raise_flag, &stored);
    while (!stored)
        g_main_context_iteration(NULL, true);
    while (g_main_context_iteration(NULL, false))
        continue;
}

static inline void close_model(void)
{
    model_close();
    g_autoptr(GDir) directory = g_dir_open(config.state, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(config.state, name, NULL);
        g_unlink(path);
    }
    g_rmdir(config.state);
}

/* The model is global, so a program's tests share it. */
static inline void open_model(void)
{
    if (backend.welcome)
        return;
    config = (Config){.backend = "test",
                      .state = g_dir_make_tmp("jobfs-XXXXXX", NULL),
                      .images = "/bin",
                      .poll = G_TIME_SPAN_HOUR,
                      .keep = -1};
    backend.welcome = welcome_new();
    backend.welcome->verbs = -1;
    g_autoptr(GError) error = NULL;
    model_open(&error);
    g_assert_no_error(error);
    g_assert_cmpint(atexit(close_model), ==, 0);
    model_start(NULL, NULL);
}
