/* Finds the programs that jobfs is made of. They are built and installed in one directory. */
#pragma once

/* The path of `jobfs-NAME`, beside the running program. The caller frees it. */
char *program_path(const char *name);
