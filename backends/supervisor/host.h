/* What detached processes need from the host in order to find each other again. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

/* A descriptor, or -1, that g_auto() closes. */
typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

/* Sockets named by an open directory and an entry in it, so that the path may have any length. Each returns
 * a descriptor, or -1 with errno set. Listening replaces the entry. */
int socket_listen_at(int directory, const char *name);
int socket_connect_at(int directory, const char *name);

/* Makes reads and writes fail after a few seconds, so that a frozen peer cannot freeze this process. */
void socket_limit_waits(int fd);

/* A text that changes at each boot. */
const char *host_boot_id(void);
