/* Puts srun's log together with what its supervisor reports. */
#include "backends/slurm/progress.h"

#include "backends/options/pattern.h"
#include "backends/slurm/steps.h"

static void set_nodes(Record *record)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GString *nodes = g_string_new(NULL);
    EACH(Rank, rank, record->ranks)
        if (rank->node && g_hash_table_add(seen, rank->node))
            g_string_append_printf(nodes, "%s%s", nodes->len ? "," : "", rank->node);
    record->nodes = g_string_free(nodes, false);
    record->node_count = g_hash_table_size(seen);
    record->task_count = record->ranks->len;
}

static void set_paths(Record *record, const Progress *step)
{
    g_auto(JobId) id = {0};
    job_id_parse(record->id, &id);
    g_autofree char *job = g_strdup_printf("%" G_GINT64_FORMAT, step->plan->pid);
    PatternValues values = {.job = job,
                            .array = id.base,
                            .task = id.part == PART_TASK ? id.index : -1,
                            .step = id.step,
                            .name = record->name,
                            .user = record->user,
                            .node = ((Rank *)record->ranks->pdata[0])->node};
    g_free(record->stdout_path);
    g_free(record->stderr_path);
    record->stdout_path = pattern_expand(step->plan->stdout_path, record->workdir, &values);
    record->stderr_path = pattern_expand(step->plan->stderr_path, record->workdir, &values);
}

/* srun exits with the highest status of its ranks, where jobfs reports the first failure. */
static void set_result(Record *record, const Record *report, const SrunLog *log)
{
    record->state = report->state;
    record->status = report->status;
    record->ended = report->ended;
    record->started = MIN(record->started, report->ended ?: record->started);
    record->wall_ms = report->ended ? 1000 * (report->ended - record->started) : -1;
    record->reason = g_strdup(report->reason);
    if (report->state == STATE_FAILED && log->failed >= 0) {
        record->status = ((Rank *)log->ranks->pdata[log->failed])->status;
        g_free(record->reason);
        record->reason = log->out_of_memory    ? g_strdup("out-of-memory")
                         : log->ranks->len > 1 ? g_strdup_printf("rank %d failed", (int)log->failed)
                                               : NULL;
    } else if (log->aborted && (report->state == STATE_FAILED || report->state == STATE_DONE)) {
        record->state = STATE_CANCELLED;
    } else if (report->state == STATE_FAILED && log->words) {
        shape_set_text(&record->reason, log->words);
    }
    for (guint i = 0; i < record->ranks->len; i++) {
        g_autoptr(Rank) rank = record->ranks->pdata[i];
        Rank *ended = record->ranks->pdata[i] = shape_copy(rank);
        if (!state_is_final(ended->state))
            ended->state = record->state == STATE_CANCELLED ? STATE_CANCELLED : STATE_LOST;
    }
}

Record *progress_record(const Progress *step)
{
    Record *record = shape_copy(step->plan);
    g_free(record->id);
    record->id = steps_id(step->plan->id, step->log.step);
    record->pid = -1;
    record->started = step->started;
    bool ending = step->cancelled || (step->report && step->report->state == STATE_ENDING);
    record->state = ending ? STATE_ENDING : STATE_RUNNING;
    record->ranks = shape_list();
    EACH(Rank, rank, step->log.ranks)
        g_ptr_array_add(record->ranks, shape_ref(rank));
    set_nodes(record);
    set_paths(record, step);
    if (step->report && state_is_final(step->report->state))
        set_result(record, step->report, &step->log);
    return record;
}
