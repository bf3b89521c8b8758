/* Reads lsf.conf, runs LSF's commands with a deadline, and sorts their complaints into kinds. */
#include "backends/lsf/site.h"

#include <glob.h>
#include <pwd.h>
#include <string.h>

#define IDS_PER_CALL 2000
#define CHANGE_SECONDS 60

Site site;
static char *conf_directory, *conf, *bin_directory;

/* The value of a parameter, from the environment or else lsf.conf. The caller frees it. */
static char *parameter(const char *name)
{
    if (g_getenv(name))
        return g_strdup(g_getenv(name));
    g_autofree char *pattern = g_strdup_printf("^\\h*%s\\h*=\\h*\"?([^\"\\s#]+)", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, conf, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool configure(GError **error)
{
    conf_directory = g_strdup(g_getenv("LSF_ENVDIR") ?: "/etc");
    g_autofree char *path = g_build_filename(conf_directory, "lsf.conf", NULL);
    if (!g_file_get_contents(path, &conf, NULL, NULL) || !*conf)
        return fail(error, ENODEV, "%s is missing or empty; source LSF's profile.lsf, which sets LSF_ENVDIR",
                    path);
    bin_directory = parameter("LSF_BINDIR");
    g_autofree char *bsub = command_find("bsub", NULL, bin_directory);
    return bsub || fail(error, ENODEV, "LSF's bsub is not on the PATH; source LSF's profile.lsf");
}

static char *cluster_name(void)
{
    g_autofree char *directory = parameter("LSF_CONFDIR");
    g_autofree char *pattern = g_build_filename(directory ?: conf_directory, "lsf.cluster.*", NULL);
    glob_t found;
    char *name =
        g_strdup(glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathv[0] + strlen(pattern) - 1 : "lsf");
    globfree(&found);
    return name;
}

char *site_probe(GError **error)
{
    return configure(error) ? cluster_name() : NULL;
}

/* Such as `IBM Spectrum LSF Standard 10.1.0.15`. Editions print it on either stream. */
static char *read_version(GError **error)
{
    g_auto(Command) command = {0};
    if (!site_run(&command, (char *[]){"bjobs", "-V", NULL}, 10, error))
        return NULL;
    const char *said = command.out->len ? command.out->str : command.err->str;
    if (!command.succeeded && !strstr(said, "Copyright") && !site_fail_as(&command, error))
        return NULL;
    return g_strndup(said, strcspn(said, ",\n"));
}

static gint64 read_memory_unit(void)
{
    static const char letters[] = "KMGTPE";
    g_autofree char *unit = parameter("LSF_UNIT_FOR_LIMITS");
    const char *letter = strchr(letters, unit && *unit ? g_ascii_toupper(*unit) : 'M') ?: letters + 1;
    return (gint64)1 << 10 * (letter - letters + 1);
}

/* Where lsb.params cannot be read, users' jobs are kept from each other to be safe. */
static bool may_hide_jobs(void)
{
    g_autofree char *directory = parameter("LSB_CONFDIR");
    g_autofree char *cluster = cluster_name();
    g_autofree char *path =
        g_build_filename(directory ?: conf_directory, cluster, "configdir", "lsb.params", NULL);
    g_autofree char *text = NULL;
    return !g_file_get_contents(path, &text, NULL, NULL) ||
           g_regex_match_simple("^\\h*(SECURE_JOB_INFO_LEVEL\\h*=\\h*[1-9]|#\\h*INCLUDE\\b)", text,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

bool site_open(const Hello *hello)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Welcome) welcome = welcome_new();
    welcome->version = configure(&error) ? read_version(&error) : NULL;
    if (!welcome->version) {
        welcome->error = g_strdup(error ? error->message : "bjobs -V gave no version");
        serve_send(MESSAGE_WELCOME, welcome);
        return false;
    }
    site = (Site){hello->all_users, strstr(welcome->version, "LSF") != NULL, read_memory_unit(),
                  g_strdup(g_get_user_name())};
    welcome->polled = true;
    welcome->verbs = (1 << VERB_BLOCK_CHECK) - 1 + (1 << VERB_NODE_DRAIN) + (1 << VERB_NODE_RESUME);
    if (site.ibm)
        welcome->verbs |= 1 << VERB_BLOCK_CHECK | 1 << VERB_BLOCK_RESERVE | 1 << VERB_BLOCK_UNRESERVE;
    welcome->features = g_strdupv(
        (char *[]){"arrays", "dependencies", "nodes", "accounting", site.ibm ? "blocks" : NULL, NULL});
    welcome->private_jobs = site.ibm && may_hide_jobs();
    serve_send(MESSAGE_WELCOME, welcome);
    return true;
}

static GStrv direct(GStrv environment)
{
    static const char *const places[] = {"LSF_SERVERDIR", "LSF_LIBDIR", "LSF_BINDIR"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (g_getenv(places[i]))
            environment = g_environ_setenv(environment, places[i], g_getenv(places[i]), false);
    environment = g_environ_setenv(environment, "LSF_ENVDIR", conf_directory, true);
    /* Otherwise a command waits for ever for an LSF that is down. */
    return g_environ_setenv(environment, "LSB_NTRIES", "1", true);
}

bool site_run(Command *command, char *const *words, int seconds, GError **error)
{
    char **given = command->environment;
    g_auto(GStrv) environment = direct(given ? g_strdupv(given) : g_get_environ());
    if (!given)
        environment =
            g_environ_setenv(g_environ_setenv(environment, "TZ", "UTC0", true), "LC_ALL", "C", true);
    g_auto(GStrv) arguments = g_strdupv((char **)words);
    char *program =
        command_find(words[0], command->writer ? command->writer->environment : NULL, bin_directory);
    if (!program)
        return fail(error, ENOTSUP, "LSF's %s is not on the PATH", words[0]);
    g_free(arguments[0]);
    arguments[0] = program;
    command->arguments = arguments;
    command->environment = environment;
    command->seconds = seconds;
    bool ran = command_run(command, error);
    command->arguments = command->environment = NULL;
    return ran && (!command->cut_short ||
                   fail(error, ANSWER_LOST, "LSF's %s was killed, or gave no answer in %d seconds", words[0],
                        seconds));
}

bool site_run_for(char *const *words, char *const *ids, int seconds,
                  bool (*take)(const Command *command, void *data, GError **error), void *data,
                  GError **error)
{
    while (*ids) {
        g_autoptr(GPtrArray) line = g_ptr_array_new();
        for (char *const *word = words; *word; word++)
            g_ptr_array_add(line, *word);
        while (*ids && line->len < IDS_PER_CALL)
            g_ptr_array_add(line, *ids++);
        g_ptr_array_add(line, NULL);
        g_auto(Command) command = {0};
        if (!site_run(&command, (char **)line->pdata, seconds, error) || !take(&command, data, error))
            return false;
    }
    return true;
}

bool site_do(char *const *words, GError **error)
{
    g_auto(Command) command = {0};
    return site_run(&command, words, CHANGE_SECONDS, error) &&
           (command.succeeded || site_fail_as(&command, error));
}

bool site_fail(const char *words, GError **error)
{
    static const struct {
        const char *pattern;
        int code;
    } kinds[] = {
        {"time ?out|timed out|end of file|connection reset|broken pipe|xdr|protocol error|socket operation",
         ANSWER_LOST},
        {"connection refused|is down|not responding|cannot connect|cannot locate master|try later",
         EHOSTDOWN},
        {"permission denied", EPERM},
        {"already finished|no matching job|is not found", ESRCH},
        {"not started yet|already started|cannot be changed now|in progress", EBUSY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_regex_match_simple(kinds[i].pattern, words, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return fail(error, kinds[i].code, "%s", words);
    return fail(error, EINVAL, "%s", *words ? words : "LSF's command failed without a word");
}

bool site_fail_as(const Command *command, GError **error)
{
    g_autofree char *words = command_words(command);
    return site_fail(words, error);
}

void site_answer(Ticket ticket, const char *id, char **words, const GError *error)
{
    g_autoptr(Result) result = result_new();
    result->id = g_strdup(id);
    result->words = g_strdupv(words);
    if (error) {
        bool lost = error_number(error) == ANSWER_LOST;
        result->outcome = lost ? OUTCOME_UNKNOWN : OUTCOME_REFUSED;
        result->code = lost ? EHOSTDOWN : error_number(error);
        result->message = g_strdup(error->message);
    }
    serve_result(ticket, result);
}

typedef struct {
    gint64 uid;
    char *home;
} Account;

/* A listing has many jobs of each user, and the directory service may be slow. */
gint64 site_account(const char *user, char **home)
{
    static GMutex lock;
    static GHashTable *accounts;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    accounts = accounts ?: g_hash_table_new(g_str_hash, g_str_equal);
    Account *account = user ? g_hash_table_lookup(accounts, user) : NULL;
    char buffer[16384];
    struct passwd entry, *found = NULL;
    if (user && !account && getpwnam_r(user, &entry, buffer, sizeof buffer, &found) == 0 && found) {
        account = g_memdup2(&(Account){found->pw_uid, g_strdup(found->pw_dir)}, sizeof *account);
        g_hash_table_insert(accounts, g_strdup(user), account);
    }
    if (account && home)
        *home = g_strdup(account->home);
    return account ? account->uid : -1;
}
