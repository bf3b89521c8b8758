/* What bhosts and brsvs print, and lists of hosts as users write them. */
#pragma once

#include "backends/protocol/messages.h"

/* The Nodes in the output of `bhosts -w`, or NULL if it is no whole table. The caller frees the list. */
GPtrArray *hosts_parse(const char *text);
/* Gives nodes the administrator's comment in the output of `bhosts -l` as their reason. */
void hosts_add_comments(GPtrArray *nodes, const char *text);
/* The Reservations in the output of `brsvs -w`, in UTC, or NULL if it is no whole table. The caller frees it.
 */
GPtrArray *reservations_parse(const char *text, gint64 now);

/* The names in a list such as `a,n[01-03]`, or NULL if it is malformed. The caller frees them. */
GStrv hosts_expand(const char *list);
