/*
 * Tells whether a file is newer than a recording. Without build ids, this is the only sign that it
 * was overwritten in place, or reuses an inode number on overlayfs.
 */
#pragma once

#include <sys/stat.h>

#include "sym/locate/recorded_host.h"

/* True if the file was written after the input's own file, or after the record being read. */
bool is_newer_than_recording(const struct recorded_host *host, const struct stat *file);
