/* Plays along with the notifier: shows it the tree as it was just before the change that it replays. */
#pragma once

#include "jobfs/notify/feed.h"

/* Each returns a reference, or NULL for no such entry. */
Place *replay_look_up(const Replay *replay, Place *directory, const char *name);
Place *replay_make(const Replay *replay);
/* Returns 0 or an errno. */
int replay_remove(const Replay *replay);

/* Has the model's changes replayed from now on, and calls `outdated` for each place whose attributes the
 * kernel must forget. */
void replay_changes(void (*outdated)(const Place *place));
