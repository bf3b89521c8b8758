/* What is said of a job or step, in `info` and the files that give parts of it. */
#pragma once

#include "jobfs/model/job.h"
#include "jobfs/tree/entry.h"
#include "jobfs/tree/sheet.h"

/* A job as it is shown at one moment. Any thread may read it. */
typedef struct {
    const Record *record;
    const char *user;
    char *label; /* only if the record's ID is not what users see */
} Portrait;

Portrait portrait_of(const Job *job);
void portrait_clear(Portrait *portrait);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Portrait, portrait_clear)

static inline const char *portrait_id(const Portrait *portrait)
{
    return portrait->label ? portrait->label : portrait->record->id;
}

void facts_of_job(Sheet *sheet, const Portrait *portrait);

/* For Entry.render. The first serves `info`, `info.json` and each one-value file. */
void render_job(GString *out, const Place *place, const User *viewer);
void render_usage(GString *out, const Place *place, const User *viewer);
void render_ranks(GString *out, const Place *place, const User *viewer);
