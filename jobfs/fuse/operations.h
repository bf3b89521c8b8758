/* Turns the kernel's requests into calls on the tree, and their answers into replies. A node ID is the
 * address of a Place, and a file handle that of a Handle. */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "jobfs/tree/call.h"

/* Its user data is a function to call when the mount answers. */
extern const struct fuse_lowlevel_ops operations;

/* For the files that make up the table. */
Place *place_of(fuse_ino_t node);
fuse_ino_t node_of(const Place *place);
struct fuse_entry_param entry_of(const Place *place);
/* Counts a lookup that the kernel has been told of, or takes some back. */
void node_remember(Place *place);
void node_forget(Place *place, guint64 lookups);

/* A call for the request. Pass it to the tree, and then to call_leave(). `file` may be NULL. */
Call *call_for(fuse_req_t request, fuse_ino_t node, const char *name, const struct fuse_file_info *file,
               void (*reply)(Call *call, int error));
void call_leave(Call *call);
void reply_status(Call *call, int error);
/* Whether the notifier sent it, and if so for what. */
const struct Replay *replay_for(fuse_req_t request);

static inline struct Handle *handle_of(const struct fuse_file_info *file)
{
    return file ? GSIZE_TO_POINTER(file->fh) : NULL;
}

/* files.c */
void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file);
void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
               struct fuse_file_info *file);
void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file);
void on_write(fuse_req_t request, fuse_ino_t node, const char *bytes, size_t size, off_t offset,
              struct fuse_file_info *file);
void on_flush(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file);
void on_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file);
void on_poll(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file,
             struct fuse_pollhandle *watcher);
void on_readdir(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file);
void on_readdirplus(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                    struct fuse_file_info *file);
