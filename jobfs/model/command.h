/* The commands that `ctl` files take, as a table, and their parser. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

#define MAX_COMMAND_BYTES 4096

/* What a `ctl` file belongs to. */
typedef enum { FOR_JOB = 1, FOR_STEP = 2, FOR_SET = 4, FOR_BLOCK = 8, FOR_NODE = 16 } Target;

typedef enum {
    ACTION_VERB, /* the backend's */
    ACTION_RETRY,
    ACTION_REFRESH,
    ACTION_FORGET,
    ACTION_BOOT,
    ACTION_FREE,
    ACTION_SET_BLOCK,
} Action;

typedef struct Command Command;

typedef struct {
    const char *word, *usage;
    unsigned targets;
    Action action;
    Verb verb;     /* what the backend has to support, or VERB_COUNT */
    unsigned fits; /* on a set: the states that it takes, as bits */
    bool (*read)(Command *command, char **words, GError **error);
} CommandRow;

/* Ends with a row that has no word. */
extern const CommandRow command_table[];

struct Command {
    const CommandRow *row;
    char *line;
    unsigned states; /* from `state=`, as bits, or 0 */
    gint64 signal, rank;
    Reach reach;
    bool now;           /* `free now` */
    char *text;         /* the options in shell quoting, or a reason */
    GPtrArray *options; /* of Option, for `set` */
};

/* Reads one line. Fails with EINVAL, or E2BIG. */
Command *command_parse(const char *line, Target target, GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)
