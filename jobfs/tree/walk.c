/* Lookups, listings, and making and removing entries. */
#include "jobfs/tree/walk.h"

#include <limits.h>
#include <string.h>

#include "jobfs/base/text.h"
#include "jobfs/tree/fresh.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"

/* Answers the call if it cannot go on. */
static bool is_admitted(Call *call)
{
    const Place *place = call->place;
    int error = !place_is_current(place)                                                           ? ESTALE
                : place->entry->owner_only && !user_may_act_for(call->user, place->subject->owner) ? EACCES
                : call->name && strlen(call->name) > NAME_MAX ? ENAMETOOLONG
                                                              : 0;
    if (error)
        call_answer(call, error);
    return !error;
}

static void finish_lookup(Call *call, const GError *doubt)
{
    if (!is_admitted(call))
        return;
    call->found = place_find(call->place, call->name, call->user);
    if (call->found || !doubt)
        call_answer(call, call->found ? 0 : ENOENT);
    else
        call_conclude(call, doubt);
}

static void finish_from_what_is_known(Call *call, const GError *error G_GNUC_UNUSED)
{
    finish_lookup(call, NULL);
}

void walk_look_up(Call *call)
{
    if (!is_admitted(call))
        return;
    const Directory *directory = call->place->entry->directory;
    const Entry *entry = place_entry(call->place, call->name);
    Prepare prepare = entry == directory->member ? call->place->entry->prepare : fresh_subject;
    if ((call->found = place_find(call->place, call->name, call->user)))
        call_answer(call, 0);
    else if (directory->seek)
        directory->seek(call, call_resume, call_pause(call, BRIEFLY, finish_lookup));
    else if (entry && prepare)
        prepare(call, call_resume, call_pause(call, BRIEFLY, finish_from_what_is_known));
    else
        call_answer(call, ENOENT);
}

static void on_made(Call *call, const GError *error)
{
    if (error)
        call_conclude(call, error);
    else
        finish_lookup(call, NULL);
}

void walk_make(Call *call, mode_t type)
{
    const Directory *directory = call->place->entry->directory;
    if (!is_admitted(call))
        return;
    if (directory->make && entry_type(directory->member) == type)
        directory->make(call, call_resume, call_pause(call, PATIENTLY, on_made));
    else
        call_answer(call, EPERM);
}

void walk_remove(Call *call, bool is_directory)
{
    const Directory *directory = call->place->entry->directory;
    if (!is_admitted(call))
        return;
    if (!directory->remove || is_directory != (directory->member->directory != NULL))
        call_answer(call, EPERM);
    else if (!(call->found = place_find(call->place, call->name, call->user)))
        call_answer(call, ENOENT);
    else
        directory->remove(call, call_resume, call_pause(call, PATIENTLY, call_conclude));
}

static void on_prepared(Call *call, const GError *error G_GNUC_UNUSED)
{
    if (is_admitted(call))
        call->prepared(call);
}

void walk_prepare(Call *call, void (*then)(Call *call))
{
    call->prepared = then;
    if (call->place->entry->prepare)
        call->place->entry->prepare(call, call_resume, call_pause(call, BRIEFLY, on_prepared));
    else
        then(call);
}

static void give_target(Call *call)
{
    call->text = call->place->entry->target(call->place, call->user);
    call_answer(call, call->text ? 0 : ENOENT);
}

void walk_read_link(Call *call)
{
    if (is_admitted(call))
        walk_prepare(call, give_target);
}

static void accept(Call *call)
{
    call_answer(call, 0);
}

static void open_directory(Call *call)
{
    walk_prepare(call, accept);
}

static void open_place(Call *call, Place *place)
{
    static const FileType directory_type = {.open = open_directory};
    const FileType *type = place->entry->file ? place->entry->file : &directory_type;
    if (((call->flags & O_ACCMODE) != O_RDONLY || (call->flags & O_TRUNC)) && !type->write) {
        call_answer(call, EACCES);
        return;
    }
    call->handle = handle_ref(handle_new(call, place, type));
    type->open(call);
}

void walk_open(Call *call)
{
    if (is_admitted(call))
        open_place(call, call->place);
}

void walk_create(Call *call)
{
    const Directory *directory = call->place->entry->directory;
    if (!is_admitted(call))
        return;
    if (!directory->home) {
        call_answer(call, EACCES);
        return;
    }
    call->found = place_find(call->place, call->name, call->user);
    if (call->found && (call->flags & O_EXCL)) {
        call_answer(call, EEXIST);
        return;
    }
    if (!call->found)
        call->found = place_obtain(call->place, call->name, directory->member,
                                   directory->home(call->place, call->user));
    open_place(call, call->found);
}

static void add_name(const char *name, void *names)
{
    text_listed(names, name);
}

GBytes *walk_list(const Place *place, const User *viewer)
{
    const Directory *directory = place->entry->directory;
    GString *names = g_string_new(NULL);
    add_name(".", names);
    add_name("..", names);
    EACH_ENTRY(entry, directory)
    {
        if (entry_exists(entry, place->subject))
            add_name(entry->name, names);
        if (directory->lists_first_only)
            break;
    }
    if (directory->list && !place->subject->gone)
        directory->list(place, viewer, add_name, names);
    return g_string_free_to_bytes(names);
}
