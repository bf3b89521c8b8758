/* Each set's table of names. */
#include "jobfs/model/names.h"

#include "jobfs/store/store.h"

Name *name_find(const Set *set, const char *text)
{
    return set && set->names ? g_hash_table_lookup(set->names, text) : NULL;
}

bool name_check(const Set *set, const char *text, GError **error)
{
    const Name *name = name_find(set, text);
    if (set->holder->gone)
        return fail(error, ENOENT, "its directory has been removed");
    if (*text == '.')
        return fail(error, EPERM,
                    "a name cannot start with a dot, as editors' and rsync's temporary files do");
    if (!name && set->names && g_hash_table_size(set->names) >= MAX_NAMES)
        return fail(error, EDQUOT, "there are already %d names here; forget some jobs", MAX_NAMES);
    if (name && name->job && set->holder->kind == KIND_GROUP && !state_is_final(name->job->record->state))
        return fail(error, EBUSY, "the group's member of this name is still live; cancel it, or wait for it");
    return true;
}

static Name *obtain(Set *set, const char *text)
{
    Name *name = name_find(set, text);
    if (name)
        return name;
    if (!set->names)
        set->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    name = g_new(Name, 1);
    *name = (Name){.set = set, .text = g_strdup(text)};
    g_hash_table_insert(set->names, name->text, name);
    return name;
}

static void drop_if_unused(Name *name)
{
    if (!name->job && !name->drafts)
        g_hash_table_remove(name->set->names, name->text);
}

void name_hold(Set *set, const char *text)
{
    obtain(set, text)->drafts++;
}

void name_release(Set *set, const char *text)
{
    Name *name = name_find(set, text);
    name->drafts--;
    drop_if_unused(name);
}

void name_restore(Set *set, const char *text, Job *job)
{
    Name *name = obtain(set, text);
    Job *earlier = name->job;
    bool group = set->holder->kind == KIND_GROUP;
    name->job = job;
    if (earlier) {
        earlier->names = g_slist_remove(earlier->names, name);
        subject_announce_entry(set->holder, LISTING_NAMES, text, false);
    }
    /* The new member comes before the old one goes, or a wait could end in between. */
    if (job) {
        job->names = g_slist_append(job->names, name);
        subject_announce_entry(set->holder, LISTING_NAMES, text, true);
        if (group)
            set_join(set, job);
    }
    if (earlier && group)
        set_leave(set, earlier);
    drop_if_unused(name);
}

void name_point(Set *set, const char *text, Job *job)
{
    g_autoptr(NameRow) row = name_row_new();
    *row = (NameRow){set->holder->key, g_strdup(text), job ? job->subject.key : 0};
    (job ? store_put : store_delete)(TABLE_NAMES, row);
    name_restore(set, row->name, job);
}

void names_move_all(Job *job, Job *heir)
{
    while (job->names) {
        const Name *name = job->names->data;
        name_point(name->set, name->text, heir);
    }
}

void names_drop_set(Set *set)
{
    g_autoptr(GList) names = set->names ? g_hash_table_get_values(set->names) : NULL;
    EACH_LINK(Name, name, names)
        name_point(set, name->text, NULL);
}
