/*
 * The directory in which a user's commands keep what is slow to compute, and the files in it.
 *
 * Under sudo the environment may name another user's directories, so only a directory or file that
 * this user owns is ever opened. A file appears whole or not at all, but its reader must still
 * check the contents. Nothing here reports a failure: a descriptor is then -1.
 */
#pragma once

#include <sys/stat.h>

#include "base/common.h"

/* With `is_small`, it may be XDG_RUNTIME_DIR, which is in memory. */
int user_cache_directory(bool is_small);
/* Makes it if needed. */
int user_cache_subdirectory(int directory, const char *name);
int user_cache_open(int directory, const char *name, struct stat *status);
/* Replaces the file by one with these parts, which only this user can read. */
void user_cache_write(int directory, const char *name, const struct span *parts, size_t count);
