/* Keeps events as text, and merges those of a set. */
#include "jobfs/model/history.h"

#include <string.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/text.h"
#include "jobfs/model/block.h"
#include "jobfs/model/job.h"
#include "jobfs/model/set.h"

#define MAX_DETAIL_BYTES 1024
/* Past this, only changes of state are still added, since the whole history is stored at each change. */
#define MAX_HISTORY_BYTES (128U << 10)

void history_add(Subject *subject, const char *event, const char *detail)
{
    GString *history = subject->history = subject->history ? subject->history : g_string_sized_new(100);
    if (history->len > MAX_HISTORY_BYTES && subject->kind == KIND_JOB &&
        state_from_name(event) == STATE_COUNT)
        return;
    g_autofree char *brief = detail ? g_strndup(detail, strnlen(detail, MAX_DETAIL_BYTES)) : NULL;
    text_number(history, ++ledger->last_event);
    text_time(g_string_append_c(history, '\t'), unix_now());
    text_escaped(g_string_append_c(history, '\t'), event);
    text_escaped(g_string_append_c(history, '\t'), brief);
    g_string_append_c(history, '\n');
}

void history_restore(Subject *subject, const char *text)
{
    if (!text || !g_str_has_suffix(text, "\n"))
        return;
    subject->history = g_string_new(text);
    subject->history_shown = subject->history->len;
    const char *last = memrchr(text, '\n', subject->history->len - 1);
    ledger->last_event = MAX(ledger->last_event, g_ascii_strtoll(last ? last + 1 : text, NULL, 10));
}

/* Past the next tab, or at the end of the line. */
static const char *next_column(const char *at)
{
    at += strcspn(at, "\t\n");
    return at + (*at == '\t');
}

/* Step `batch` is the job's script, and has the job's events. */
static const Subject *source_of(const Subject *subject)
{
    const Job *job = as_job(subject);
    return job && job->kind == JOB_BATCH ? &job->parent->subject : subject;
}

void history_write(GString *out, const Subject *subject, size_t from, size_t to, const User *viewer)
{
    const Job *job = as_job(subject);
    if (from >= to || (job && !job_is_visible(job, viewer)))
        return;
    g_autofree char *label = job ? job_label(job) : g_strdup(as_block(subject)->row->name);
    bool details = !job || user_may_act_for(viewer, subject->owner);
    const char *text = source_of(subject)->history->str;
    for (const char *line = text + from, *end; line < text + to; line = end + 1) {
        const char *event = next_column(next_column(line));
        end = strchr(event, '\n');
        g_string_append_c(g_string_append(g_string_append_len(out, line, event - line), label), '\t');
        g_string_append_c(g_string_append_len(out, event, (details ? end : next_column(event)) - event),
                          '\n');
    }
}

typedef struct {
    gint64 sequence;
    const Subject *subject;
    size_t from, to;
} Line;

static void gather(GArray *lines, const Subject *subject)
{
    const Subject *source = source_of(subject);
    for (size_t from = 0, to; from < source->history_shown; from = to) {
        const char *text = source->history->str;
        to = strchr(text + from, '\n') + 1 - text;
        g_array_append_vals(lines, &(Line){g_ascii_strtoll(text + from, NULL, 10), subject, from, to}, 1);
    }
    const Set *members = subject->kind == KIND_BLOCK ? NULL : members_of(subject);
    EACH_MEMBER(job, members)
        gather(lines, &job->subject);
}

static int by_sequence(const void *a, const void *b)
{
    gint64 left = ((const Line *)a)->sequence, right = ((const Line *)b)->sequence;
    return (left > right) - (left < right);
}

void history_write_all(GString *out, const Subject *subject, const User *viewer)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    gather(lines, subject);
    g_array_sort(lines, by_sequence);
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        history_write(out, line->subject, line->from, line->to, viewer);
    }
}
