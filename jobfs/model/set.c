/* Membership, with the counts that let waits and gates decide without looking at each member. */
#include "jobfs/model/set.h"

#include <string.h>

#include "jobfs/model/block.h"
#include "jobfs/model/group.h"
#include "jobfs/model/names.h"
#include "jobfs/model/wait.h"

#define SLAB 1024

static Member *spare;

Set *set_new(Subject *holder)
{
    Set *set = g_new0(Set, 1);
    set->holder = holder;
    return set;
}

void set_free(Set *set)
{
    if (set && set->names)
        g_hash_table_unref(set->names);
    g_free(set);
}

Set *members_of(const Subject *subject)
{
    const Job *job = as_job(subject);
    return !job || job_is_whole(job) ? subject->set : NULL;
}

GPtrArray *set_members(const Set *set)
{
    GPtrArray *members = g_ptr_array_new_with_free_func(subject_unref);
    EACH_MEMBER(job, set)
        g_ptr_array_add(members, subject_ref(job));
    return members;
}

static Member **find(const Set *set, const Job *job)
{
    Member **at = (Member **)&job->memberships;
    while (*at && (*at)->set != set)
        at = &(*at)->next;
    return at;
}

bool set_has(const Set *set, const Job *job)
{
    return *find(set, job) != NULL;
}

static GQueue *queue_of(Set *set, const Record *record)
{
    return state_is_final(record->state) ? &set->ended : &set->live;
}

static void count(Set *set, const Job *job, int sign)
{
    const Record *record = job->record;
    if (state_is_final(record->state)) {
        set->not_ok += sign * (record->state != STATE_DONE);
        return;
    }
    set->unstarted += sign * !record_has_started(record);
    set->at_group_gate += sign * !!(job->marks & MARK_GROUP_GATE);
    set->at_block_gate += sign * !!(job->marks & MARK_BLOCK_GATE);
}

bool listing_has(unsigned listing, const Record *record)
{
    if (!record || !record->id)
        return false;
    if (listing == LISTING_MEMBERS)
        return true;
    if (listing == LISTING_LIVE || listing == LISTING_ENDED)
        return state_is_final(record->state) == (listing == LISTING_ENDED);
    if (listing == LISTING_NOT_OK)
        return state_is_final(record->state) && record->state != STATE_DONE;
    return listing == record->state;
}

void set_each_name(const Set *set, const Job *job, const Record *record, unsigned listing,
                   void (*each)(const char *name, void *data), void *data)
{
    /* Inside their own job, parts and steps go by what follows its ID. */
    bool inside = listing == LISTING_MEMBERS && set->holder->kind == KIND_JOB;
    if (!job->indices) {
        const char *mark = !inside            ? NULL
                           : job_is_step(job) ? strchr(record->id, '.')
                                              : strpbrk(record->id, "_+");
        each(mark ? mark + 1 : record->id, data);
        return;
    }
    int prefix = inside ? 0 : (int)strcspn(record->id, "_") + 1;
    EACH_INDEX(index, job->indices) {
        char name[64];
        g_snprintf(name, sizeof name, "%.*s%d", prefix, record->id, index);
        each(name, data);
    }
}

typedef struct {
    Subject *holder;
    unsigned listing;
    bool present;
} Move;

static void announce_name(const char *name, void *data)
{
    const Move *move = data;
    subject_announce_entry(move->holder, move->listing, name, move->present);
}

/* Either record may be NULL, for a job that comes or goes. */
static void announce(Set *set, Job *job, const Record *before, const Record *after)
{
    Subject *holder = set->holder;
    /* Anyone may watch the top, a block or a node, and an event would give the job away. */
    bool discreet = !job_is_public(job) && (holder->kind == KIND_BLOCK || !holder->owner);
    subject_stamp(holder, BIT(ASPECT_QUEUE));
    if (holder->views && !discreet) {
        bool renamed = before && after && !job->indices && g_strcmp0(before->id, after->id) != 0;
        for (unsigned listing = 0; listing <= LISTING_MEMBERS; listing++) {
            bool was = listing_has(listing, before), is = listing_has(listing, after);
            if (was && (!is || renamed))
                set_each_name(set, job, before, listing, announce_name, &(Move){holder, listing, false});
            if (is && (!was || renamed))
                set_each_name(set, job, after, listing, announce_name, &(Move){holder, listing, true});
        }
        subject_announce(holder, BIT(ASPECT_QUEUE));
    }
    if (holder->kind == KIND_GROUP)
        group_review((Group *)holder);
    else if (holder->kind == KIND_BLOCK)
        blocks_review();
}

/* Members lie side by side, so that walking a long set does not wait for memory at each step. */
static Member *take_spare(void)
{
    static GSList *slabs;
    if (!spare) {
        spare = g_new(Member, SLAB);
        slabs = g_slist_prepend(slabs, spare);
        for (int i = 0; i < SLAB; i++)
            spare[i].next = i + 1 < SLAB ? &spare[i + 1] : NULL;
    }
    Member *member = spare;
    spare = member->next;
    return member;
}

void set_join_quietly(Set *set, Job *job)
{
    Member *member = take_spare();
    *member = (Member){.link.data = job, .set = set, .reasons = 1, .next = job->memberships};
    job->memberships = member;
    g_queue_push_tail_link(queue_of(set, job->record), &member->link);
    count(set, job, 1);
}

void set_join(Set *set, Job *job)
{
    Member *member = *find(set, job);
    if (member) {
        member->reasons++;
        return;
    }
    set_join_quietly(set, job);
    announce(set, job, NULL, job->record);
    wait_notice_join(set, job);
}

static void leave(Member **at, Job *job)
{
    Member *member = *at;
    Set *set = member->set;
    g_queue_unlink(queue_of(set, job->record), &member->link);
    *at = member->next;
    member->next = spare;
    spare = member;
    count(set, job, -1);
    announce(set, job, job->record, NULL);
    if (set->holder->kind == KIND_GROUP)
        group_notice_leave(job);
    wait_settle(set->holder);
}

void set_leave(Set *set, Job *job)
{
    Member **at = find(set, job);
    if (*at && --(*at)->reasons == 0)
        leave(at, job);
}

void set_leave_all(Job *job)
{
    while (job->memberships)
        leave(&job->memberships, job);
}

void set_empty(Set *set)
{
    names_drop_set(set);
    g_autoptr(GPtrArray) members = set_members(set);
    EACH(Job, job, members) {
        Member **at = find(set, job);
        if (*at)
            leave(at, job);
    }
}

const Record *set_swap_record(Job *job, const Record *record)
{
    const Record *before = job->record;
    for (Member *member = job->memberships; member; member = member->next)
        count(member->set, job, -1);
    job->record = shape_ref(record);
    for (Member *member = job->memberships; member; member = member->next) {
        GQueue *from = queue_of(member->set, before), *to = queue_of(member->set, record);
        if (from != to) {
            g_queue_unlink(from, &member->link);
            g_queue_push_tail_link(to, &member->link);
        }
        count(member->set, job, 1);
        if (record != before)
            announce(member->set, job, before, record);
    }
    return before;
}

void set_swap_marks(Job *job, unsigned marks)
{
    for (Member *member = job->memberships; member; member = member->next)
        count(member->set, job, -1);
    job->marks = marks;
    for (Member *member = job->memberships; member; member = member->next)
        count(member->set, job, 1);
}
