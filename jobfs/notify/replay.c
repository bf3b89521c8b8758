/* Turns the model's changes into replays, and answers the notifier's calls. */
#include "jobfs/notify/replay.h"

#include "jobfs/model/names.h"
#include "jobfs/tree/access.h"
#include "jobfs/tree/place.h"

static void (*outdate)(const Place *place);

static ReplayKind kind_for(const Entry *entry, bool present)
{
    if (!present)
        return entry->directory ? REPLAY_REMOVE_DIRECTORY : REPLAY_REMOVE;
    return entry->directory ? REPLAY_MAKE_DIRECTORY : entry->file ? REPLAY_MAKE_FILE : REPLAY_MAKE_LINK;
}

/* The kernel then asks about each before it trusts it again, and hears that it is stale. */
static void outdate_tree(const Place *place)
{
    if (!place)
        return;
    outdate(place);
    if (place->entry->directory)
        EACH_ENTRY(entry, place->entry->directory)
    outdate_tree(place_peek(place, entry->name));
}

static void tell_of_entry(Place *directory, const Entry *entry, const char *name, bool present)
{
    outdate(directory);
    if (!present)
        outdate_tree(place_peek(directory, name));
    feed_add(&(Replay){directory, entry, kind_for(entry, present), name}, false);
}

static void tell_of_values(Place *directory, unsigned aspects)
{
    guint64 before = directory->present, bit = 1;
    directory->present = place_presence(directory);
    EACH_ENTRY(entry, directory->entry->directory)
    {
        bool was = before & bit, is = directory->present & bit;
        bit <<= 1;
        if (was != is) {
            tell_of_entry(directory, entry, entry->name, is);
        } else if (is && entry->file && entry->aspect != ASPECT_CREATED && (aspects & BIT(entry->aspect))) {
            const Place *file = place_peek(directory, entry->name);
            if (file)
                outdate(file);
            feed_add(&(Replay){directory, entry, REPLAY_MODIFY, entry->name},
                     members_of(directory->subject) &&
                         (entry->aspect == ASPECT_QUEUE || entry->aspect == ASPECT_EVENTS));
        }
    }
}

/* A watched inode is never forgotten, and its place holds its directory's. So a change in a directory that
 * has no place is one that nobody watches. */
static void on_changed(Subject *subject, unsigned aspects)
{
    for (const GSList *view = subject->views; view; view = view->next) {
        if (subject->gone)
            outdate_tree(view->data);
        else
            tell_of_values(view->data, aspects);
    }
}

static void on_listed(Subject *subject, unsigned listing, const char *name, bool present)
{
    for (const GSList *view = subject->views; view; view = view->next) {
        Place *place = view->data;
        const Directory *directory = place->entry->directory;
        if (!directory->member || place->entry->detail != listing || !access_is_announced(listing))
            continue;
        /* What is in submit/ comes by users' own calls, but the kernel keeps it until it is removed. */
        if (!directory->home || !name_find(subject->set, name)->job)
            tell_of_entry(place, directory->member, name, present);
    }
}

void replay_changes(void (*outdated)(const Place *place))
{
    outdate = outdated;
    observer = (Observer){on_changed, on_listed};
}

/* A stand-in for an entry that is not there. It belongs to nobody and is never current. */
static Place *ghost(const Replay *replay)
{
    static Subject nothing = {.gone = true, .references = 1};
    static const Directory empty = {0};
    static const Entry directory = {.directory = &empty};
    return place_new(replay->directory, replay->name, replay->entry->directory ? &directory : replay->entry,
                     &nothing);
}

Place *replay_look_up(const Replay *replay, Place *directory, const char *name)
{
    /* The path is the one that the change had, even if its job has been forgotten since. */
    for (Place *step = replay->directory; step->parent; step = step->parent)
        if (step->parent == directory && g_str_equal(step->name, name))
            return place_ref(step);
    if (replay->kind == REPLAY_MODIFY)
        return place_obtain(directory, name, replay->entry, directory->subject);
    if (replay->kind != kind_for(replay->entry, false))
        return NULL;
    Place *departed = place_peek(directory, name);
    return departed && !place_is_current(departed) ? place_ref(departed) : ghost(replay);
}

Place *replay_make(const Replay *replay)
{
    Place *place =
        place_is_current(replay->directory) ? place_find(replay->directory, replay->name, NULL) : NULL;
    return place ? place : ghost(replay);
}

int replay_remove(const Replay *replay)
{
    Place *place = place_peek(replay->directory, replay->name);
    /* The name has come back. The kernel would take its inode for dead, and drop the watches on it. */
    if (place && place->entry->directory && place_is_current(place))
        return EBUSY;
    place_detach(place);
    return 0;
}
