/* The kinds of file, and the rows that tables of entries are made of. */
#pragma once

#include "jobfs/model/wait.h"
#include "jobfs/tree/fresh.h"
#include "jobfs/tree/handle.h"

extern const FileType value_file;    /* gives what Entry.render wrote at the open */
extern const FileType queue_file;    /* a set's members, as a table or, with `detail`, as JSON */
extern const FileType stored_file;   /* a job's script or, with `detail`, its environment */
extern const FileType control_file;  /* `ctl` */
extern const FileType setting_file;  /* a block's value that can be written */
extern const FileType draft_file;    /* submit/NAME */
extern const FileType wait_file;     /* `detail` is the WaitKind */
extern const FileType output_file;   /* standard output or, with `detail`, standard error */
extern const FileType topology_file; /* this host's, from hwloc */

void value_open(Call *call);
void render_events(GString *out, const Place *place, const User *viewer);

#define VALUE(function, changes) \
    .file = &value_file, .render = function, .aspect = ASPECT_##changes, .prepare = fresh_subject
#define TEXT(function) .file = &value_file, .render = function
#define EVENTS VALUE(render_events, EVENTS), .lengthy = true
#define QUEUE(json) \
    .file = &queue_file, .detail = json, .aspect = ASPECT_QUEUE, .prepare = fresh_subject, .lengthy = true
#define CONTROL .file = &control_file
#define WAIT(kind) .file = &wait_file, .detail = WAIT_##kind, .prepare = fresh_for_waiting, .lengthy = true
#define DIRECTORY(table) .directory = &table
#define LISTING(table, listing) \
    .directory = &table, .detail = listing, .aspect = ASPECT_QUEUE, .prepare = fresh_subject
#define LINK(function) .target = function
#define OUTPUT(errors) \
    .file = &output_file, .detail = errors, .prepare = fresh_for_waiting, .owner_only = true, .lengthy = true
