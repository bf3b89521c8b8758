/* Makes and removes groups, and keeps each within its limit. */
#include "jobfs/model/group.h"

#include "jobfs/base/alarm.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/names.h"
#include "jobfs/store/store.h"

static void review_all(void);

static GQueue due;
static Alarm review = {review_all};

static void write_row(const Group *group, void (*write)(TableId table, const void *row))
{
    g_autoptr(GroupRow) row = group_row_new();
    *row =
        (GroupRow){group->subject.key, group->subject.owner->uid, g_strdup(group->name), group->max_running};
    write(TABLE_GROUPS, row);
}

static void clear(Subject *subject)
{
    g_free(((Group *)subject)->name);
}

static Group *add(gint64 key, User *user, const char *name)
{
    Group *group = subject_new(sizeof(Group), KIND_GROUP, key, user, clear);
    group->name = g_strdup(name);
    g_hash_table_insert(user->groups, group->name, group);
    return group;
}

Group *group_create(User *user, const char *name, GError **error)
{
    if (g_hash_table_size(user->groups) >= MAX_GROUPS) {
        fail(error, EDQUOT, "there are %d groups already; remove some", MAX_GROUPS);
        return NULL;
    }
    Group *group = add(0, user, name);
    write_row(group, store_put);
    return group;
}

Group *group_restore(const GroupRow *row)
{
    Group *group = add(row->key, user_get(row->uid, NULL), row->name ? row->name : "");
    group->max_running = row->max_running;
    return group;
}

bool group_remove(Group *group, GError **error)
{
    if (group->subject.set->live.length)
        return fail(error, EBUSY, "the group has %u live members; cancel them, or wait for them",
                    group->subject.set->live.length);
    g_hash_table_remove(group->subject.owner->groups, group->name);
    write_row(group, store_delete);
    ledger_save();
    subject_remove(&group->subject);
    return true;
}

void group_drop(Group *group, Job *job)
{
    g_autoptr(GSList) names = g_slist_copy(job->names);
    for (GSList *link = names; link; link = link->next)
        if (((Name *)link->data)->set == group->subject.set)
            name_point(group->subject.set, ((Name *)link->data)->text, NULL);
}

/* How many more members may be released; below zero if too many are. */
static gint64 room(const Group *group)
{
    const Set *set = group->subject.set;
    return group->max_running ? group->max_running - (set->live.length - set->at_group_gate) : G_MAXINT64;
}

bool group_holds_back(const Group *group, bool held)
{
    return room(group) <= 0 || group->subject.set->at_group_gate || (held && group->max_running);
}

static void balance(Group *group)
{
    const Set *set = group->subject.set;
    for (GList *link = set->live.head; link && set->at_group_gate && room(group) > 0; link = link->next)
        if ((((Job *)link->data)->marks & (MARK_GROUP_GATE | MARK_USER_HOLD)) == MARK_GROUP_GATE)
            gate_open(link->data, MARK_GROUP_GATE, 0);
    for (GList *link = set->live.tail; link && room(group) < 0 && set->unstarted > set->at_group_gate;
         link = link->prev) {
        Job *job = link->data;
        if (!(job->marks & MARK_GROUP_GATE) && job->kind != JOB_PART && job->latest->state == STATE_PENDING &&
            record_has_real_id(job->latest) && job->subject.owner == group->subject.owner)
            gate_close(job, MARK_GROUP_GATE);
    }
}

static void review_all(void)
{
    for (Group *group; (group = g_queue_pop_head(&due)); subject_unref(group)) {
        group->under_review = false;
        balance(group);
    }
}

void group_review(Group *group)
{
    if (group->under_review || (!group->max_running && !group->subject.set->at_group_gate))
        return;
    group->under_review = true;
    g_queue_push_tail(&due, subject_ref(group));
    alarm_set(&review, 0);
}

void group_set_limit(Group *group, gint64 max_running)
{
    group->max_running = max_running;
    write_row(group, store_put);
    balance(group);
}

void group_notice_leave(Job *job)
{
    for (const Member *member = job->memberships; member; member = member->next)
        if (member->set->holder->kind == KIND_GROUP)
            return;
    if (job->marks & MARK_GROUP_GATE)
        gate_open(job, MARK_GROUP_GATE, 0);
}
