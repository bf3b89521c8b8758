/* What all sets have: by-state/, and the README in wait/. */
#include "jobfs/tree/tables.h"

void list_members(const Place *directory, const User *viewer, EachName each, void *data)
{
    const Set *set = directory->subject->set;
    unsigned listing = directory->entry->detail;
    bool live_only = listing == LISTING_LIVE || listing < STATE_DONE;
    EACH_MEMBER(job, set) {
        if (live_only && state_is_final(job->record->state))
            break;
        if (listing_has(listing, job->record) && job_is_visible(job, viewer))
            set_each_name(set, job, job->record, listing, each, data);
    }
}

static Subject *find_member(const Place *directory, const char *name, const User *viewer G_GNUC_UNUSED)
{
    Job *job = job_resolve(name);
    return job && set_has(directory->subject->set, job) && listing_has(directory->entry->detail, job->record)
               ? &job->subject
               : NULL;
}

static char *link_to_member(const Place *place, const User *viewer G_GNUC_UNUSED)
{
    return link_to_job(place, as_job(place->subject));
}

static const Entry link_entry = {LINK(link_to_member), .aspect = ASPECT_STATE};
const Directory links_directory = {.member = &link_entry, .find = find_member, .list = list_members};

static const Entry by_state_entries[] = {
    {"pending", LISTING(links_directory, STATE_PENDING)},
    {"held", LISTING(links_directory, STATE_HELD)},
    {"starting", LISTING(links_directory, STATE_STARTING)},
    {"running", LISTING(links_directory, STATE_RUNNING)},
    {"suspended", LISTING(links_directory, STATE_SUSPENDED)},
    {"ending", LISTING(links_directory, STATE_ENDING)},
    {"unknown", LISTING(links_directory, STATE_UNKNOWN)},
    {"done", LISTING(links_directory, STATE_DONE)},
    {"failed", LISTING(links_directory, STATE_FAILED)},
    {"cancelled", LISTING(links_directory, STATE_CANCELLED)},
    {"timeout", LISTING(links_directory, STATE_TIMEOUT)},
    {"lost", LISTING(links_directory, STATE_LOST)},
    {"rejected", LISTING(links_directory, STATE_REJECTED)},
    {"live", LISTING(links_directory, LISTING_LIVE)},
    {"ended", LISTING(links_directory, LISTING_ENDED)},
    {"not-ok", LISTING(links_directory, LISTING_NOT_OK)},
    {0},
};

const Directory by_state_directory = {.entries = by_state_entries};

void render_wait_help(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    static const char *const help[][2] = {
        {"end", "a line ID STATE EXIT NAME for each job as it ends; ends when all have"},
        {"ok", "ok when all have ended and are done; otherwise fails with ECANCELED"},
        {"start", "ok when all have started; ECANCELED if one ends without starting"},
        {"events", "the history, and then each event as it happens"},
        {"stdout", "the output as it is written; ends when the job has"},
        {"stderr", "the same for errors, if they have a file of their own"},
        {"ready", "ok when the block is ready; ECANCELED if its boot fails"},
        {"free", "ok when the block is free"},
    };
    g_string_append(
        out, "Reading one of these files waits. They are not listed, so that find and grep finish.\n\n");
    EACH_ENTRY(entry, place->parent->entry->directory)
    for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
        if (g_str_equal(entry->name, help[i][0]) && entry_exists(entry, place->subject))
            g_string_append_printf(out, "%-7s %s\n", help[i][0], help[i][1]);
}
