/* Arrays and heterogeneous jobs. Tasks that nobody has told apart share one Job, a bundle, so that 100,000
 * waiting tasks cost as much as one. */
#pragma once

#include "jobfs/model/job.h"

typedef struct Parts Parts;

/* Makes a job a whole of this kind. */
void parts_begin(Job *whole, JobKind kind);
void parts_free(Parts *parts);
/* Keeps the whole's counts right when a part's latest record is about to become `record`. */
void parts_count(const Job *part, const Record *record);

/* The task or component, split from its bundle if need be, or NULL. */
Job *parts_find(Job *whole, int index);
/* The parts that make up exactly `indices`, with new ones, which have no record yet, for those not known.
 * Bundles are split to fit, unless their tasks are in `state` already. The caller frees the list. */
GPtrArray *parts_cover(Job *whole, const Indices *indices, State state);
/* All parts, whether shown yet or not. The caller frees the list. */
GPtrArray *parts_all(const Job *whole);
/* Adds a part's tasks to `indices`. */
void parts_add_indices(const Job *part, Indices *indices);

/* Whether some task has ended in a state other than `done`. */
bool parts_have_failure(const Job *whole);
/* Works out the whole's own record. `sample` is a part's record that has just come. */
void parts_settle(Job *whole, const Record *sample);

/* Takes in a part from the store. Parts must come in the order they were made. */
void parts_restore(Job *part, const char *id);
