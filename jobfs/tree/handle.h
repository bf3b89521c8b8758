/* Open files. Each kind of file is a FileType, whose functions each see to it that their call is answered. */
#pragma once

#include <fcntl.h>

#include "jobfs/tree/call.h"

#define NOMINAL_SIZE 4096

typedef struct Handle Handle;

/* It is reference counted. A type that needs more starts its own struct with it. */
struct Handle {
    Place *place;
    User *user; /* who opened it. The rights are theirs, whoever uses it */
    const FileType *type;
    int flags;
    GBytes *snapshot;            /* what reads give, unless the type says otherwise */
    void (*wake)(void *watcher); /* for poll(2); runs once, when a read would no longer wait */
    void *watcher;
    bool closed;
    GList link;
};

/* All but `open` may be NULL. */
struct FileType {
    size_t size;
    /* Each lookup gives a new inode. The kernel holds an inode's lock while a write to it waits, and takes
     * its size from writes. */
    bool fleeting;
    void (*open)(Call *call);
    void (*read)(Call *call);
    bool (*is_ready)(Handle *handle); /* files that have this are streams, which have no end to seek to */
    void (*write)(Call *call);
    void (*truncate)(Handle *handle, size_t size);
    void (*flush)(Call *call); /* at each close of each copy of the descriptor */
    /* After the last. It is `abandoned` if the mount has gone first. */
    void (*close)(Handle *handle, bool abandoned);
    void (*clear)(Handle *handle);
};

/* An open file of the call's place. The reference that it returns is dropped by handle_close(). */
Handle *handle_new(const Call *call, Place *place, const FileType *type);
void *handle_ref(void *handle);
/* Accepts NULL. */
void handle_unref(void *handle);
void handle_close(Handle *handle, bool abandoned);
void handles_abandon_all(void);

void handle_read_snapshot(Call *call);
void handle_wake(Handle *handle);

static inline bool handle_writes(const Handle *handle)
{
    return (handle->flags & O_ACCMODE) != O_RDONLY;
}
