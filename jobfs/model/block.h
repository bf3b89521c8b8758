/* Blocks: named parts of the machine that are booted for certain users and then run their jobs. block.c keeps
 * them and takes users' changes; boot.c is their state machine. */
#pragma once

#include "jobfs/model/command.h"
#include "jobfs/model/set.h"

/* Stored as numbers. A ready block is shown as `busy` while jobs have been let in. */
typedef enum { PHASE_FREE, PHASE_BOOTING, PHASE_READY, PHASE_FREEING, PHASE_ERROR, PHASE_COUNT } Phase;

typedef struct {
    Subject subject; /* its set holds its jobs */
    BlockRow *row;
    const char *state;             /* as shown */
    const Identity *requester;     /* who asked for the boot, if not its creator */
    bool working;                  /* a reservation or an image is under way */
    bool failed;                   /* it is being freed because of an error */
    bool vanished;                 /* its reservation went while the image was booting it */
    bool evicted;                  /* a block that overlaps it waits for its turn */
    gint64 wanted_since;           /* its place in the line for nodes, or 0 */
    gint64 idle_since, settled_at; /* monotonic, or 0 */
    struct ImageRun *image;        /* while it runs */
} Block;

static inline Block *as_block(const Subject *subject)
{
    return subject->kind == KIND_BLOCK ? (Block *)subject : NULL;
}

extern GHashTable *blocks; /* name -> Block */

Block *block_find(const char *name);
bool block_names_user(const Block *block, const User *user);
Block *block_restore(const BlockRow *stored);

/* What users ask for. The scheduler decides whether they may; `done` runs when the change is stored. */
void block_define(const char *name, const Identity *identity, Done done, void *data);
void block_remove(Block *block, const Identity *identity, Done done, void *data);
/* `aspect` is ASPECT_NODES, ASPECT_USERS or ASPECT_IMAGE. */
void block_change(Block *block, Aspect aspect, const char *text, const Identity *identity, Done done,
                  void *data);
void block_command(Block *block, const Command *command, const Identity *identity, Done done, void *data);

/* Takes --block and --image out of a new job's options, and puts it at the block's gate. */
bool block_admit(Job *job, GPtrArray *options, Record *record, GError **error);
/* Follows a change of the job that has just been shown. */
void block_notice(Job *job, const Record *before);

/* Between block.c and boot.c. */
void block_save(Block *block, unsigned aspects);
bool block_has_user(const Block *block, const User *user);
/* A CONTROL about the block as it is defined. The caller frees it. */
Control *block_control(const BlockRow *row, Verb verb);
Block *block_add(gint64 key, User *creator, BlockRow *row);
void block_drop(Block *block);

/* boot.c. Moves every block on, soon, as far as it can go. */
void blocks_review(void);
/* Matches the blocks up with the scheduler's reservations. */
void blocks_take(const Machine *machine);
/* Whether any block of jobfs's own holds something, so that reservations have to be followed. */
bool blocks_are_active(void);
void block_settle_waiters(Block *block);
/* Stops a boot that is under way. */
void block_abort_boot(Block *block);
