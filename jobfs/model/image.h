/* Runs a block's boot image. */
#pragma once

#include "jobfs/model/block.h"

/* Runs `IMAGE VERB BLOCK NODES` with the rights of `as`, if the block has an image, and calls `done` with the
 * block. An image that fails or outlasts boot_timeout= gives an error with its last words. */
void image_run(Block *block, const char *verb, const Identity *as, Done done);
/* Kills the image that is running, if any. Its error is ECANCELED. */
void image_cancel(Block *block);
