/* Takes what a backend reports into the model: finds the job that a record is about, and decides whether to
 * believe it. */
#pragma once

#include "jobfs/model/job.h"

/* `worker` is as in LinkHandlers. */
void intake_records(const Records *records, const Identity *worker);
void intake_note(const Note *note, const Identity *worker);
