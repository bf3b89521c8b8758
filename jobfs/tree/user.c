/* users/USER/, and the groups in it. */
#include "jobfs/base/config.h"
#include "jobfs/model/group.h"
#include "jobfs/store/store.h"
#include "jobfs/tree/access.h"
#include "jobfs/tree/tables.h"

static const Directory group_wait_directory =
    WAIT_DIRECTORY({"end", WAIT(END)}, {"ok", WAIT(OK)}, {"start", WAIT(START)}, {"events", WAIT(EVENTS)});

static const Entry group_entries[] = {
    SET_ENTRIES(NULL), NAME_ENTRIES(group_named_directory, NULL), {"events", EVENTS},
    {"ctl", CONTROL},  {"wait", DIRECTORY(group_wait_directory)}, {0},
};

static const Directory group_directory = {.entries = group_entries};
static const Entry group_entry = {DIRECTORY(group_directory), .owner_only = true};

static Subject *find_group(const Place *directory, const char *name, const User *viewer G_GNUC_UNUSED)
{
    return g_hash_table_lookup(directory->subject->owner->groups, name);
}

static void list_groups(const Place *directory, const User *viewer G_GNUC_UNUSED, EachName each, void *data)
{
    EACH_VALUE(Group, group, directory->subject->owner->groups)
        each(group->name, data);
}

static void make_group(Call *call, Done done, void *data)
{
    g_autoptr(GError) error = NULL;
    if (find_group(call->place, call->name, NULL))
        done_fail(done, data, EEXIST, "there is a group of this name");
    else if (group_create(call->place->subject->owner, call->name, &error))
        store_flush(done, data);
    else
        done(data, error);
}

static void remove_group(Call *call, Done done, void *data)
{
    g_autoptr(GError) error = NULL;
    if (group_remove((Group *)call->found->subject, &error))
        store_flush(done, data);
    else
        done(data, error);
}

static const Directory groups_directory = {.member = &group_entry,
                                           .find = find_group,
                                           .list = list_groups,
                                           .make = make_group,
                                           .remove = remove_group};

static void render_error(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    const char *error = place->subject->owner->error;
    g_string_append(out, error ? error : "");
}

/* Old failures would decide an `ok`, so a user has none. */
static const Directory user_wait_directory =
    WAIT_DIRECTORY({"end", WAIT(END)}, {"start", WAIT(START)}, {"events", WAIT(EVENTS)});

static const Entry user_entries[] = {
    SET_ENTRIES(NULL),
    NAME_ENTRIES(named_directory, NULL),
    {"groups", DIRECTORY(groups_directory), .detail = LISTING_GROUPS, .owner_only = true},
    {"events", EVENTS},
    {"error", TEXT(render_error), .aspect = ASPECT_ERROR, .prepare = fresh_submissions, .owner_only = true},
    {"ctl", CONTROL},
    {"wait", DIRECTORY(user_wait_directory)},
    {0},
};

static const Directory user_directory = {.entries = user_entries};
static const Entry user_entry = {DIRECTORY(user_directory)};

static Subject *find_user(const Place *directory G_GNUC_UNUSED, const char *name,
                          const User *viewer G_GNUC_UNUSED)
{
    return (Subject *)user_find(name);
}

static void list_users(const Place *directory G_GNUC_UNUSED, const User *viewer, EachName each, void *data)
{
    EACH_VALUE(User, user, users)
        if (user->name && access_is_visible(&user->subject, viewer))
            each(user->name, data);
}

/* A user who has no jobs yet can be watched too. */
static void seek_user(Call *call, Done done, void *data)
{
    if (config.all_users || config.shared)
        user_learn_by_name(call->name, done, data);
    else
        done(data, NULL);
}

const Directory users_directory = {
    .member = &user_entry, .find = find_user, .list = list_users, .seek = seek_user};
