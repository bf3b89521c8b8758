/* Who may know of what, on a shared mount. It follows what the scheduler would show them. */
#pragma once

#include "jobfs/model/user.h"

/* Whether every user of the mount may know of it. */
bool access_is_public(const Subject *subject);
bool access_is_visible(const Subject *subject, const User *viewer);
/* Whether watchers may be told of what comes and goes in a listing. The model keeps quiet about jobs. */
bool access_is_announced(unsigned listing);
