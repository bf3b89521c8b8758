/* jobs/ID/, and the same for steps, tasks and components. */
#include <string.h>

#include "jobfs/model/block.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/steps.h"
#include "jobfs/tree/facts.h"
#include "jobfs/tree/place.h"
#include "jobfs/tree/tables.h"

static bool has_ended(const Subject *subject)
{
    return state_is_final(as_job(subject)->record->state);
}

static bool is_whole(const Subject *subject)
{
    return job_is_whole(as_job(subject));
}

static bool is_array(const Subject *subject)
{
    return as_job(subject)->kind == JOB_ARRAY;
}

static bool is_heterogeneous(const Subject *subject)
{
    return as_job(subject)->kind == JOB_HETEROGENEOUS;
}

static bool is_step(const Subject *subject)
{
    return job_is_step(as_job(subject));
}

static bool runs_a_script(const Subject *subject)
{
    return !is_whole(subject);
}

static bool has_steps(const Subject *subject)
{
    return !is_whole(subject) && !is_step(subject);
}

/* Defines has_NAME and link_to_NAME for a path in the record. */
#define PATH_LINK(name, field)                                                        \
    static bool has_##name(const Subject *subject)                                    \
    {                                                                                 \
        return as_job(subject)->record->field != NULL;                                \
    }                                                                                 \
    static char *link_to_##name(const Place *place, const User *viewer G_GNUC_UNUSED) \
    {                                                                                 \
        return g_strdup(as_job(place->subject)->record->field);                       \
    }

PATH_LINK(stdout, stdout_path)
PATH_LINK(stderr, stderr_path)
PATH_LINK(workdir, workdir)

static bool has_block(const Subject *subject)
{
    const char *name = as_job(subject)->record->block;
    return name && block_find(name);
}

static char *link_to_block(const Place *place, const User *viewer G_GNUC_UNUSED)
{
    return place_link(place, "blocks", as_job(place->subject)->record->block);
}

char *link_to_job(const Place *from, const Job *job)
{
    g_autofree char *label = job_label(job);
    if (!job_is_step(job))
        return place_link(from, "jobs", label);
    return g_strconcat("../steps/", strchr(label, '.') ? strchr(label, '.') + 1 : label, NULL);
}

/* A step, task or component, by what follows its job's ID. A step may also have an ID of jobfs's own. */
static Subject *find_child(const Place *directory, const char *name, const User *viewer G_GNUC_UNUSED)
{
    Job *parent = as_job(directory->subject);
    const char *mark = parent->kind == JOB_ARRAY ? "_" : parent->kind == JOB_HETEROGENEOUS ? "+" : ".";
    if (!job_is_whole(parent))
        steps_of(parent);
    g_autofree char *id = g_strconcat(parent->record->id ? parent->record->id : "", mark, name, NULL);
    Job *child = job_resolve(*name == 'r' || *name == 's' ? name : id);
    return child && child->parent == parent ? &child->subject : NULL;
}

static void list_children(const Place *directory, const User *viewer, EachName each, void *data)
{
    if (!is_whole(directory->subject))
        steps_of(as_job(directory->subject));
    list_members(directory, viewer, each, data);
}

Job *job_by_any_id(const char *id)
{
    Job *job = job_resolve(id);
    return job || !poll_alias(id) ? job : job_resolve(poll_alias(id));
}

static Subject *find_job(const Place *directory G_GNUC_UNUSED, const char *name,
                         const User *viewer G_GNUC_UNUSED)
{
    return (Subject *)job_by_any_id(name);
}

void seek_job(const char *id, Done done, void *data)
{
    g_auto(JobId) parts = {0};
    if (job_id_parse(id, &parts) && *id != '0' && parts.part != PART_BUNDLE)
        poll_look_for(parts.base, done, data);
    else
        done(data, NULL);
}

static void seek_in_jobs(Call *call, Done done, void *data)
{
    seek_job(call->name, done, data);
}

static const Directory wait_directory = WAIT_DIRECTORY(
    {"end", WAIT(END)}, {"ok", WAIT(OK)}, {"start", WAIT(START)}, {"events", WAIT(EVENTS)},
    {"stdout", OUTPUT(false), .exists = runs_a_script}, {"stderr", OUTPUT(true), .exists = runs_a_script});

#define DETAILS(changes) TEXT(render_job), .aspect = ASPECT_##changes, .prepare = fresh_details

static const Entry job_entry;
static const Directory children_directory = {.member = &job_entry, .find = find_child, .list = list_children};

static const Entry entries[] = {
    {"state", VALUE(render_job, STATE)},
    {"reason", VALUE(render_job, REASON)},
    {"native_state", VALUE(render_job, NATIVE_STATE)},
    {"exit", VALUE(render_job, EXIT), .exists = has_ended},
    {"name", VALUE(render_job, NAME)},
    {"user", VALUE(render_job, CREATED)},
    {"partition", DETAILS(PARTITION)},
    {"nodes", VALUE(render_job, NODES), .lengthy = true},
    {"submitted", VALUE(render_job, SUBMITTED)},
    {"started", VALUE(render_job, STARTED)},
    {"ended", VALUE(render_job, ENDED)},
    {"info", DETAILS(INFO), .lengthy = true},
    {"info.json", DETAILS(INFO), .lengthy = true},
    {"usage", TEXT(render_usage), .aspect = ASPECT_USAGE, .prepare = fresh_usage},
    {"ranks", VALUE(render_ranks, RANKS), .exists = is_step, .lengthy = true},
    {"events", EVENTS},
    {"script", .file = &stored_file, .detail = false, .owner_only = true, .lengthy = true},
    {"environment", .file = &stored_file, .detail = true, .owner_only = true, .lengthy = true},
    {"stdout", LINK(link_to_stdout), .exists = has_stdout},
    {"stderr", LINK(link_to_stderr), .exists = has_stderr},
    {"workdir", LINK(link_to_workdir), .exists = has_workdir},
    {"block", LINK(link_to_block), .exists = has_block},
    {"ctl", CONTROL},
    {"wait", DIRECTORY(wait_directory)},
    {"steps", LISTING(children_directory, LISTING_MEMBERS), .exists = has_steps},
    NAME_ENTRIES(named_directory, has_steps),
    {"tasks", LISTING(children_directory, LISTING_MEMBERS), .exists = is_array},
    {"components", LISTING(children_directory, LISTING_MEMBERS), .exists = is_heterogeneous},
    SET_ENTRIES(is_whole),
    {0},
};

static const Directory job_directory = {.entries = entries};
static const Entry job_entry = {DIRECTORY(job_directory), .aspect = ASPECT_EXIT};

const Directory jobs_directory = {
    .member = &job_entry, .find = find_job, .list = list_members, .seek = seek_in_jobs};
