/*
 * The sources of names for the guests' kernels and modules.
 *
 * Each guest has a locator of its own, which knows only the files that were given for that guest
 * and those that a build id finds. So nothing is ever taken from the running kernel. A zeroed set
 * is empty.
 */
#pragma once

#include "sym/kernel/guest_files.h"
#include "sym/kernel/kernel.h"

struct guest_kernels {
	struct map by_pid;
	int32_t first_without_folder; /* the first pid that the options themselves served, or 0 */
	bool warned_of_sharing;
};

void guest_kernels_free(struct guest_kernels *guests);
/* The counterpart of `host` for a guest. It lasts as long as the set. */
struct kernels *guest_kernels_of(struct guest_kernels *guests, const struct kernels *host,
				 int32_t pid);
/*
 * For the first sample of the guest with this pid. Appends records for what the given files tell of
 * its kernel and the recording does not.
 */
void guest_kernels_describe(struct guest_kernels *guests, const struct kernels *host,
			    const struct machine *machine, int32_t pid, struct buffer *out);
