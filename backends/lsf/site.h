/* Which LSF this host has, and how its commands are run. */
#pragma once

#include "backends/common/command.h"
#include "backends/common/serve.h"

/* Constant once site_open() has succeeded. */
typedef struct {
    bool all_users;
    bool ibm;           /* IBM's LSF, rather than a descendant of OpenLava such as volclava */
    gint64 memory_unit; /* the bytes that a bare number stands for in a descendant's limits */
    char *user;
} Site;
extern Site site;

/* The failure of a call that LSF may have carried out. Users see it as EHOSTDOWN. */
#define ANSWER_LOST ETIMEDOUT

/* The cluster's name, or NULL if this host is not configured for LSF. The caller frees it. */
char *site_probe(GError **error);
/* Finds out the edition and sends the WELCOME, which holds the error if that fails. */
bool site_open(const Hello *hello);

/* Runs the LSF command that `words` begins with, for at most `seconds`, in UTC and the C locale unless
 * `command` has an environment. Fails if it cannot start or is cut short. Clear `command` either way. */
bool site_run(Command *command, char *const *words, int seconds, GError **error);
/* Runs one with `ids` after `words`, in as few calls as fit. `take` gets each outcome and may end it. */
bool site_run_for(char *const *words, char *const *ids, int seconds,
                  bool (*take)(const Command *command, void *data, GError **error), void *data,
                  GError **error);
/* Runs one that changes something, and fails in LSF's words if it does not succeed. */
bool site_do(char *const *words, GError **error);

/* Fails with the code that LSF's words stand for. */
bool site_fail(const char *words, GError **error);
/* The same, for what a command said. */
bool site_fail_as(const Command *command, GError **error);
/* Answers a request that changes something: the outcome is unknown for ANSWER_LOST. */
void site_answer(Ticket ticket, const char *id, char **words, const GError *error);

/* The uid of an account, or -1. Its home goes to *home, if that is given, for the caller to free. */
gint64 site_account(const char *user, char **home);
