/* A site can change what sbatch does in ways that the API would pass by. */
#pragma once

#include <stdbool.h>

/* Whether sbatch, as this environment finds it, is a wrapper or loads a cli_filter or SPANK plugin. The
 * answer may be a few seconds old. For one thread. */
bool hooks_present(char **environment);
