/*
 * Where to find the ELF files that a live process maps. Returned paths are the caller's to free.
 * A pid may have been reused, so callers check the file that they open.
 */
#pragma once

#include "base/cursor.h"

/* Leads to the mapped file even if it was deleted, but only CAP_SYS_ADMIN may open it. */
char *proc_map_files_path(int32_t pid, uint64_t start, uint64_t end);
/* A mapping's path as the process sees it, which matters in a container. */
char *proc_root_path(int32_t pid, const char *path);
/* The length of a mapping's path without the " (deleted)" that the kernel may add. */
int path_length_undeleted(const char *path);
/* The image of this process's vDSO. Empty if it has none. */
struct span own_vdso(void);
