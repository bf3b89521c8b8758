/* Nodes. Each is the set of the jobs that run on it. They are not stored. */
#pragma once

#include "jobfs/link/link.h"
#include "jobfs/model/command.h"
#include "jobfs/model/set.h"

typedef struct {
    Subject subject;
    const Node *node;
    char *name;
    gint64 seen;
} Host;

extern GHashTable *hosts; /* name -> Host */

void nodes_take(const Machine *machine);
/* Follows a change of the job that has just been shown. */
void nodes_notice(Job *job, const Record *before);
void node_command(Host *host, const Command *command, const Identity *identity, Done done, void *data);

/* Sends a command about the machine, and calls `answered` when the poller has seen its effect too. */
void machine_control(const Control *control, const Identity *as, Answered answered, void *data);
