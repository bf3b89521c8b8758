/* Reads LSF's long formats: a heading for each job, a dated line for each event, and titled sections. */
#include "backends/lsf/report.h"

#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "backends/options/values.h"

/* How far a wrapped line is indented, without and with LSB_DISPLAY_YEAR. */
#define INDENT 21
#define INDENT_WITH_YEAR 26

#define TEXT(member) FIELD(Report, member, TEXT)
#define TIME(member) FIELD(Report, member, NUMBER)
#define AMOUNT(member) FIELD(Report, member, NUMBER, .initial = -1)

SHAPE(Report, report, TEXT(id), TIME(number), TIME(index), TEXT(name), TEXT(user), TEXT(project), TEXT(queue),
      TEXT(command), TEXT(status), TEXT(why), TEXT(term), TEXT(cwd), TEXT(output), TEXT(error),
      TEXT(dependency), TEXT(reservation), TEXT(hosts), TIME(submitted), TIME(started), TIME(ended),
      AMOUNT(wait_status), AMOUNT(slots), AMOUNT(run_limit), AMOUNT(memory_limit), AMOUNT(cpu_ms),
      AMOUNT(max_rss), AMOUNT(pid), AMOUNT(run_seconds), TIME(restarts), FIELD(Report, killed, FLAG));

typedef struct {
    Report *report;
    bool is_history; /* the heading has no status */
    bool requeuing;  /* the run that is under way is not its last */
    bool whole;
} Reading;

static char *after(const char *line, const char *label)
{
    char *found = strstr(line, label);
    return found ? found + strlen(label) : NULL;
}

/* Sets *field to the text between `label`, which ends with `<`, and its `>`, if the line has that. */
static void take_field(char **field, const char *line, const char *label)
{
    const char *start = after(line, label), *end = start;
    while (end && (end = strchr(end, '>')) && end[1] && !strchr(",;", end[1]))
        end++;
    if (!end)
        return;
    g_free(*field);
    *field = g_strndup(start, end - start);
}

/* The number after `label`, or -1. */
static gint64 number_after(const char *line, const char *label)
{
    const char *cursor = after(line, label);
    gint64 number;
    return cursor && take_digits(&cursor, 15, &number) ? number : -1;
}

/* Such as `9 Mbytes` or `1.5 G`, times `scale`; -1 if it is no number. */
static gint64 read_amount(const char *text, double scale)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double amount = text ? g_ascii_strtod(text, &end) * scale : -1;
    if (end == text)
        return -1;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, *end) : NULL;
    amount *= unit ? (double)((gint64)1 << 10 * (unit - units + 1)) : 1;
    return amount >= 0 && amount < 1e18 ? (gint64)(amount + 0.5) : -1;
}

/* Reads `Wed Jan 21 22:12:59: ` and moves past it. The weekday tells the year, where that is left out. */
static gint64 take_date(const char **cursor, gint64 now)
{
    struct tm given = {0}, today;
    const char *rest = strptime(*cursor, "%a %b %e %H:%M:%S", &given);
    gint64 year = 0;
    if (rest && take_word(&rest, " ") && !take_digits(&rest, 4, &year))
        return 0;
    if (!rest || !take_word(&rest, ":"))
        return 0;
    *cursor = rest + strspn(rest, " ");
    gmtime_r(&(time_t){now}, &today);
    for (int back = -1; back < 12; back++) {
        struct tm guess = given;
        guess.tm_year = year ? (int)year - 1900 : today.tm_year - back;
        gint64 time = timegm(&guess);
        if (year ||
            (guess.tm_wday == given.tm_wday && time < now + G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND * 180))
            return time;
    }
    return now;
}

static Report *read_heading(const char *line)
{
    g_autoptr(Report) report = report_new();
    const char *cursor = line + strlen("Job <");
    if (!g_str_has_prefix(line, "Job <") || !take_digits(&cursor, 10, &report->number) ||
        (take_word(&cursor, "[") && !(take_digits(&cursor, 7, &report->index) && take_word(&cursor, "]"))))
        return NULL;
    const char *user = strstr(cursor, ">, User <"), *command = user ? strstr(user, ", Command") : NULL;
    if (*cursor != '>' || !command)
        return NULL;
    report->id = g_strndup(line + strlen("Job <"), cursor - line - strlen("Job <"));
    if (user != cursor && take_word(&cursor, ">, Job Name <"))
        report->name = g_strndup(cursor, user - cursor);
    if (report->name && report->index)
        report->name[strcspn(report->name, "[")] = '\0';
    /* The name and the command are a user's text, so nothing is looked for in them. */
    g_autofree char *middle = g_strndup(user, command - user);
    take_field(&report->user, middle, ", User <");
    take_field(&report->project, middle, ", Project <");
    take_field(&report->status, middle, ", Status <");
    take_field(&report->queue, middle, ", Queue <");
    take_field(&report->command, command, " <");
    return g_steal_pointer(&report);
}

static void read_submission(Report *report, const char *event)
{
    take_field(&report->queue, event, ", to Queue <");
    take_field(&report->cwd, event, ", CWD <");
    take_field(&report->output, event, ", Output File <");
    take_field(&report->output, event, ", Output File (overwrite) <");
    take_field(&report->error, event, ", Error File <");
    take_field(&report->error, event, ", Error File (overwrite) <");
    take_field(&report->dependency, event, ", Dependency Condition <");
    take_field(&report->reservation, event, ", Reservation <");
    const char *count = strstr(event, " Task(s)") ?: strstr(event, " Processors Requested");
    while (count && count > event && g_ascii_isdigit(count[-1]))
        count--;
    report->slots = count ? number_after(count, "") : 1;
}

/* Such as `Started 4 Task(s) on Host(s) <2*a> <b> <b>, Allocated ...`. */
static void read_hosts(Report *report, const char *event)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *hosts = g_string_new(NULL);
    for (const char *at = strchr(event, '<'); at && take_word(&at, "<"); at += strspn(at, "> ")) {
        size_t length = strcspn(at, ">");
        const char *star = memchr(at, '*', length);
        char *host = star ? g_strndup(star + 1, at + length - star - 1) : g_strndup(at, length);
        if (g_hash_table_add(seen, host))
            g_string_append_printf(hosts, "%s%s", hosts->len ? "," : "", host);
        at += length;
    }
    g_free(report->hosts);
    report->hosts = g_string_free(hosts, false);
}

static void begin_again(Reading *reading)
{
    Report *report = reading->report;
    report->restarts++;
    report->started = report->ended = 0;
    report->wait_status = report->cpu_ms = report->pid = -1;
    report->killed = reading->requeuing = false;
    g_clear_pointer(&report->status, g_free);
    g_clear_pointer(&report->term, g_free);
    g_clear_pointer(&report->hosts, g_free);
}

static void read_end(Reading *reading, const char *event, gint64 time, bool done)
{
    Report *report = reading->report;
    gint64 code = number_after(event, "with exit code "), signal = number_after(event, "by signal ");
    report->ended = time;
    report->wait_status = done                     ? 0
                          : code > 0 && code < 256 ? W_EXITCODE(code, 0)
                          : signal < 127           ? signal
                                                   : -1;
    report->cpu_ms = read_amount(after(event, "The CPU time used is "), 1000);
    if (reading->is_history)
        shape_set_text(&report->status, done ? "DONE" : "EXIT");
    if (reading->requeuing)
        begin_again(reading);
}

/* Only bhist tells of these. */
static void read_requeue(Reading *reading, const char *event)
{
    Report *report = reading->report;
    bool asked = g_str_has_prefix(event, "Signal <REQUEUE");
    if (asked && !report->ended)
        reading->requeuing = true;
    else if (asked || (g_str_has_prefix(event, "Pending") && (report->started || report->ended)))
        begin_again(reading);
    else if (g_str_has_prefix(event, "Signal <KILL> requested") && !report->ended)
        report->killed = true;
}

static void read_event(Reading *reading, const char *event, gint64 time)
{
    Report *report = reading->report;
    if (*event == '[' && strchr(event, ' ')) /* an element's index */
        event = strchr(event, ' ') + 1;
    const char *cursor = event;
    if (take_word(&cursor, "Submitted from host")) {
        report->submitted = time;
        read_submission(report, event);
    } else if (take_word(&cursor, "Started") || take_word(&cursor, "Dispatched")) {
        if (reading->is_history && report->ended)
            begin_again(reading);
        report->started = time;
        read_hosts(report, event);
        take_field(&report->cwd, event, ", Execution CWD <");
    } else if (take_word(&cursor, "Running with")) {
        take_field(&report->cwd, event, ", Execution CWD <");
        report->pid = number_after(event, ", Execution Pid <");
    } else if (take_word(&cursor, "Done successfully") || take_word(&cursor, "Exited")) {
        read_end(reading, event, time, *event == 'D');
    } else if (take_word(&cursor, "Completed <exit>; ") && report->ended &&
               g_str_has_prefix(cursor, "TERM_")) {
        g_free(report->term);
        report->term = g_strndup(cursor, strspn(cursor, G_CSET_A_2_Z "_"));
        if (reading->is_history && g_str_has_prefix(cursor, "TERM_REQUEUE"))
            begin_again(reading);
    } else if (reading->is_history) {
        read_requeue(reading, event);
    }
}

/* Limits stand in columns under their names. Each begins with a number, which a unit or host may follow. */
static const char *limit_under(const char *names, const char *values, const char *name)
{
    const char *wanted = strstr(names, name);
    int column = 0;
    for (const char *at = names; wanted && (at = after(at, "LIMIT")) && at < wanted;)
        column++;
    for (const char *at = values; wanted && *at; at++)
        if (g_ascii_isdigit(*at) && (at == values || at[-1] == ' ') && column-- == 0)
            return at;
    return NULL;
}

static void read_section(Reading *reading, const char *line, const char *next)
{
    Report *report = reading->report;
    line += strspn(line, " ");
    if (g_str_has_prefix(line, "PENDING REASONS") || g_str_has_prefix(line, "SUSPENDING REASONS")) {
        next += strspn(next, " ");
        g_free(report->why);
        report->why = g_strndup(next, strcspn(next, ":;"));
    } else if (g_str_has_prefix(line, "MAX MEM: ")) {
        report->max_rss = read_amount(after(line, ": "), 1);
    } else if (g_str_has_prefix(line, "PEND     PSUSP")) {
        for (int column = 0; column < 3; column++) {
            next += strspn(next, " ");
            reading->whole = take_digits(&next, 15, &report->run_seconds) && *next == ' ';
        }
    } else if (g_str_has_prefix(line, "SCHEDULING PARAMETERS")) {
        reading->whole = true;
    } else if (strstr(line, "LIMIT") && !line[strspn(line, G_CSET_A_2_Z " ")]) {
        report->run_limit = MAX(report->run_limit, read_amount(limit_under(line, next, "RUNLIMIT"), 60));
        report->memory_limit = MAX(report->memory_limit, read_amount(limit_under(line, next, "MEMLIMIT"), 1));
    }
}

/* The next line, with those that it was wrapped into, or NULL at the end. The caller frees it. */
static char *take_line(const char **cursor)
{
    if (!**cursor)
        return NULL;
    GString *line = g_string_new(NULL);
    size_t indent = 0;
    do {
        *cursor += indent >= INDENT_WITH_YEAR ? INDENT_WITH_YEAR : MIN(indent, INDENT);
        size_t length = strcspn(*cursor, "\n");
        g_string_append_len(line, *cursor, (gssize)length);
        *cursor += length + ((*cursor)[length] == '\n');
        indent = strspn(*cursor, " ");
    } while (indent >= INDENT);
    return g_string_free(line, false);
}

static void finish(Reading *reading, GPtrArray *reports)
{
    if (reading->whole)
        g_ptr_array_add(reports, reading->report);
    else
        shape_unref(reading->report);
}

GPtrArray *reports_parse(const char *text, gint64 now)
{
    GPtrArray *reports = shape_list();
    Reading reading = {0};
    for (char *next = take_line(&text); next;) {
        g_autofree char *line = next;
        next = take_line(&text);
        const char *event = line;
        Report *report = read_heading(line);
        gint64 time = report ? 0 : take_date(&event, now);
        if (report) {
            finish(&reading, reports);
            reading = (Reading){report, .is_history = !report->status};
        } else if (reading.report && !reading.whole && time) {
            read_event(&reading, event, time);
        } else if (reading.report && !reading.whole) {
            read_section(&reading, line, next ?: "");
        }
    }
    finish(&reading, reports);
    return reports;
}
