/* The table of places, and their attributes. */
#include "jobfs/tree/place.h"

#include <string.h>
#include <unistd.h>

#include "jobfs/base/alarm.h"
#include "jobfs/tree/access.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/tables.h"

/* Each change is announced to the kernel, so these only bound the harm of a race with that. */
#define NAME_LIFETIME 3600.0
#define STAT_LIFETIME 60.0

static GHashTable *attached, *detached;

static guint hash(const void *place)
{
    return (guint)(((const Place *)place)->serial >> 16);
}

static gboolean equal(const void *a, const void *b)
{
    const Place *left = a, *right = b;
    return left->parent == right->parent && g_str_equal(left->name, right->name);
}

guint64 place_serial(const Place *directory, const char *name)
{
    guint64 serial = directory ? directory->serial : G_GUINT64_CONSTANT(0xcbf29ce484222325); /* FNV-1a */
    do
        serial = (serial ^ (guchar)*name) * G_GUINT64_CONSTANT(0x100000001b3);
    while (*name++);
    return serial;
}

Place *place_new(Place *directory, const char *name, const Entry *entry, Subject *subject)
{
    size_t size = strlen(name) + 1;
    Place *place = g_malloc(sizeof(Place) + size);
    *place = (Place){
        .parent = directory ? place_ref(directory) : NULL,
        .entry = entry,
        .subject = subject_ref(subject),
        .serial = place_serial(directory, name),
        .references = 1,
        .name = memcpy(place + 1, name, size),
    };
    g_hash_table_add(detached, place);
    return place;
}

/* Changes are followed only from now on, which spares the replays for jobs that nobody looks at. */
static Place *see(Place *place)
{
    if (!place->seen && place->entry->directory) {
        place->present = place_presence(place);
        place->subject->views = g_slist_prepend(place->subject->views, place);
    }
    place->seen = true;
    return place;
}

Place *place_root(void)
{
    static Place *root;
    if (!root) {
        attached = g_hash_table_new(hash, equal);
        detached = g_hash_table_new(NULL, NULL);
        root = see(place_new(NULL, "", &top_entry, top));
    }
    return root;
}

Place *place_ref(Place *place)
{
    place->references++;
    return place;
}

void place_unref(Place *place)
{
    while (place && --place->references == 0) {
        g_autofree Place *unused = place;
        g_hash_table_remove(place->attached ? attached : detached, place);
        if (place->entry->directory)
            place->subject->views = g_slist_remove(place->subject->views, place);
        subject_unref(place->subject);
        place = place->parent;
    }
}

Place *place_peek(const Place *directory, const char *name)
{
    return g_hash_table_lookup(
        attached,
        &(Place){.parent = (Place *)directory, .name = name, .serial = place_serial(directory, name)});
}

void place_detach(Place *place)
{
    if (!place || !place->attached)
        return;
    g_hash_table_remove(attached, place);
    g_hash_table_add(detached, place);
    place->attached = false;
}

static bool is_fleeting(const Entry *entry)
{
    return entry->file && entry->file->fleeting;
}

Place *place_obtain(Place *directory, const char *name, const Entry *entry, Subject *subject)
{
    Place *place = place_peek(directory, name);
    if (place && place->subject == subject)
        return place_ref(place);
    place_detach(place);
    place = place_new(directory, name, entry, subject);
    if (!is_fleeting(entry)) {
        g_hash_table_remove(detached, place);
        g_hash_table_add(attached, place);
        place->attached = true;
    }
    return place;
}

const Entry *place_entry(const Place *directory, const char *name)
{
    EACH_ENTRY(entry, directory->entry->directory)
    if (*entry->name == *name && g_str_equal(entry->name, name))
        return entry;
    return directory->entry->directory->member;
}

static Subject *resolve(const Place *directory, const char *name, const Entry *entry, const User *viewer)
{
    if (entry == directory->entry->directory->member)
        return directory->entry->directory->find(directory, name, viewer);
    return entry_exists(entry, directory->subject) ? directory->subject : NULL;
}

Place *place_find(Place *directory, const char *name, const User *viewer)
{
    const Entry *entry = place_entry(directory, name);
    Subject *subject = entry ? resolve(directory, name, entry, viewer) : NULL;
    if (!subject || (viewer && !access_is_visible(subject, viewer)))
        return NULL;
    Place *place = place_obtain(directory, name, entry, subject);
    return viewer ? see(place) : place;
}

bool place_is_current(const Place *place)
{
    if (place->subject->gone)
        return false;
    if (!place->parent)
        return true;
    return place_is_current(place->parent) &&
           (is_fleeting(place->entry) ||
            resolve(place->parent, place->name, place->entry, NULL) == place->subject);
}

guint64 place_presence(const Place *directory)
{
    guint64 present = 0, bit = 1;
    EACH_ENTRY(entry, directory->entry->directory)
    {
        present |= entry_exists(entry, directory->subject) ? bit : 0;
        bit <<= 1;
    }
    return present;
}

mode_t entry_type(const Entry *entry)
{
    return entry->directory ? S_IFDIR : entry->file ? S_IFREG : S_IFLNK;
}

static mode_t permissions(const Entry *entry)
{
    const Directory *directory = entry->directory;
    if (entry->target)
        return 0777;
    bool writable = directory ? directory->make || directory->remove : entry->file->write != NULL;
    return ((directory ? 0555 : 0444) | (writable ? 0222 : 0)) & (entry->owner_only ? 0700 : 0777);
}

void place_stat(const Place *place, struct stat *status)
{
    static uid_t own_uid = -1, own_gid;
    if (own_uid == (uid_t)-1) {
        own_uid = geteuid();
        own_gid = getegid();
    }
    const User *owner = place->subject->owner;
    gint64 changed = place->subject->changed[place->entry->aspect];
    struct timespec time = {changed / SECONDS, changed % SECONDS * 1000};
    *status = (struct stat){
        .st_ino = place->serial,
        .st_mode = entry_type(place->entry) | permissions(place->entry),
        .st_nlink = 1,
        .st_uid = owner ? owner->uid : own_uid,
        .st_gid = owner && owner->identity ? owner->identity->gid : own_gid,
        /* As in sysfs. With a size of 0, programs that splice would take a wait file as empty at once. */
        .st_size = place->entry->target ? 0 : NOMINAL_SIZE,
        .st_blocks = place->entry->target ? 0 : NOMINAL_SIZE / 512,
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}

double place_name_lifetime(const Place *place)
{
    /* The kernel's cache serves all users alike, and would hide a first look at a directory. */
    bool unseen = place->entry->directory && !place->seen;
    return place->attached && !unseen && access_is_public(place->subject) ? NAME_LIFETIME : 0;
}

double place_stat_lifetime(const Place *place)
{
    bool cached = !place->entry->lengthy && (!place->parent || place_name_lifetime(place) > 0);
    return cached ? STAT_LIFETIME : 0;
}

void place_write_path(GString *out, const Place *place)
{
    if (!place->parent)
        return;
    place_write_path(out, place->parent);
    g_string_append(g_string_append(out, place->name), place->entry->directory ? "/" : "");
}

char *place_link(const Place *from, const char *folder, const char *name)
{
    GString *target = g_string_new(NULL);
    for (const Place *above = from->parent; above->parent; above = above->parent)
        g_string_append(target, "../");
    return g_string_free(g_string_append(g_string_append_c(g_string_append(target, folder), '/'), name),
                         false);
}
