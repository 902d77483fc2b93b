/*
 * The files in which to look for an SDT marker that was named without a path.
 *
 * They come in rounds, and the first round that has a match decides: the attached processes' files;
 * each program in the command with its libraries, in turn, as `env` or `taskset` may come first;
 * and the files whose markers are in perf's build-id cache. Nothing here reports a failure.
 */
#pragma once

#include "base/strlist.h"
#include "probe/targets.h"

/* The distinct files with a marker that matches PROVIDER:NAME. `seen` gets all markers' names. */
strlist marker_files_find(const struct probe_targets *targets, const char *glob, strlist *seen);
/* A program's path, from $PATH unless the name has a slash; or NULL. The caller frees it. */
char *find_in_path(const char *name);
