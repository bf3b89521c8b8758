/* The notifier's ways into the mount. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *path;
    dev_t device;
} Mount;

/* False once the path leads elsewhere, such as to the real directory underneath. */
bool mount_is_there(const Mount *mount);
/* A descriptor for the top, or -1. While it is open, unmounting fails with EBUSY. */
int mount_open(const Mount *mount);
/* The same on a second mount of the filesystem that is attached nowhere, and so hinders no unmount. It keeps
 * the filesystem alive until it is closed. It is -1 where the system allows the user no namespace. */
int mount_open_twin(const Mount *mount);
