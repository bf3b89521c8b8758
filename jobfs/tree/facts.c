/* Describes jobs and steps. */
#include "jobfs/tree/facts.h"

#include <sys/wait.h>

#include "jobfs/tree/grid.h"

Portrait portrait_of(const Job *job)
{
    const Record *record = job->record;
    return (Portrait){shape_ref(record), job->subject.owner->name ? job->subject.owner->name : record->user,
                      job->indices || !record->id ? job_label(job) : NULL};
}

void portrait_clear(Portrait *portrait)
{
    shape_unref(portrait->record);
    g_free(portrait->label);
}

static void facts_of_usage(Sheet *sheet, const Record *record)
{
    bool spanned = record->started && record->ended >= record->started;
    sheet_seconds(sheet, "wall_seconds",
                  record->wall_ms < 0 && spanned ? (record->ended - record->started) * 1000
                                                 : record->wall_ms);
    sheet_seconds(sheet, "cpu_seconds", record->cpu_ms);
    sheet_number(sheet, "max_rss_bytes", record->max_rss_bytes);
    sheet_number(sheet, "max_vm_bytes", record->max_vm_bytes);
}

void facts_of_job(Sheet *sheet, const Portrait *portrait)
{
    const Record *record = portrait->record;
    int status = state_is_final(record->state) ? (int)record->status : -1;
    sheet_text(sheet, "id", portrait_id(portrait));
    sheet_text(sheet, "state", state_names[record->state]);
    sheet_text(sheet, "reason", record->reason);
    sheet_text(sheet, "native_state", record->native_state);
    sheet_number(sheet, "exit", record_exit(record));
    sheet_text(sheet, "name", record->name);
    sheet_text(sheet, "user", portrait->user);
    sheet_text(sheet, "partition", record->partition);
    sheet_list(sheet, "nodes", record->nodes);
    sheet_time(sheet, "submitted", record->submitted);
    sheet_time(sheet, "started", record->started);
    sheet_time(sheet, "ended", record->ended);
    sheet_time(sheet, "expected_start", record->expected_start);
    sheet_number(sheet, "exit_status", status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1);
    sheet_number(sheet, "signal", status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : -1);
    sheet_number(sheet, "restarts", MAX(record->restarts, 0));
    sheet_text(sheet, "held_by", record->held_by);
    sheet_text(sheet, "dependency", record->dependency);
    sheet_text(sheet, "account", record->account);
    sheet_text(sheet, "block", record->block);
    sheet_number(sheet, "priority", record->priority);
    sheet_number(sheet, "time_limit_seconds", record->time_limit);
    sheet_number(sheet, "cpus", record->cpus);
    sheet_number(sheet, "node_count", record->node_count);
    sheet_number(sheet, "task_count", record->task_count);
    sheet_number(sheet, "memory_bytes", record->memory_bytes);
    sheet_number(sheet, "pid", record->pid);
    sheet_text(sheet, "workdir", record->workdir);
    sheet_text(sheet, "stdout", record->stdout_path);
    sheet_text(sheet, "stderr", record->stderr_path);
    facts_of_usage(sheet, record);
    sheet_end(sheet);
}

void render_job(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    g_auto(Portrait) portrait = portrait_of(as_job(place->subject));
    Sheet sheet = sheet_for(out, place->name);
    facts_of_job(&sheet, &portrait);
}

void render_usage(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    facts_of_usage(&(Sheet){.out = out}, as_job(place->subject)->record);
}

void render_ranks(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    Grid *grid = grid_new("RANK NODE PID STATE EXIT CPUS");
    EACH(Rank, rank, as_job(place->subject)->record->ranks) {
        grid_number(grid, rank->rank);
        grid_text(grid, rank->node);
        grid_number(grid, rank->pid);
        grid_text(grid, state_names[rank->state]);
        grid_number(grid, record_exit(&(Record){.state = rank->state, .status = rank->status}));
        grid_text(grid, rank->cpus);
    }
    grid_finish(grid, out);
}
