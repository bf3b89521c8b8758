/* Applies the scheduler's privacy settings. */
#include "jobfs/tree/access.h"

#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/block.h"

bool access_is_public(const Subject *subject)
{
    if (!config.shared)
        return true;
    switch (subject->kind) {
    case KIND_JOB:
        return job_is_public(as_job(subject));
    case KIND_USER:
    case KIND_GROUP:
        return !link_welcome()->private_jobs;
    case KIND_BLOCK:
        return !link_welcome()->private_blocks;
    case KIND_NODE:
        return !link_welcome()->private_nodes;
    default:
        return true;
    }
}

bool access_is_visible(const Subject *subject, const User *viewer)
{
    const Block *block = as_block(subject);
    return access_is_public(subject) || user_may_act_for(viewer, subject->owner) ||
           (block && block_names_user(block, viewer));
}

bool access_is_announced(unsigned listing)
{
    Kind kind = listing == LISTING_USERS    ? KIND_USER
                : listing == LISTING_BLOCKS ? KIND_BLOCK
                : listing == LISTING_NODES  ? KIND_NODE
                                            : KIND_TOP;
    return access_is_public(&(Subject){.kind = kind});
}
