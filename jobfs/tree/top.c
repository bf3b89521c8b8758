/* The top of the tree. */
#include <unistd.h>

#include "jobfs/base/config.h"
#include "jobfs/base/text.h"
#include "jobfs/link/link.h"
#include "jobfs/model/control.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/wait.h"
#include "jobfs/notify/feed.h"
#include "jobfs/store/store.h"
#include "jobfs/tree/sheet.h"
#include "jobfs/tree/tables.h"

static void render_help(GString *out, const Place *place G_GNUC_UNUSED, const User *viewer G_GNUC_UNUSED)
{
    g_string_append(out, "jobfs: a batch system as files. See jobfs(7).\n"
                         "\n"
                         "cp job.sh submit/NAME            submit a script\n"
                         "cat submit/NAME                  its ID\n"
                         "cat queue                        all jobs; queue.json for programs\n"
                         "cat named/NAME/state             its state; also reason, exit, info, events\n"
                         "cat named/NAME/wait/stdout       its output, live\n"
                         "cat named/NAME/wait/ok           wait; fails unless the job succeeds\n"
                         "echo cancel > named/NAME/ctl     a command; cat ctl lists them\n"
                         "cat me/error                     why the last command or submission was refused\n"
                         "mkdir groups/G                   a group, with its own submit/, wait/ and ctl\n"
                         "inotifywait -m me/by-state/done  watch; every change is an event\n"
                         "cat status                       the backend, and whether it answers\n"
                         "\n"
                         "Options are sbatch's, in #SBATCH or #JOBFS lines or in $JOBFS_OPTIONS.\n"
                         "jobs/ID/ is any job, also one that was submitted by other means.\n"
                         "Only files in wait/ wait. Only a write to a ctl file stops a job.\n");
}

static char *list_commands(void)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (const CommandRow *row = command_table; row->word; row++)
        if (control_is_supported(row) && !(row->targets == FOR_BLOCK && !link_supports("blocks")) &&
            !g_ptr_array_find_with_equal_func(words, row->word, g_str_equal, NULL))
            g_ptr_array_add(words, (char *)row->word);
    g_ptr_array_add(words, NULL);
    return g_strjoinv(" ", (char **)words->pdata);
}

static void render_status(GString *out, const Place *place G_GNUC_UNUSED, const User *viewer G_GNUC_UNUSED)
{
    const Welcome *welcome = link_welcome();
    g_autofree char *commands = list_commands(), *features = g_strjoinv(" ", welcome->features);
    Sheet *sheet = &(Sheet){.out = out};
    sheet_text(sheet, "jobfs", JOBFS_VERSION);
    sheet_text(sheet, "backend", config.backend);
    sheet_text(sheet, "version", welcome->version);
    sheet_text(sheet, "reachable", poll_trouble() || poll_age() < 0 ? "no" : "yes");
    sheet_text(sheet, "trouble", poll_trouble());
    sheet_seconds(sheet, "age_seconds", poll_age() < 0 ? -1 : poll_age() / MILLISECONDS);
    sheet_text(sheet, "scope", config.all_users ? "all" : "mine");
    sheet_text(sheet, "store", store_trouble() ? store_trouble()->message : "ok");
    sheet_number(sheet, "jobs", top->set->live.length + top->set->ended.length);
    sheet_number(sheet, "live", top->set->live.length);
    sheet_number(sheet, "waiters", waiter_count());
    sheet_number(sheet, "events_due", feed_backlog());
    sheet_number(sheet, "polls", poll_count());
    sheet_text(sheet, "commands", commands);
    sheet_text(sheet, "features", features);
    sheet_number(sheet, "pid", getpid());
    sheet_number(sheet, "notifier_pid", feed_pid());
    bool handed_over = false;
    for (char **fact = welcome->facts; *fact; fact++) {
        text_escaped(out, *fact);
        g_string_append_c(out, '\n');
        handed_over |= g_str_has_prefix(*fact, "backend_pid ");
    }
    sheet_number(sheet, "backend_pid", handed_over ? -1 : link_pid());
}

static char *link_to_caller(const Place *place G_GNUC_UNUSED, const User *viewer)
{
    return viewer->name ? g_strconcat("users/", viewer->name, NULL) : NULL;
}

static char *link_into_me(const Place *place, const User *viewer G_GNUC_UNUSED)
{
    return g_strconcat("me/", place->name, NULL);
}

static const Directory wait_directory = WAIT_DIRECTORY({"events", WAIT(EVENTS)});

static const Entry entries[] = {
    {"README", TEXT(render_help)},
    {"status", VALUE(render_status, STATUS)},
    SET_ENTRIES(NULL),
    {"wait", DIRECTORY(wait_directory)},
    {"jobs", LISTING(jobs_directory, LISTING_MEMBERS)},
    {"users", DIRECTORY(users_directory), .detail = LISTING_USERS, .prepare = fresh_subject},
    {"blocks", DIRECTORY(blocks_directory), .detail = LISTING_BLOCKS, .prepare = fresh_machine},
    {"nodes", DIRECTORY(nodes_directory), .detail = LISTING_NODES, .prepare = fresh_machine},
    {"me", LINK(link_to_caller), .prepare = fresh_caller},
    {"submit", LINK(link_into_me)},
    {"named", LINK(link_into_me)},
    {"groups", LINK(link_into_me)},
    {0},
};

static const Directory top_directory = {.entries = entries};
const Entry top_entry = {"", DIRECTORY(top_directory)};
