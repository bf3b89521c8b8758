/* Turns jobs into the IDs of a CONTROL. */
#include "jobfs/model/verb.h"

#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/retry.h"

typedef struct {
    Control *control;
    const Identity *as;
    bool foreign; /* a job is another user's, so the worker's records of it will not count */
    Join *outcome;
    Join *specs;
    char *spec_id;
} Dispatch;

static void on_result(void *data, const Result *result G_GNUC_UNUSED, const GError *error)
{
    g_autofree Dispatch *dispatch = data;
    if (dispatch->foreign && !error)
        poll_now(join_done, join_add(dispatch->outcome));
    join_done(dispatch->outcome, error);
    shape_unref(dispatch->control);
    shape_unref(dispatch->as);
}

static void send_control(void *data, const GError *error)
{
    Dispatch *dispatch = data;
    if (error || !*dispatch->control->ids)
        on_result(dispatch, NULL, error);
    else
        link_request(dispatch->as, MESSAGE_CONTROL, dispatch->control, on_result, dispatch);
}

static void on_recalled(void *data, const Spec *spec, const SubmissionRow *row G_GNUC_UNUSED,
                        const GError *error)
{
    Dispatch *dispatch = data;
    g_autofree char *id = dispatch->spec_id;
    if (spec) {
        Spec *copy = shape_copy(spec);
        shape_set_text(&copy->id, id);
        g_ptr_array_add(dispatch->control->specs, copy);
    }
    join_done(dispatch->specs, error);
}

/* A backend that drops ended jobs needs one back in full to requeue it. Only a single job is ever requeued
 * after its end. */
static void hand_back(Dispatch *dispatch, const Job *job)
{
    dispatch->control->specs = shape_list();
    dispatch->control->records = shape_list();
    g_ptr_array_add(dispatch->control->records, shape_ref(job->latest));
    dispatch->spec_id = job_latest_id(job_whole(job));
    join_add(dispatch->specs);
    retry_recall(job, on_recalled, dispatch);
}

static void add(Dispatch *dispatch, const Job *job, GStrvBuilder *ids, GHashTable *arrays)
{
    const Record *record = job->latest;
    if (job_is_whole(job)) {
        g_autoptr(GPtrArray) parts = parts_all(job);
        EACH(Job, part, parts)
            if (!state_is_final(part->latest->state))
                add(dispatch, part, ids, arrays);
    } else if (job->kind == JOB_PART && job->parent->kind == JOB_ARRAY) {
        if (!g_hash_table_contains(arrays, job->parent))
            g_hash_table_insert(arrays, job->parent, hwloc_bitmap_alloc());
        parts_add_indices(job, g_hash_table_lookup(arrays, job->parent));
    } else if (record_has_real_id(record)) {
        g_strv_builder_add(ids, record->id);
    } else if (record->id && record->state == STATE_PENDING) {
        g_autofree char *queued = g_strconcat("@", record->tag, NULL);
        g_strv_builder_add(ids, queued);
    } else {
        done_fail(join_done, join_add(dispatch->outcome), EHOSTDOWN,
                  "the scheduler has not answered the submission of %s yet", record->name);
    }
}

void verb_send(Control *control, const GPtrArray *jobs, const Identity *as, Done done, void *data)
{
    Dispatch *dispatch = g_new(Dispatch, 1);
    *dispatch = (Dispatch){.control = shape_ref(control), .as = as ? shape_ref(as) : NULL};
    dispatch->outcome = join_new(done, data);
    dispatch->specs = join_new(send_control, dispatch);
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    g_autoptr(GHashTable) arrays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hwloc_bitmap_free);
    EACH(Job, job, jobs) {
        add(dispatch, job, ids, arrays);
        dispatch->foreign |= config.shared && as && as->uid != job->subject.owner->uid;
        if (control->verb == VERB_REQUEUE && state_is_final(job->latest->state) && jobs->len == 1 &&
            link_supports("requeue-needs-spec"))
            hand_back(dispatch, job);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, arrays);
    for (void *whole, *indices; g_hash_table_iter_next(&each, &whole, &indices);) {
        g_autofree char *id = job_id_of_tasks(((Job *)whole)->latest->id, indices);
        g_strv_builder_add(ids, id);
    }
    control->ids = g_strv_builder_end(ids);
    join_done(dispatch->specs, NULL);
}
