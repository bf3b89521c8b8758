/* A submission's tag travels in what the scheduler shows as the job's command, behind TAG_MARK. */
#pragma once

#define TAG_MARK "jobfs.tag."

/* The tag in a command line, or NULL. The caller frees it. */
char *tag_in(const char *command);
