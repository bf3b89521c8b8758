/* A user's system call, from its arrival to its one answer. A call that has to wait costs no thread. */
#pragma once

#include "jobfs/base/alarm.h"
#include "jobfs/tree/entry.h"

/* How long a read waits for news before it gives what is known. */
#define BRIEFLY (1400 * MILLISECONDS)
/* How long a call waits for the scheduler to answer it. The backends' own deadlines are shorter. */
#define PATIENTLY (300 * SECONDS)

/* It is reference counted, and owns all that it points to but `bytes` and `request`. */
struct Call {
    User *user;
    gid_t gid;
    pid_t pid;
    Place *place; /* the directory, if there is a name */
    char *name;
    char *text; /* a link's target, or a copy of bytes that are written */
    struct Handle *handle;
    int flags;         /* as for open(2) */
    const char *bytes; /* written, and valid until the call first waits; or read, when it is answered */
    size_t size;
    gint64 offset;
    Place *found;

    void (*reply)(Call *call, int error); /* NULL once it is answered */
    void *request;
    struct Pause *pause;
    void (*prepared)(Call *call);
    bool interrupted;
    GList link;
};

/* Takes a reference to the place. */
Call *call_new(const Call *model);
Call *call_ref(Call *call);
void call_unref(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_unref)

/* `error` is 0 or an errno. Only the first answer counts. */
void call_answer(Call *call, int error);
/* Answers with the error, if any, and explains it in the caller's `error` file. */
void call_conclude(Call *call, const GError *error);
void call_refuse(Call *call, int code, const char *message);
/* Answers a read from `size` bytes that start at its offset. */
void call_give(Call *call, const char *bytes, size_t size);
void calls_answer_all(int error);

/* Returns the data for call_resume(), which is a Done. `then` runs on that or, with ETIMEDOUT, when patience
 * runs out; but not if the call has been answered meanwhile. */
typedef void (*Then)(Call *call, const GError *error);
void *call_pause(Call *call, gint64 patience, Then then);
void call_resume(void *data, const GError *error);

/* The caller has a signal pending. A paused call heeds only those that stop a program, since programs do
 * not expect EINTR from it, and one that repeats a write would repeat a command. */
void call_interrupt(Call *call);

/* The caller's rights. The caller frees them. */
Identity *call_identity(const Call *call);
