/*
 * Writes perf's build-id cache: PATH/ID/ holds the files, and .build-id/xx/yyyy links to it.
 *
 * A file appears whole or not at all, and is readable by no one who could not read the original.
 */
#pragma once

#include "sym/view.h"

/* Does nothing the second time for a binary. Reports the first failure. */
void buildid_cache_add(struct machine_view *view, const struct process *process,
		       const struct binary *binary, const char *directory);
