/* Runs one of a scheduler's programs to its end. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

typedef struct {
    char **arguments; /* the first is an absolute path */
    char **environment;
    const Spec *writer;                 /* gives the directory, umask, priority and limits; may be NULL */
    bool (*is_enough)(const char *out); /* ends the program early if it returns true; may be NULL */
    GBytes *input;                      /* its standard input; may be NULL */
    int seconds;                        /* how long it may take, or 0 for three minutes */

    GString *out, *err;
    bool succeeded;
    bool cut_short; /* it was killed, or ran for too long */
} Command;

/* The absolute path of a program, by the PATH in `environment`, then by this process's, then in `last`, which
 * may be NULL. Returns NULL if there is none. The caller frees it. */
char *command_find(const char *name, char **environment, const char *last);

/* Fails only if the program could not be started. Clear the command either way. */
bool command_run(Command *command, GError **error);
/* What the program said on standard error, as one line. The caller frees it. */
char *command_words(const Command *command);
void command_clear(Command *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Command, command_clear)
