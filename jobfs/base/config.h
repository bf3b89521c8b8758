/* The mount's options. They are set before the loop starts and never change. */
#pragma once

#include "backends/protocol/error.h"

typedef struct {
    char *mountpoint; /* absolute */
    char *backend;
    char *state;
    char *images;
    char *log;
    bool all_users; /* scope=all */
    bool shared;    /* allow_other */
    bool notify;
    bool foreground;
    gint64 poll;         /* microseconds */
    gint64 keep;         /* seconds, or -1 for ever */
    gint64 boot_timeout; /* seconds, or -1 for none */
    gint64 quota;        /* bytes of scripts and environments that a user may keep, or 0 for any */
    GStrv settings;      /* for the backend, as KEY=VALUE */
    GString *kernel;     /* for the kernel, each after a comma */
} Config;

extern Config config;

bool config_is_in_mount(const char *path);

/* Reads the command line and fills in the defaults, choosing the backend too. Exits after --help or
 * --version. */
bool config_load(char **arguments, GError **error);
