/* Translates options. A flag on bsub's command line takes the place of the same one in a #BSUB line. */
#include "backends/lsf/flags.h"

#include <signal.h>
#include <string.h>
#include <time.h>

#include "backends/lsf/delay.h"
#include "backends/lsf/depend.h"
#include "backends/lsf/mark.h"
#include "backends/lsf/site.h"
#include "backends/options/options.h"
#include "backends/options/spec.h"
#include "backends/options/values.h"

#define MEBIBYTE ((gint64)1 << 20)
#define LEAD_SECONDS 15
#define UP(amount, unit) (((amount) + (unit)-1) / (unit))

void flags_add(GPtrArray *words, const char *flag, const char *format, ...)
{
    g_ptr_array_add(words, g_strdup(flag));
    if (!format)
        return;
    va_list values;
    va_start(values, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, values));
    va_end(values);
}

gint64 flags_minutes(const GPtrArray *options)
{
    gint64 seconds = 0;
    value_duration(options_value(options, "time") ?: "0", &seconds, NULL);
    return UP(MAX(seconds, 0), 60);
}

/* Such text would forge lines in listings, and volclava writes it into an event log that it then cannot read.
 */
bool flags_check_text(const char *what, const char *text, GError **error)
{
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            return fail(error, EINVAL, "LSF cannot take a line break or other control character in %s", what);
    return true;
}

static bool check_words(const GPtrArray *words, GError **error)
{
    for (guint i = 1; i < words->len; i++)
        if (!flags_check_text(words->pdata[i - 1], words->pdata[i], error))
            return false;
    return true;
}

static void add_plain(const GPtrArray *options, GPtrArray *words)
{
    static const char *const twins[][2] = {{"partition", "-q"}, {"account", "-P"},     {"comment", "-Jd"},
                                           {"mail-user", "-u"}, {"reservation", "-U"}, {"block", "-U"}};
    for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
        if (options_value(options, twins[i][0]))
            flags_add(words, twins[i][1], "%s", options_value(options, twins[i][0]));
    if (flags_minutes(options))
        flags_add(words, "-W", "%" G_GINT64_FORMAT, flags_minutes(options));
}

/* The user wrote the time in the zone `tz`, and the command reads it in `command_tz`. LSF counts in minutes,
 * so it is rounded up. */
static bool add_begin(const GPtrArray *options, const char *tz, const char *command_tz, GPtrArray *words,
                      GError **error)
{
    const Option *begin = options_find(options, "begin");
    bool must_replace = !site.ibm && g_str_equal(words->pdata[0], "bmod"); /* its -bn does not work */
    gint64 now = time(NULL), when = now;
    if (begin && !value_begin(begin->value ?: "", tz, now, &when, error))
        return option_blame(begin, error);
    if (!site.ibm && options_value(options, "dependency"))
        when = MAX(when, now + DELAY_SECONDS);
    if (when <= now && !(begin && must_replace))
        return true;
    /* LSF takes a time that has passed by the time that it reads it for one in the next year. */
    when = MAX(when, now + LEAD_SECONDS);
    bool far = when - now > 360 * G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND;
    if (far && !site.ibm) {
        fail(error, ENOTSUP, "is further ahead than this edition of LSF can count");
        return option_blame(begin, error);
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(command_tz) ?: g_time_zone_new_utc();
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(UP(when, 60) * 60);
    g_autoptr(GDateTime) local = utc ? g_date_time_to_timezone(utc, zone) : NULL;
    g_autofree char *text =
        local ? g_date_time_format(local, far ? "%Y:%-m:%-d:%-H:%-M" : "%-m:%-d:%-H:%-M") : NULL;
    flags_add(words, "-b", "%s", text ?: "never");
    return true;
}

/* --mem as LSF reads it, or NULL. The caller frees it. */
static char *memory_text(const GPtrArray *options)
{
    gint64 bytes = 0;
    if (!value_memory(options_value(options, "mem") ?: "0", &bytes, NULL) || bytes <= 0)
        return NULL;
    return g_strdup_printf("%" G_GINT64_FORMAT "%s", UP(bytes, site.ibm ? MEBIBYTE : site.memory_unit),
                           site.ibm ? "MB" : "");
}

static gint64 count_of(const GPtrArray *options, const char *name)
{
    return g_ascii_strtoll(options_value(options, name) ?: "0", NULL, 10);
}

/* LSF has only slots, so each task takes --cpus-per-task of them, on one host. */
static void add_slots(const GPtrArray *options, GPtrArray *words, GPtrArray *needs)
{
    gint64 nodes = count_of(options, "nodes"), given = count_of(options, "ntasks");
    gint64 cpus = count_of(options, "cpus-per-task"), tasks = MAX(MAX(given, nodes), 1);
    if (nodes || given || cpus)
        flags_add(words, "-n", "%" G_GINT64_FORMAT, tasks * MAX(cpus, 1));
    if (tasks * MAX(cpus, 1) > 1 && (nodes == 1 || tasks == 1))
        g_ptr_array_add(needs, g_strdup("span[hosts=1]"));
    else if (nodes > 1)
        g_ptr_array_add(needs,
                        g_strdup_printf("span[ptile=%" G_GINT64_FORMAT "]", UP(tasks, nodes) * MAX(cpus, 1)));
    else if (cpus > 1)
        g_ptr_array_add(needs,
                        g_strdup_printf("span[%s=%" G_GINT64_FORMAT "]", site.ibm ? "block" : "ptile", cpus));
}

static void add_resources(const GPtrArray *options, const Directives *directives, GPtrArray *words)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *memory = memory_text(options);
    add_slots(options, words, needs);
    if (memory) {
        flags_add(words, "-M", "%s", memory);
        g_ptr_array_add(needs, g_strdup_printf("rusage[mem=%s%s]", memory, site.ibm ? "/host" : ""));
    }
    if (needs->len == 0)
        return;
    /* The script's own requirements are repeated, or these would replace them. */
    guint position = 0;
    for (const char *own; (own = directives_next(directives, "-R", &position));)
        g_ptr_array_insert(needs, 0, g_strdup(own));
    g_ptr_array_add(needs, NULL);
    g_autofree char *joined = g_strjoinv(" ", (char **)needs->pdata);
    for (char **need = site.ibm ? (char **)needs->pdata : (char *[]){joined, NULL}; *need; need++)
        flags_add(words, "-R", "%s", *need);
}

static void add_switches(const GPtrArray *options, GPtrArray *words)
{
    bool at_start = false, at_end = false;
    EACH(Option, option, options) {
        if (!g_str_equal(option->name, "mail-type") || !option->value)
            continue;
        at_start |= g_regex_match_simple("ALL|BEGIN", option->value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
        at_end |= g_regex_match_simple("ALL|END|FAIL", option->value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    }
    const struct {
        const char *flag;
        bool wanted;
    } switches[] = {{"-B", at_start},
                    {"-N", at_end},
                    {"-H", options_find(options, "hold")},
                    {"-x", options_find(options, "exclusive")},
                    {"-r", options_find(options, "requeue")},
                    {"-rn", site.ibm && options_find(options, "no-requeue")}};
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        if (switches[i].wanted)
            flags_add(words, switches[i].flag, NULL);
}

/* Elsewhere the job's script sends the warning. */
static void add_warning(const GPtrArray *options, GPtrArray *words)
{
    Warning warning;
    const char *text = options_value(options, "signal");
    if (!site.ibm || !text || !value_warning(text, &warning, NULL))
        return;
    if (sigabbrev_np((int)warning.signal))
        flags_add(words, "-wa", "%s", sigabbrev_np((int)warning.signal));
    else
        flags_add(words, "-wa", "%" G_GINT64_FORMAT, warning.signal);
    flags_add(words, "-wt", "%" G_GINT64_FORMAT, MAX(UP(warning.seconds, 60), 1));
}

static bool add_dependency(const GPtrArray *options, const Directives *directives, GPtrArray *words,
                           GError **error)
{
    const Option *option = options_find(options, "dependency");
    if (!option || !option->value)
        return true;
    g_autofree char *condition = depend_translate(option->value, error);
    const char *own = directives_find(directives, "-w");
    if (!condition)
        return option_blame(option, error);
    if (own)
        flags_add(words, "-w", "(%s) && (%s)", own, condition);
    else
        flags_add(words, "-w", "%s", condition);
    if (site.ibm)
        flags_add(words, "-ti", NULL);
    return true;
}

bool flags_for_bsub(const Spec *spec, const Directives *directives, GPtrArray *words, GPtrArray *skipped,
                    GError **error)
{
    const char *const supported[] = {"job-name",
                                     "output",
                                     "error",
                                     "input",
                                     "open-mode",
                                     "chdir",
                                     "export",
                                     "env",
                                     "time",
                                     "begin",
                                     "hold",
                                     "array",
                                     "dependency",
                                     "nodes",
                                     "ntasks",
                                     "cpus-per-task",
                                     "mem",
                                     "signal",
                                     "requeue",
                                     "no-requeue",
                                     "partition",
                                     "account",
                                     "comment",
                                     "mail-user",
                                     "mail-type",
                                     "exclusive",
                                     site.ibm ? "reservation" : NULL,
                                     NULL};
    g_auto(GStrv) environment = spec_environment(spec);
    bool timed = options_find(spec->options, "begin") || !directives_find(directives, "-b");
    if (!options_judge(spec->options, "lsf", supported, skipped, error) ||
        (timed && !add_begin(spec->options, g_environ_getenv(spec->environment, "TZ"),
                             g_environ_getenv(environment, "TZ"), words, error)))
        return false;
    add_plain(spec->options, words);
    add_resources(spec->options, directives, words);
    add_switches(spec->options, words);
    add_warning(spec->options, words);
    return add_dependency(spec->options, directives, words, error) && check_words(words, error);
}

bool flags_for_bmod(const GPtrArray *options, GPtrArray *words, GError **error)
{
    const char *const supported[] = {"job-name",    "time",      "begin",
                                     "mem",         "partition", "account",
                                     "comment",     "mail-user", site.ibm ? "block" : NULL,
                                     "reservation", NULL};
    if (!options_judge(options, "lsf", supported, NULL, error) ||
        !add_begin(options, NULL, "UTC", words, error))
        return false;
    if (options_find(options, "begin") && words->len == 1)
        flags_add(words, "-bn", NULL);
    add_plain(options, words);
    if (options_find(options, "time") && !flags_minutes(options))
        flags_add(words, "-Wn", NULL);
    g_autofree char *memory = memory_text(options);
    if (options_find(options, "mem"))
        flags_add(words, memory ? "-M" : "-Mn", memory ? "%s" : NULL, memory);
    g_autofree char *name = mark_plain_name(options_value(options, "job-name") ?: "");
    if (*name)
        flags_add(words, "-J", "%s", name);
    return check_words(words, error);
}
