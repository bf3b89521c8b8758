/* Gives a job its state and reason, and works out where its output goes. */
#include "backends/lsf/record.h"

#include <string.h>

#include "backends/lsf/mark.h"
#include "backends/lsf/path.h"
#include "backends/lsf/site.h"

typedef struct {
    const char *word;
    State state;
    const char *reason;
} Meaning;

static const Meaning statuses[] = {
    {"PEND", STATE_PENDING, NULL},
    {"PSUSP", STATE_HELD, "held"},
    {"PROV", STATE_STARTING, NULL},
    {"WAIT", STATE_STARTING, NULL},
    {"RUN", STATE_RUNNING, NULL},
    {"USUSP", STATE_SUSPENDED, NULL},
    {"SSUSP", STATE_SUSPENDED, NULL},
    {"DONE", STATE_DONE, NULL},
    {"EXIT", STATE_FAILED, NULL},
    {"UNKWN", STATE_UNKNOWN, "host-unreachable"},
    {"ZOMBI", STATE_UNKNOWN, "host-unreachable"},
    {NULL, STATE_UNKNOWN, NULL},
};

static const Meaning terms[] = {
    {"TERM_OWNER", STATE_CANCELLED, "killed-by-owner"},
    {"TERM_FORCE_OWNER", STATE_CANCELLED, "killed-by-owner"},
    {"TERM_ADMIN", STATE_CANCELLED, "killed-by-administrator"},
    {"TERM_FORCE_ADMIN", STATE_CANCELLED, "killed-by-administrator"},
    {"TERM_BUCKET_KILL", STATE_CANCELLED, "killed"},
    {"TERM_ORPHAN_SYSTEM", STATE_CANCELLED, "dependency"},
    {"TERM_RUNLIMIT", STATE_TIMEOUT, "time-limit"},
    {"TERM_DEADLINE", STATE_TIMEOUT, "deadline"},
    {"TERM_MEMLIMIT", STATE_FAILED, "out-of-memory"},
    {"TERM_SWAP", STATE_FAILED, "out-of-memory"},
    {"TERM_ZOMBIE", STATE_FAILED, "node-failure"},
    {"TERM_REQUEUE_OWNER", STATE_PENDING, "requeued"},
    {"TERM_REQUEUE_ADMIN", STATE_PENDING, "requeued"},
    {NULL, STATE_FAILED, NULL},
};

/* The last row stands for any other word. */
static const Meaning *meaning_of(const Meaning *table, const char *word)
{
    while (table->word && g_strcmp0(table->word, word) != 0)
        table++;
    return table;
}

static bool says(const Report *report, const char *words)
{
    return report->why && strstr(report->why, words);
}

bool report_is_orphan(const Report *report)
{
    return g_strcmp0(report->status, "PEND") == 0 && says(report, "invalid or never satisfied");
}

/* Only IBM's LSF names the cause of an end. Elsewhere it shows in what was asked and what was used. */
static const char *infer_term(const Report *report, bool done)
{
    gint64 ran = MIN(report->run_seconds, report->ended - report->started);
    if (report->killed)
        return "TERM_BUCKET_KILL";
    if (done || !report->started || site.ibm)
        return NULL;
    if (report->run_limit > 0 && ran >= report->run_limit)
        return "TERM_RUNLIMIT";
    return report->memory_limit > 0 && report->max_rss > report->memory_limit ? "TERM_MEMLIMIT" : NULL;
}

static void judge_end(Record *record, const Report *report)
{
    const char *term = report->term ?: infer_term(report, record->state == STATE_DONE);
    if (term) {
        const Meaning *meaning = meaning_of(terms, term);
        record->state = meaning->state;
        record->reason = meaning->word ? g_strdup(meaning->reason)
                                       : g_strdelimit(g_ascii_strdown(term + strlen("TERM_"), -1), "_", '-');
    }
    if (!state_is_final(record->state)) {
        record->started = 0;
        return;
    }
    record->status = report->wait_status;
    record->ended = report->ended;
    record->wall_ms = report->started ? MAX(report->ended - report->started, 0) * 1000 : -1;
    record->cpu_ms = report->cpu_ms;
    record->max_rss_bytes = report->max_rss;
}

static void judge(Record *record, const Report *report)
{
    const Meaning *meaning = meaning_of(statuses, report->status);
    record->state = meaning->state;
    if (state_is_final(record->state)) {
        judge_end(record, report);
        return;
    }
    const char *why = says(report, "ependency condition") ? "dependency" : report->why;
    record->reason = g_strdup(meaning->reason ?: why && *why ? why : NULL);
    if (record->state == STATE_HELD || record->state == STATE_SUSPENDED)
        record->held_by = g_strdup(*report->status == 'S' || says(report, "admin") ? "system" : "user");
}

static char *expand_home(const char *cwd, const char *home)
{
    if (cwd && (g_str_equal(cwd, "$HOME") || g_str_has_prefix(cwd, "$HOME/")))
        return home ? g_strconcat(home, cwd + strlen("$HOME"), NULL) : NULL;
    return g_strdup(cwd);
}

/* The script's own redirection, or else LSF's. */
static char *locate(const Record *record, const Report *report, const char *template, gint64 task,
                    const char *native)
{
    if (template)
        return path_fill(template, report->number, task, record->nodes, record->workdir);
    if (!native || (record->tag && g_str_equal(native, "/dev/null")))
        return NULL;
    g_autofree char *converted = path_from_lsf(native, report->index > 0);
    return path_fill(converted, report->number, report->index, NULL, record->workdir);
}

Record *record_from(const Report *report)
{
    g_auto(Mark) mark = mark_parse(report->command);
    g_autofree char *home = NULL;
    g_autofree char *plain = mark.name ? mark_plain_name(mark.name) : NULL;
    gint64 task = report->index ? report->index - mark.shifted : -1;
    Record *record = record_new();
    record->id = task < 0 ? g_strdup(report->id)
                          : g_strdup_printf("%" G_GINT64_FORMAT "_%" G_GINT64_FORMAT, report->number, task);
    record->tag = g_strdup(mark.tag);
    record->native_state = g_strdup(report->status);
    record->name = g_strdup(g_strcmp0(plain, report->name) == 0 ? mark.name : report->name);
    record->name = record->name ?: g_strdup(report->command);
    record->user = g_strdup(report->user);
    record->uid = site_account(report->user, &home);
    record->partition = g_strdup(report->queue);
    record->account = g_strdup(report->project);
    record->nodes = g_strdup(report->hosts);
    record->block = g_strdup(report->reservation);
    record->workdir = expand_home(report->cwd, home);
    record->dependency = g_strdup(report->dependency);
    record->submitted = report->submitted;
    record->started = report->started;
    record->time_limit = report->run_limit;
    record->cpus = report->slots;
    record->memory_bytes = report->memory_limit;
    record->restarts = report->restarts;
    record->stdout_path = locate(record, report, mark.output, task, report->output);
    record->stderr_path = mark.error || report->error
                              ? locate(record, report, mark.error, task, report->error)
                              : g_strdup(record->stdout_path);
    judge(record, report);
    return record;
}
