/* The tree is data: each kind of directory is a table of entries, and a Place is an entry that the kernel
 * has looked up. */
#pragma once

#include <sys/types.h>

#include "jobfs/model/user.h"

typedef struct Call Call;
typedef struct Directory Directory;
typedef struct FileType FileType;
typedef struct Place Place;

/* Brings up to date what the call is about to look at. */
typedef void (*Prepare)(Call *call, Done done, void *data);

typedef struct {
    const char *name;
    /* It is one of these three. A link's target is NULL if it leads nowhere any more. */
    const FileType *file;
    const Directory *directory;
    char *(*target)(const Place *place, const User *viewer);

    void (*render)(GString *out, const Place *place, const User *viewer); /* a value */
    Prepare prepare;                        /* before it is opened, listed or followed */
    bool (*exists)(const Subject *subject); /* NULL for always */
    Aspect aspect;                          /* the change that gives it a new mtime and an event */
    unsigned detail;                        /* a directory's Listing, or as its file type says */
    bool owner_only;
    bool lengthy; /* it may be longer than a page */
} Entry;

static inline bool entry_exists(const Entry *entry, const Subject *subject)
{
    return !entry->exists || entry->exists(subject);
}

typedef void (*EachName)(const char *name, void *data);

/* A directory has fixed entries, or members that come and go. */
struct Directory {
    const Entry *entries; /* at most 64, and then one without a name */
    bool lists_first_only;

    const Entry *member;
    /* The subject behind a name, or NULL. Whether the viewer may know of it is checked elsewhere. */
    Subject *(*find)(const Place *directory, const char *name, const User *viewer);
    void (*list)(const Place *directory, const User *viewer, EachName each, void *data);
    /* Looks further for the call's name, which was not found. An error says why there is no telling. */
    Prepare seek;
    /* The subject that a file which the viewer creates here belongs to. NULL refuses new files. */
    Subject *(*home)(const Place *directory, const User *viewer);
    /* mkdir or symlink, and rmdir or unlink. NULL refuses. */
    void (*make)(Call *call, Done done, void *data);
    void (*remove)(Call *call, Done done, void *data);
};

struct Place {
    Place *parent; /* NULL at the top */
    const Entry *entry;
    Subject *subject;
    guint64 serial;  /* st_ino, which follows from the path */
    guint64 present; /* which of a directory's fixed entries existed at the last change, as bits */
    guint64 lookups; /* the kernel's count; together they hold one reference */
    size_t size;     /* of what was last opened, while it has handles */
    unsigned references, handles;
    bool seen;     /* a user has looked it up, so it may be watched */
    bool attached; /* a lookup of its path finds it */
    const char *name;
};

#define EACH_ENTRY(entry, directory) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (const Entry *entry = (directory)->entries; entry && entry->name; entry++)
