/* Drops root's rights between fork and exec. */
#include "jobfs/base/identity.h"

#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "jobfs/base/config.h"

// clang-format off
SHAPE(Identity, identity,
    FIELD(Identity, uid, NUMBER),
    FIELD(Identity, gid, NUMBER),
    FIELD(Identity, groups, TEXT));
// clang-format on

typedef struct {
    bool drop, mortal;
    uid_t uid;
    gid_t gid;
    size_t group_count;
    gid_t groups[];
} Rights;

static void enter_child(void *data)
{
    const Rights *rights = data;
    setsid();
    (void)signal(SIGPIPE, SIG_DFL);
    if (rights->drop && (setgroups(rights->group_count, rights->groups) != 0 || setgid(rights->gid) != 0 ||
                         setuid(rights->uid) != 0))
        _exit(EPERM);
    if (rights->mortal)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* A user can read the environment of a process that runs as them, so most of root's stays behind. */
static GStrv public_environment(void)
{
    static const char *const patterns[] = {
        "PATH=*", "LD_LIBRARY_PATH=*", "TZ=*", "LANG=*", "SLURM_CONF*", "LSF_*", "LSB_*", "*SAN_OPTIONS=*",
    };
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
            if (g_pattern_match_simple(patterns[i], *variable))
                g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}

GSubprocessLauncher *identity_launcher(const Identity *as, GSubprocessFlags flags, bool mortal)
{
    GSubprocessLauncher *launcher = g_subprocess_launcher_new(flags);
    g_auto(GStrv) groups = g_strsplit(as && as->groups ? as->groups : "", " ", -1);
    Rights *rights = g_malloc0(sizeof(Rights) + g_strv_length(groups) * sizeof(gid_t));
    rights->mortal = mortal;
    if (as && config.shared) {
        rights->drop = true;
        rights->uid = as->uid;
        rights->gid = as->gid;
        for (char **group = groups; *group; group++)
            if (g_ascii_isdigit(**group))
                rights->groups[rights->group_count++] = g_ascii_strtoull(*group, NULL, 10);
        g_auto(GStrv) environment = public_environment();
        g_subprocess_launcher_set_environ(launcher, environment);
    }
    g_subprocess_launcher_set_child_setup(launcher, enter_child, rights, g_free);
    return launcher;
}
