/* What this process was told in HELLO, and what it knows of the cluster's configuration. */
#pragma once

#include "backends/common/serve.h"
#include "backends/slurm/release.h"

typedef enum { SUBMIT_AUTO, SUBMIT_API, SUBMIT_SBATCH } SubmitMode;

/* Constant once site_open() has succeeded. */
typedef struct {
    Hello *hello;
    char *conf; /* the path of slurm.conf, or NULL if it is fetched from the controller */
    char *user;
    SubmitMode submit;
    bool push, accounting;
} Site;
extern Site site;

/* The controller's own settings, which count for more than this host's slurm.conf. */
typedef struct {
    gint64 min_job_age; /* microseconds for which it certainly keeps an ended job */
    uint16_t show_flags;
    bool filters_submissions;
} ControllerSettings;

/* Finds slurm.conf and sets up libslurm, which exits if the file is malformed. */
bool site_configure(GError **error);
/* Does that, reads the settings and sends the first WELCOME, which holds the error if it fails. */
bool site_open(const Hello *hello);

/* Asks the controller for its settings unless they are fresh, and sends a WELCOME if they tell more. */
bool site_learn(GError **error);
ControllerSettings site_controller(void);

/* The absolute path of one of Slurm's programs, by the PATH in `environment` and then by this process's.
 * The caller frees it. */
char *site_program(const char *name, char **environment, GError **error);
/* Makes an environment lead Slurm's programs to this cluster. Takes it over and returns it. */
GStrv site_direct(GStrv environment);
