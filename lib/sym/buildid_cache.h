/* Copies a binary's files into perf's build-id cache; see elf/cache_entry.h. */
#pragma once

#include "sym/view.h"

/* Does nothing the second time for a binary. Reports the first failure. */
void buildid_cache_add(struct machine_view *view, const struct process *process,
		       const struct binary *binary, const char *directory);
