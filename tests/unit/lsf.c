/* Reading what LSF's commands print. With LSF_RECORDINGS=DIR, the output of IBM's LSF in there is read too.
 */
#include <sys/wait.h>

#include "backends/lsf/directives.h"
#include "backends/lsf/mark.h"
#include "backends/lsf/record.h"
#include "backends/lsf/site.h"
#include "backends/lsf/tables.h"
#include "tests/unit/unit.h"

#define NOW 1799060400 /* Monday, 4 January 2027, 11:00 */
#define WRAP "\n                     "
#define LISTED(status)                                                                                    \
    "\nJob <7>, Job Name <a>, User <root>, Project <p>, Status <" status ">, Queue <q>, Command <true>\n" \
    "Mon Jan  4 10:00:00: Submitted from host <login>, CWD </work>, Output File <o.%J>, 3 Task(s);\n"
#define STARTED \
    "Mon Jan  4 10:01:00: Started 3 Task(s) on Host(s) <2*a> <b> <b>, Allocated 3 Slot(s) on Host(s) <c>;\n"
#define PAST \
    "Job <7>, User <root>, Project <p>, Command <true>\nMon Jan  4 10:00:00: Submitted from host <login>;\n"
#define AT "Mon Jan  4 10:02:00: "
#define LISTED_END "\n SCHEDULING PARAMETERS:\n"
#define PAST_END "\n  PEND     PSUSP    RUN      USUSP\n  60       0        60       0\n"

static Record *only_record(const char *text)
{
    g_autoptr(GPtrArray) reports = reports_parse(text, NOW);
    g_assert_cmpint(reports->len, ==, 1);
    return record_from(reports->pdata[0]);
}

TEST(a_listed_job_gives_its_facts)
{
    g_autoptr(Record) record = only_record(
        LISTED("RUN") STARTED " CPULIMIT                RUNLIMIT\n 5.0 min of h2           90.0 min of h2\n"
                              " CORELIMIT MEMLIMIT\n      0 K     1.5 G\n" LISTED_END);
    g_assert_cmpstr(record->id, ==, "7");
    g_assert_cmpstr(record->nodes, ==, "a,b");
    g_assert_cmpstr(record->partition, ==, "q");
    g_assert_cmpstr(record->stderr_path, ==, "/work/o.7");
    g_assert_cmpint(record->uid, ==, 0);
    g_assert_cmpint(record->submitted, ==, NOW - 3600);
    g_assert_cmpint(record->started, ==, NOW - 3540);
    g_assert_cmpint(record->cpus, ==, 3);
    g_assert_cmpint(record->time_limit, ==, 5400);
    g_assert_cmpint(record->memory_bytes, ==, 3 << 29);
}

TEST(each_status_and_cause_has_its_state)
{
    static const struct {
        const char *text;
        State state;
        const char *reason, *held_by;
    } rows[] = {
        {LISTED("PEND") " PENDING REASONS:\n Job dependency condition not satisfied: 1 host;\n" LISTED_END,
         STATE_PENDING, "dependency", NULL},
        {LISTED("PSUSP") " PENDING REASONS:\n The job was suspended by the user while pending;\n" LISTED_END,
         STATE_HELD, "held", "user"},
        {LISTED("PSUSP") " PENDING REASONS:\n The job was suspended by LSF admin or root while "
                         "pending;\n" LISTED_END,
         STATE_HELD, "held", "system"},
        {LISTED("USUSP") STARTED LISTED_END, STATE_SUSPENDED, NULL, "user"},
        {LISTED("SSUSP") STARTED LISTED_END, STATE_SUSPENDED, NULL, "system"},
        {LISTED("UNKWN") STARTED LISTED_END, STATE_UNKNOWN, "host-unreachable", NULL},
        {LISTED("NOVEL") LISTED_END, STATE_UNKNOWN, NULL, NULL},
        {LISTED("EXIT") AT "Exited.\n" AT "Completed <exit>; TERM_OWNER: job killed by owner.\n" LISTED_END,
         STATE_CANCELLED, "killed-by-owner", NULL},
        {LISTED("EXIT") AT "Exited.\n" AT "Completed <exit>; TERM_MEMLIMIT: job killed.\n" LISTED_END,
         STATE_FAILED, "out-of-memory", NULL},
        {LISTED("EXIT") AT "Exited.\n" AT "Completed <exit>; TERM_CWD_NOTEXIST: no.\n" LISTED_END,
         STATE_FAILED, "cwd-notexist", NULL},
        {PAST STARTED AT "Signal <KILL> requested by user or administrator <root>;\n" AT
                         "Done successfully;\n" PAST_END,
         STATE_CANCELLED, "killed", NULL},
        {PAST " RUNLIMIT\n 1.0 min\n" STARTED AT "Exited with exit code 140;\n" PAST_END, STATE_TIMEOUT,
         "time-limit", NULL},
        {PAST " RUNLIMIT\n 2.0 min\n" STARTED AT "Exited with exit code 140;\n" PAST_END, STATE_FAILED, NULL,
         NULL},
    };
    EACH_ROW(row, rows) {
        g_autoptr(Record) record = only_record(row->text);
        g_assert_cmpstr(state_names[record->state], ==, state_names[row->state]);
        g_assert_cmpstr(record->reason, ==, row->reason);
        g_assert_cmpstr(record->held_by, ==, row->held_by);
    }
}

TEST(history_is_read_across_wrapped_words_and_requeues)
{
    g_autoptr(Record) record =
        only_record(PAST STARTED AT "Signal <REQUEUE_PEND> requested by user or administrator <" WRAP
                                    "root>;\n" AT "Exited with exit code 130;\n" AT
                                    "Pending: Job has been requeued;\n" STARTED AT "Done successfully;\n" AT
                                    "Signal <REQUEUE_PEND> requested;\n" STARTED AT "Exited with exit co" WRAP
                                    "de 1" WRAP "2. The CPU time used is 2.5 seconds;\n" PAST_END);
    g_assert_cmpint(record->restarts, ==, 2);
    g_assert_cmpint(record->status, ==, W_EXITCODE(12, 0));
    g_assert_cmpint(record->cpu_ms, ==, 2500);
}

TEST(the_weekday_tells_the_year)
{
    g_autoptr(Record) record = only_record(
        PAST "Thu Dec 31 23:59:59: Dispatched to <a>;\nFri Jan  1 00:00:01 2027: Exited;\n" PAST_END);
    g_assert_cmpint(record->started, ==, 1798761599);
    g_assert_cmpint(record->wall_ms, ==, 2000);
}

TEST(a_job_whose_text_is_cut_anywhere_is_left_out)
{
    const char *text =
        LISTED("EXIT") STARTED AT "Exited.\n" AT "Completed <exit>; TERM_RUNLIMIT: job killed.\n" LISTED_END;
    for (size_t length = 0; length < strlen(text) - strlen(":\n"); length++) {
        g_autofree char *cut = g_strndup(text, length);
        g_autoptr(GPtrArray) reports = reports_parse(cut, NOW);
        g_assert_cmpint(reports->len, ==, 0);
    }
}

TEST(a_name_or_command_cannot_forge_a_status)
{
    g_autoptr(Record) record = only_record("Job <7>, Job Name <, Status <DONE>>, User <root>, Status <RUN>, "
                                           "Command <x>, Status <DONE>, y>\n" LISTED_END);
    g_assert_cmpint(record->state, ==, STATE_RUNNING);
}

TEST(a_mark_is_read_back_from_as_much_as_lsf_keeps)
{
    for (int round = 0; round < ROUNDS; round++) {
        const char *alphabet = "abcdefgh/%^;<>= \n\xff";
        g_auto(Mark) mark = {g_strdup("tag1"),        roll(0, 1), roll(0, 1),
                             roll_text(alphabet, 30), NULL,       roll_text(alphabet, 200)};
        g_autofree char *line = mark_format(&mark);
        g_autofree char *command = g_strdup_printf("#!/bin/sh;%.245s;rest shifted", line);
        g_auto(Mark) read = mark_parse(command);
        g_assert_cmpstr(read.tag, ==, "tag1");
        g_assert_true(read.shifted == mark.shifted && read.reaps == mark.reaps && !read.error);
        g_assert_cmpstr(read.output, ==, mark.output);
        g_assert_cmpstr(read.name ?: mark.name, ==, mark.name);
    }
}

TEST(bsub_lines_are_found_anywhere)
{
    g_autoptr(GBytes) script =
        bytes_of("#!/bin/sh\n#BSUB -n4 -J 'a b[1-2]' # -o no\ntrue\n # BSUB -Jd \\\n-e\n");
    g_auto(Directives) directives = {0};
    g_assert_true(directives_read_bsub(&directives, script, false, NULL));
    g_assert_cmpstr(directives_find(&directives, "-n"), ==, "4");
    g_assert_cmpstr(directives_find(&directives, "-J"), ==, "a b[1-2]");
    g_assert_cmpstr(directives_find(&directives, "-Jd"), ==, "-e");
    g_assert_null(directives_find(&directives, "-o"));
}

TEST(reservations_span_lines)
{
    g_autoptr(GPtrArray) all =
        reservations_parse("RSVID TYPE USER NCPUS RSV_HOSTS TIME_WINDOW\n"
                           "now user ann 0 / 8 a:0 / 4 12/30/1/0-1/5/11/0 *\n          bob    b:0 / 4\n"
                           "ann#1 user ann 0/4 c:0/4 2027/2/1/0/0-2027/2/2/0/0\n",
                           NOW);
    const Reservation *first = all->pdata[0], *second = all->pdata[1];
    g_assert_cmpstrv(first->users, ((const char *[]){"ann", "bob", NULL}));
    g_assert_cmpstr(first->nodes, ==, "a,b");
    g_assert_cmpint(first->ends, ==, NOW + 24 * 3600);
    g_assert_true(first->active && first->starts < NOW && !second->active);
}

TEST(host_lists_keep_their_zeros)
{
    g_auto(GStrv) names = hosts_expand("a,n[09-10,12]-ib");
    g_assert_cmpstrv(names, ((const char *[]){"a", "n09-ib", "n10-ib", "n12-ib", NULL}));
    g_assert_null(hosts_expand("n[1-"));
}

static char *read_recording(const char *name)
{
    g_autofree char *path = g_build_filename(g_getenv("LSF_RECORDINGS"), "integrations-core", name, NULL);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    /* Some were saved without their last newline. */
    g_autofree char *saved = text;
    return g_strconcat(g_strchomp(saved), "\n", NULL);
}

TEST(recordings_of_ibm_lsf_are_read)
{
    if (!g_getenv("LSF_RECORDINGS") || !*g_getenv("LSF_RECORDINGS")) {
        g_test_skip("LSF_RECORDINGS is not set");
        return;
    }
    site.ibm = true;
    g_autofree char *limited = read_recording("bhist_2211.txt");
    g_autoptr(Record) record = only_record(limited);
    g_assert_cmpint(record->state, ==, STATE_TIMEOUT);
    g_assert_cmpint(record->status, ==, W_EXITCODE(140, 0));
    g_assert_cmpint(record->started, ==, 1769033579);
    g_assert_cmpint(record->wall_ms, ==, 121000);
    g_assert_cmpint(record->max_rss_bytes, ==, 9 << 20);
    g_assert_cmpstr(record->partition, ==, "normal");

    g_autofree char *array = read_recording("bhist_2226.txt");
    g_autoptr(GPtrArray) reports = reports_parse(array, NOW);
    g_assert_cmpint(reports->len, ==, 3);
    g_autoptr(Record) task = record_from(reports->pdata[2]);
    g_assert_cmpstr(task->id, ==, "2226_3");
    g_assert_cmpstr(task->name, ==, "myArray");
    g_assert_cmpstr(task->workdir, ==, "/home/test-user");
    g_assert_cmpstr(task->nodes, ==, "ip-11-21-111-198.ec2.internal");
    g_assert_cmpint(task->state, ==, STATE_DONE);

    g_autofree char *hosts = read_recording("bhosts.txt");
    g_autoptr(GPtrArray) nodes = hosts_parse(g_strdelimit(hosts, "|", ' '));
    g_assert_cmpint(((Node *)nodes->pdata[0])->cpus, ==, 4);
    site.ibm = false;
}
