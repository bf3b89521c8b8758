/* Finds the cluster, and tells the daemon what it offers. */
#include "backends/slurm/site.h"

#include <unistd.h>

#include "backends/common/command.h"
#include "backends/slurm/request.h"

#define RELEARN_AFTER (5 * G_TIME_SPAN_MINUTE)

void slurm_destroy_federation_rec(void *federation);

Site site;

static GMutex lock; /* guards the next two */
static ControllerSettings controller = {.show_flags = SHOW_ALL | SHOW_LOCAL};
static gint64 learned;

static const char *const usual_confs[] = {
    SLURM_PREFIX "/etc/slurm.conf",
    "/etc/slurm/slurm.conf",
    "/run/slurm/conf/slurm.conf",
    NULL,
};

bool site_configure(GError **error)
{
    /* Left to itself, libslurm waits a minute for a missing file, or searches DNS and then exits. */
    const char *conf = g_getenv("SLURM_CONF");
    for (const char *const *path = usual_confs; !conf && *path; path++)
        if (access(*path, F_OK) == 0)
            conf = *path;
    if (conf && access(conf, R_OK) != 0)
        return fail_errno(error, "cannot read Slurm's configuration, %s", conf);
    if (!conf && !g_getenv("SLURM_CONF_SERVER"))
        return fail(error, ENOENT, "this host has no slurm.conf; set SLURM_CONF or SLURM_CONF_SERVER");
    site.conf = g_strdup(conf);
    /* Otherwise it cuts a long list of array indices short. */
    g_setenv("SLURM_BITSTR_LEN", "0", TRUE);
    slurm_init(site.conf);
    return true;
}

/* Gives the place of a setting's value among `choices`, of which the first is the default. */
static bool choose(const char *key, const char *choices, int *choice, GError **error)
{
    const char *value = serve_setting(site.hello, key);
    g_auto(GStrv) words = g_strsplit(choices, ", ", -1);
    for (*choice = 0; words[*choice]; ++*choice)
        if (!value || g_ascii_strcasecmp(value, words[*choice]) == 0)
            return true;
    return fail(error, EINVAL, "%s=%s is not one of %s", key, value, choices);
}

static void welcome(const char *version, uint16_t private_data)
{
    g_autofree char *library = release_name();
    g_autofree char *features =
        g_strconcat("arrays dependencies heterogeneous steps launch blocks nodes",
                    site.accounting ? " accounting" : "", site.push ? " push" : "", NULL);
    g_autofree char *facts = g_strdup_printf("cluster %s\nlibslurm %s", slurm_conf.cluster_name, library);
    g_autoptr(Welcome) message = welcome_new();
    message->version = g_strconcat("slurm ", version ?: library, NULL);
    message->polled = true;
    message->verbs = (1 << VERB_COUNT) - 1;
    message->features = g_strsplit(features, " ", -1);
    message->facts = g_strsplit(facts, "\n", -1);
    message->private_jobs = private_data & PRIVATE_DATA_JOBS;
    message->private_nodes = private_data & PRIVATE_DATA_NODES;
    message->private_blocks = private_data & PRIVATE_DATA_RESERVATIONS;
    serve_send(MESSAGE_WELCOME, message);
}

bool site_open(const Hello *hello)
{
    g_autoptr(GError) error = NULL;
    int submit = 0, push_off = 0;
    site.hello = shape_ref(hello);
    if (!choose("submit", "auto, api, sbatch", &submit, &error) ||
        !choose("push", "auto, off", &push_off, &error) || !site_configure(&error)) {
        g_autoptr(Welcome) refusal = welcome_new();
        refusal->error = g_strdup(error->message);
        serve_send(MESSAGE_WELCOME, refusal);
        return false;
    }
    site.user = g_strdup(g_get_user_name());
    site.submit = submit;
    site.push = !push_off && release_can_push();
    site.accounting = g_strcmp0(slurm_conf.accounting_storage_type, "accounting_storage/slurmdbd") == 0;
    welcome(NULL, UINT16_MAX);
    return true;
}

static bool is_federated(bool *federated, GError **error)
{
    void *federation = NULL;
    if (site.accounting && !request_check(slurm_load_federation(&federation), error))
        return false;
    *federated = federation && ((slurmdb_federation_rec_t *)federation)->cluster_list;
    slurm_destroy_federation_rec(federation);
    return true;
}

bool site_learn(GError **error)
{
    gint64 now = g_get_monotonic_time();
    g_mutex_lock(&lock);
    bool fresh = learned && now - learned < RELEARN_AFTER;
    g_mutex_unlock(&lock);
    if (fresh)
        return true;

    bool federated = false;
    slurm_conf_t *conf = NULL;
    if (!is_federated(&federated, error) || !request_check(slurm_load_ctl_conf(0, &conf), error))
        return false;
    g_mutex_lock(&lock);
    learned = now;
    controller = (ControllerSettings){
        .min_job_age = conf->min_job_age ? conf->min_job_age * G_TIME_SPAN_SECOND : G_MAXINT64,
        .show_flags = SHOW_ALL | (federated ? SHOW_FEDERATION : SHOW_LOCAL),
        .filters_submissions = conf->cli_filter_plugins != NULL,
    };
    g_mutex_unlock(&lock);
    welcome(conf->version, conf->private_data);
    release_free_conf(conf);
    return true;
}

ControllerSettings site_controller(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return controller;
}

char *site_program(const char *name, char **environment, GError **error)
{
    char *program = command_find(name, environment, SLURM_PREFIX "/bin");
    if (!program)
        fail(error, EINVAL, "Slurm's %s is not on the PATH", name);
    return program;
}

GStrv site_direct(GStrv environment)
{
    if (site.conf)
        return g_environ_setenv(environment, "SLURM_CONF", site.conf, TRUE);
    return g_environ_setenv(g_environ_unsetenv(environment, "SLURM_CONF"), "SLURM_CONF_SERVER",
                            g_getenv("SLURM_CONF_SERVER"), TRUE);
}
