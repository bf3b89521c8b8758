/* Starts one process of a launch, in a session of its own. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/supervisor/launch.h"

/* Replaces the file's content by the script, if the launch has one. */
bool spawn_save_script(const Launch *launch, const char *path, GError **error);

/* Returns the child's pid, or -1. It blocks for a second at most, whatever files the child opens. With
 * Launch.stop_on_exec the child is traced, and the caller must detach from it. */
pid_t spawn_process(const Launch *launch, guint rank, const char *script_path);

/* Why that call failed, or why the child with this pid ended before its program began; or NULL. The caller
 * frees it. */
char *spawn_failure(const Launch *launch, guint rank, pid_t pid);
