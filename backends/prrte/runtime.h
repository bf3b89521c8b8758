/* The connection to the runtime, which is made again whenever it breaks, and what it has told. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/prrte/notice.h"

/* All run from the main loop, but `changed`, which runtime_choose() calls too. */
typedef struct {
    void (*changed)(void); /* it has become reachable or unreachable, or proved dead */
    void (*told)(const Notice *notice);
} RuntimeHandlers;

/* Attaches to the runtime that dvm= stands for, unless that is done. It waits for a few seconds at most. */
void runtime_choose(const char *setting, const RuntimeHandlers *handlers);
/* Whether it is attached, and to another than that. */
bool runtime_is_other(const char *setting);
bool runtime_is_reachable(GError **error);

/* Of Node, as last known; the caller frees the list. */
GPtrArray *runtime_hosts(void);
/* The same for its release and the file that it was found by; NULL until one has been found. */
const char *runtime_version(void);
const char *runtime_uri_file(void);

bool runtime_spawn(const Spawn *spawn, GError **error);
/* The NOTICE_ENDED of a PMIx job that has ended lately, or NULL. */
const Notice *runtime_end_of(const char *job);
/* Whether a PMIx job from before this connection is certainly gone. A runtime that is silent may still have
 * it. */
bool runtime_lacks(const char *job);
void runtime_close(void);
