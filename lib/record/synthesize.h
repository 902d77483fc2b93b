/*
 * Synthesizes records for what existed before the recording began, which the kernel never reports.
 * They have no timestamp, so a reader applies them at once. `first` is the stream's first event.
 */
#pragma once

#include "base/intern.h"
#include "stream/encode.h"
#include "sym/types.h"

/* Set `first` and the flags, and zero the rest. */
struct task_scan {
	const struct event *first;
	bool data_mappings, namespaces;
	/* Most processes map the same few files, so their build ids are cached. */
	struct intern files;
	VECTOR(struct build_id) ids;
};

/* Appends the threads and mappings of a process, or nothing if it is gone. */
void synthesize_from_proc(struct task_scan *scan, int pid, struct buffer *out);
/* Empties the cache, since a file may be rebuilt. The scan stays usable. */
void task_scan_reset(struct task_scan *scan);

/* The kernel and its modules, with build ids. False if the kernel hides their addresses. */
bool synthesize_kernel(const struct event *first, struct buffer *out);
/* The kernels of the guests that the options describe. Reports its own failure. */
bool synthesize_guests(const struct guest_options *options, const struct event *first,
		       struct buffer *out);
void synthesize_cgroups(const struct event *first, struct buffer *out);
