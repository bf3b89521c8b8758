/* What the daemon tells `jobfs-follow STARTED`, which copies a job's output to its own and exits with an
 * errno or 0. STARTED is when the job began, in Unix seconds; a file that is older is an earlier job's.
 *
 * Standard input is a socket that keeps messages apart. Each is one of these letters and then a text. */
#pragma once

#define FOLLOW_FILE 'F' /* the path of the output from now on */
#define FOLLOW_END 'E'  /* when the job ended, in Unix seconds */
