/* The rules for what a new record may do to a known one. */
#pragma once

#include "jobfs/model/job.h"

/* The record that follows from `known` and `report`, or NULL if the report is to be ignored. `known` is NULL
 * for a job that is new; `kin` is then its parent's record, if any. The caller frees the result.
 *
 * A final state stands, unless the job was requeued or had only been lost. What a report leaves out of a
 * job's description is kept, and so is all that is known of a run when the report is of its end. */
Record *merge_records(const Record *known, const Record *kin, const Record *report);

/* A copy of the record, lost for this reason. The caller frees it. */
Record *merge_lost(const Record *known, const char *reason);

/* Whether a report with a job's ID is about that job, or about another that had or has the ID. `sibling` says
 * that it is about a part of the job that was not known before. */
typedef enum { KIN_SAME, KIN_OLDER, KIN_NEWER } Kinship;
Kinship merge_kinship(const Job *job, const Record *report, bool sibling);
