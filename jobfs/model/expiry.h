/* Drops the records of ended jobs, on request and after `keep=`. */
#pragma once

#include "jobfs/model/job.h"

/* Forgets an ended job, such that a listing does not bring it back. */
void expiry_forget(Job *job);
/* Forgets what has expired, now and from now on. */
void expiry_start(void);
