/* Reads the values of options and commands. Each function fails with EINVAL and a message that starts
 * `is not ...` and says what to write, for the caller to put the option in front of. */
#pragma once

#include "backends/protocol/error.h"

/* A time limit as sbatch reads it (`90` is minutes, `1:30`, `2-12`), or with a unit (`30s`, `5m`, `2h`,
 * `7d`). Gives exact seconds, or -1 for `unlimited` and `infinite`. A --time of 0 means no limit too. */
bool value_duration(const char *text, gint64 *seconds, GError **error);
/* `USR1`, `SIGUSR1` or `10`, in any letter case. */
bool value_signal(const char *text, gint64 *number, GError **error);
/* A size as sbatch reads it: megabytes, or with K, M, G or T. */
bool value_memory(const char *text, gint64 *bytes, GError **error);
/* A whole number from `least` to G_MAXINT32. */
bool value_count(const char *text, gint64 least, gint64 *count, GError **error);
/* A start time as sbatch reads it (`now+1hour`, `16:00`, `tomorrow`, `2027-01-02T16:00`), in the zone
 * that `tz` names or else the local one. */
bool value_begin(const char *text, const char *tz, gint64 now, gint64 *when, GError **error);

typedef struct {
    gint64 signal;
    gint64 seconds;   /* before the time limit */
    bool batch;       /* B: to the script, not to its steps */
    bool reservation; /* R: also before a reservation begins */
} Warning;

/* The value of --signal: `[R][B]:SIGNAL[@SECONDS]`. */
bool value_warning(const char *text, Warning *warning, GError **error);

/* Reads up to `most` digits at *cursor and moves past them. False if there are none. `most` is below 19. */
bool take_digits(const char **cursor, int most, gint64 *number);
/* Moves past `word`, in any letter case, if it stands at *cursor. */
bool take_word(const char **cursor, const char *word);
