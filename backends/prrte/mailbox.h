/* The directory through which the runner and the ranks of one run talk, on a filesystem that all hosts share.
 * It outlives the runner and the runtime, and so do the results in it.
 *
 *   launch   renamed to `begun` by the first rank. If the runner can remove it, no rank will ever start
 *   script
 *   orders   appended to by the runner
 *   0, 1...  each rank's latest Word
 *
 * On the runner's host the two sides wake each other. Elsewhere they look from time to time. Every file
 * exists from the start and is opened for each look, which is all that NFS needs to show the latest. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/supervisor/launch.h"

/* Makes a rank on this host read its orders. It does no harm to a process that has taken over the pid. */
#define WAKE_SIGNAL SIGURG
#define KEY_BYTES 32

/* The reasons of ranks that were ended for something that happened elsewhere. */
#define REASON_OTHER_RANK "other-rank"
#define REASON_RUNTIME_ENDED "ended-by-runtime"
#define REASON_RUNTIME_DIED "runtime-died"

typedef struct {
    GPtrArray *reports; /* holds just the supervisor's report on this one rank */
    char *job;          /* the PMIx namespace */
    gint64 near_pid;    /* of the supervisor, if it is on the runner's host; or 0 */
    gint64 obeyed;      /* how many of the orders */
    gint64 stopped_at;  /* microseconds: when the rank ended or was told to; or 0 */
} Word;
DECLARE_SHAPE(Word, word)

static inline const Record *word_report(const Word *word)
{
    return word && word->reports ? word->reports->pdata[0] : NULL;
}

/* What a rank writes to the named pipe beside the mailboxes when it has a new Word. */
typedef struct {
    char key[KEY_BYTES];
    guint32 rank;
} Ring;
#define BELL_NAME "bell"

/* The runner's side. */
bool mailbox_create(const char *path, const Launch *launch, GError **error);
/* Makes sure that no rank starts, unless one has. Returns whether none has. */
bool mailbox_revoke(const char *path);
/* If the order cannot be written, this fails; but ORDER_END takes effect even then. */
bool mailbox_post(const char *path, const Order *order);
/* NULL if there is none, or it is being written. The caller frees it. */
Word *mailbox_hear(const char *path, guint rank);
void mailbox_remove(const char *path);

/* The launch, for a rank to start or for a runner that takes over; NULL if it was revoked. The caller frees
 * it. */
Launch *mailbox_begin(const char *path);
/* Adds the orders from byte *offset on to a shape_list(). Returns false if the runner has removed them. */
bool mailbox_collect(const char *path, off_t *offset, GPtrArray *orders);
void mailbox_say(const char *path, guint rank, const Word *word);
/* The caller frees it. */
char *mailbox_script(const char *path);
