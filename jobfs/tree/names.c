/* submit/ and named/: two views of one set's names. A block's submit/ has the caller's own. */
#include "jobfs/model/names.h"

#include <string.h>

#include "jobfs/model/block.h"
#include "jobfs/model/steps.h"
#include "jobfs/model/submit.h"
#include "jobfs/store/store.h"
#include "jobfs/tree/tables.h"

static Subject *home(const Place *directory, const User *viewer)
{
    Subject *subject = directory->subject;
    if (subject->kind == KIND_JOB)
        steps_of(as_job(subject));
    return subject->kind == KIND_BLOCK ? (Subject *)&viewer->subject : subject;
}

static Subject *find_draft(const Place *directory, const char *name, const User *viewer)
{
    Subject *holder = home(directory, viewer);
    return name_find(holder->set, name) ? holder : NULL;
}

static Job *job_named(const Subject *holder, const char *text)
{
    const Name *name = name_find(holder->set, text);
    return name ? name->job : NULL;
}

static Subject *find_link(const Place *directory, const char *name, const User *viewer G_GNUC_UNUSED)
{
    return job_named(directory->subject, name) ? directory->subject : NULL;
}

static void list_names(const Place *directory, const User *viewer, EachName each, void *data)
{
    const Set *set = home(directory, viewer)->set,
              *block = as_block(directory->subject) ? directory->subject->set : NULL;
    if (!set->names)
        return;
    EACH_VALUE(Name, name, set->names)
        if (name->job && (!block || set_has(block, name->job)))
            each(name->text, data);
}

static void remove_name(Call *call, Done done, void *data)
{
    name_point(call->found->subject->set, call->name, NULL);
    store_flush(done, data);
}

static char *link_to_named(const Place *place, const User *viewer G_GNUC_UNUSED)
{
    return link_to_job(place, job_named(place->subject, place->name));
}

static void await_id(Call *call, Done done, void *data)
{
    submit_when_answered(job_named(call->place->subject, call->place->name), done, data);
}

typedef struct {
    Call *call;
    char *id;
    Done done;
    void *data;
} Adoption;

static bool adopt(const Adoption *adoption, GError **error)
{
    const Call *call = adoption->call;
    Set *set = call->place->subject->set;
    Job *job = job_by_any_id(adoption->id);
    if (!job || !job_is_visible(job, call->user))
        return fail(error, ENOENT, "there is no job %s; link to an ID, or to jobs/ID", adoption->id);
    if (job_is_step(job))
        return fail(error, EINVAL, "%s is a step, and only a job can join a group", adoption->id);
    if (name_find(set, call->name))
        return fail(error, EEXIST, "the name is in use");
    if (!name_check(set, call->name, error))
        return false;
    name_point(set, call->name, job);
    return true;
}

static void on_sought(void *data, const GError *doubt)
{
    g_autofree Adoption *adoption = data;
    g_autoptr(GError) error = doubt ? g_error_copy(doubt) : NULL;
    if (!error && adopt(adoption, &error))
        store_flush(adoption->done, adoption->data);
    else
        adoption->done(adoption->data, error);
    call_unref(adoption->call);
    g_free(adoption->id);
}

/* The target is an ID, or a path that ends in jobs/ID. */
static void link_in(Call *call, Done done, void *data)
{
    g_autofree char *last = g_path_get_basename(call->text);
    g_autofree char *path = g_canonicalize_filename(call->text, "/jobs"),
                    *tail = g_strconcat("/jobs/", last, NULL);
    Adoption adoption = {call_ref(call), g_strdup(g_str_has_suffix(path, tail) ? last : call->text), done,
                         data};
    Adoption *copy = g_memdup2(&adoption, sizeof adoption);
    if (job_by_any_id(adoption.id))
        on_sought(copy, NULL);
    else
        seek_job(adoption.id, on_sought, copy);
}

static const Entry draft_entry = {.file = &draft_file, .owner_only = true};
static const Entry link_entry = {LINK(link_to_named), .prepare = await_id};

const Directory submit_directory = {
    .member = &draft_entry, .find = find_draft, .list = list_names, .home = home, .remove = remove_name};
const Directory named_directory = {
    .member = &link_entry, .find = find_link, .list = list_names, .remove = remove_name};
const Directory group_named_directory = {
    .member = &link_entry, .find = find_link, .list = list_names, .make = link_in, .remove = remove_name};
