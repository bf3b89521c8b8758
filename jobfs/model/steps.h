/* A job's steps. Step `batch`, the script itself, is made from the job's own record when someone looks. */
#pragma once

#include "jobfs/model/set.h"

/* The set of a job's steps, which is made on first use. Not for a whole or a step. */
Set *steps_of(Job *job);
/* Follows a change of the job that has just been shown. */
void steps_notice(Job *job);
