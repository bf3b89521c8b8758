/* A job's options: sbatch's, and those that jobfs adds. A list is a shape_list() of Option in which each
 * name stands once for each component, but for those that add up, such as --env. NULL is an empty list. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

/* Fills in spec->options and spec->arguments from the script as it was written (so that line numbers are
 * the user's), spec->environment, and then `command`: the options of `retry`, or NULL. Fails with EINVAL
 * and the place, such as `line 3: --time=soon is not a time; use MINUTES or HH:MM:SS`. An option that the
 * table lacks is kept, for the backend to judge. */
bool options_gather(Spec *spec, GBytes *written, const char *command, GError **error);

/* The options of a command such as `set`, from text in shell quoting. The caller frees the list. */
GPtrArray *options_parse(const char *text, GError **error);

/* The first component's option with this long name, or NULL. */
const Option *options_find(const GPtrArray *options, const char *name);
/* Its value, or NULL. */
const char *options_value(const GPtrArray *options, const char *name);
/* Replaces or adds an option, as SOURCE_DAEMON. */
void options_set(GPtrArray *options, const char *name, const char *value);
void options_remove(GPtrArray *options, const char *name);

/* Checks the options against the long names in `supported`, a NULL-terminated list. One that is not there
 * fails with ENOTSUP and its place, such as `line 3: the local backend cannot honour --gres=gpu`, unless it
 * only places or bills a job: for each of those a sentence is added to `skipped`, which must free with
 * g_free. If `skipped` is NULL they fail too, as suits `set`. A heterogeneous job always fails. */
bool options_judge(const GPtrArray *options, const char *backend, const char *const *supported,
                   GPtrArray *skipped, GError **error);

/* `--name=value`, or `--name` for a flag: one word for sbatch, srun or a message. The caller frees it. */
char *option_word(const Option *option);

/* Puts the option's place and word in front of a message from values.h, and returns false. */
bool option_blame(const Option *option, GError **error);
/* Puts only its place in front of a message, such as `line 3: `, and returns false. */
bool option_place_error(const Option *option, GError **error);
