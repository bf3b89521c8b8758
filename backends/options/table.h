/* Every option of sbatch from Slurm 22.05 to 26.05, and those that jobfs adds. */
#pragma once

#include "backends/protocol/error.h"

typedef enum { ARGUMENT_NONE, ARGUMENT_REQUIRED, ARGUMENT_OPTIONAL } ArgumentKind;

typedef enum {
    OPTION_SLURM,    /* a backend that cannot honour it refuses the job */
    OPTION_PORTABLE, /* every backend honours it */
    OPTION_ADVISORY, /* it only places or bills a job, so a backend may skip it */
    OPTION_JOBFS,    /* sbatch does not know it */
} OptionClass;

typedef struct {
    const char *name;
    char letter; /* the short form, or 0 */
    ArgumentKind argument;
    const char *variable; /* that sbatch reads it from, or NULL */
    OptionClass class;
    bool (*check)(const char *value, GError **error); /* fails as values.h does; may be NULL */
    const char *replaces;                             /* names of the options that it cancels, with spaces */
    bool adds_up;                                     /* it may be given many times */
} OptionRow;

/* Ends with a row that has no name. */
extern const OptionRow option_table[];

/* The row with exactly this long name, or NULL. */
const OptionRow *option_row(const char *name);
