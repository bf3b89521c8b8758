/* What the daemon tells `jobfs-follow STARTED CREATED`, which copies a job's output to its own and exits with
 * an errno or 0. STARTED is when the job began, in Unix seconds; a file that is older is an earlier job's.
 * CREATED, when the daemon learnt of the job, is in microseconds and tells the same within that second.
 *
 * Standard input is a socket that keeps messages apart. Each is one of these letters and then a text. */
#pragma once

#define FOLLOW_FILE 'F' /* the path of the output from now on */
#define FOLLOW_END 'E'  /* when the job ended, in Unix seconds */
