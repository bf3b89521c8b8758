/* Marks submissions, and finds those again whose answer was lost. */
#include "backends/slurm/tags.h"

#include <string.h>

#include "backends/slurm/accounting.h"
#include "backends/slurm/site.h"

#define LAUNCH ".launch"

typedef struct {
    gint64 lost;    /* when this process lost the answer, or 0 */
    gint64 missing; /* since when every answer has lacked the job, or 0 */
} Search;

static GMutex lock;
static GHashTable *searches; /* by tag */

char *tag_mark(const char *tag, bool launch)
{
    return g_strconcat(TAG_MARK, tag, launch ? LAUNCH : "", NULL);
}

bool tag_says_launch(const char *command)
{
    g_autofree char *tag = tag_in(command);
    return tag && g_str_has_prefix(strstr(command, TAG_MARK) + strlen(TAG_MARK) + strlen(tag), LAUNCH);
}

static Search *search_for(const char *tag)
{
    if (!searches)
        searches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Search *search = g_hash_table_lookup(searches, tag);
    if (!search)
        g_hash_table_insert(searches, g_strdup(tag), search = g_new0(Search, 1));
    return search;
}

void tags_lose(const char *tag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    *search_for(tag) = (Search){.lost = g_get_monotonic_time()};
}

void tags_interrupt(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (searches)
        EACH_VALUE(Search, search, searches)
            search->missing = 0;
}

static GHashTable *tags_of(const GPtrArray *records)
{
    GHashTable *tags = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Record, record, records)
        if (record->tag)
            g_hash_table_add(tags, record->tag);
    return tags;
}

/* A controller that has thawed still acts on what it was sent while frozen, so one answer proves nothing. */
static Record *verdict(const char *tag, bool found, gint64 asked)
{
    gint64 timeout = slurm_conf.msg_timeout * G_TIME_SPAN_SECOND;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Search *search = search_for(tag);
    search->missing = search->missing ?: asked;
    if (found)
        g_hash_table_remove(searches, tag);
    if (found || asked - search->missing < 2 * timeout)
        return NULL;

    bool would_be_listed =
        search->lost && g_get_monotonic_time() - search->lost + timeout < site_controller().min_job_age;
    Record *record = record_new();
    record->tag = g_strdup(tag);
    record->state = would_be_listed ? STATE_REJECTED : STATE_LOST;
    record->reason = g_strdup(would_be_listed ? "Slurm's controller did not answer, and has not taken the job"
                                              : "Slurm's answer was lost, and it knows of no such job");
    return record;
}

void tags_settle(char *const *tags, GPtrArray *records, gint64 asked)
{
    if (!tags || !*tags)
        return;
    g_autoptr(GHashTable) listed = tags_of(records);
    g_autoptr(GPtrArray) verdicts = shape_list();
    for (; *tags; tags++) {
        Record *record = verdict(*tags, g_hash_table_contains(listed, *tags), asked);
        if (record)
            g_ptr_array_add(verdicts, record);
    }
    if (verdicts->len == 0 || (site.accounting && !accounting_find_tags(verdicts, records)))
        return;

    g_autoptr(GHashTable) found = tags_of(records);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    EACH(Record, record, verdicts) {
        if (!g_hash_table_contains(found, record->tag))
            g_ptr_array_add(records, shape_ref(record));
        g_hash_table_remove(searches, record->tag);
    }
}
