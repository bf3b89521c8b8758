/* The directories that one table takes from another, and what they share. */
#pragma once

#include "jobfs/model/set.h"
#include "jobfs/tree/files.h"

extern const Entry top_entry;
extern const Directory jobs_directory, users_directory, blocks_directory, nodes_directory;
extern const Directory by_state_directory, links_directory;
extern const Directory submit_directory, named_directory, group_named_directory;

/* For Directory.list: the members of the place's set that are in the listing `Entry.detail`. */
void list_members(const Place *directory, const User *viewer, EachName each, void *data);
/* The target of a link to a job or step. The caller frees it. */
char *link_to_job(const Place *from, const Job *job);
/* The job that has this ID, or has it for the scheduler; and the search for one that is not known. */
Job *job_by_any_id(const char *id);
void seek_job(const char *id, Done done, void *data);

/* The README of a wait/ directory, which names the other entries. */
void render_wait_help(GString *out, const Place *place, const User *viewer);
#define WAIT_DIRECTORY(...)                                                               \
    {                                                                                     \
        .entries = (const Entry[]){{"README", TEXT(render_wait_help)}, __VA_ARGS__, {0}}, \
        .lists_first_only = true                                                          \
    }

// clang-format off
#define SET_ENTRIES(condition) \
    {"queue", QUEUE(false), .exists = condition}, \
    {"queue.json", QUEUE(true), .exists = condition}, \
    {"by-state", DIRECTORY(by_state_directory), .exists = condition}
#define NAME_ENTRIES(links, condition) \
    {"submit", DIRECTORY(submit_directory), .detail = LISTING_NAMES, .exists = condition, .owner_only = true}, \
    {"named", DIRECTORY(links), .detail = LISTING_NAMES, .exists = condition, .owner_only = true}
// clang-format on
