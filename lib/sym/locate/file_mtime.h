/*
 * Whether a file is newer than a recording. A file that is overwritten in place, or that gets a
 * reused inode number on overlayfs, shows no other sign of it in a recording without build ids.
 */
#pragma once

#include <sys/stat.h>

#include "sym/locate/recorded_host.h"

/* True if the file was written after the input's own file, or after the record being read. */
bool is_newer_than_recording(const struct recorded_host *host, const struct stat *file);
