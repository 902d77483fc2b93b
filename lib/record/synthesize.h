/*
 * Records for what existed before the recording began, which the kernel never reports. They have
 * no time, so a reader acts on them at once. `first` is the stream's first event.
 */
#pragma once

#include "base/intern.h"
#include "stream/encode.h"

/* Zeroed but for `first` and the flags. */
struct task_scan {
	const struct event *first;
	bool data_mappings, namespaces;
	/* Most processes map the same few files, so a scan reads each id once. */
	struct intern files;
	VECTOR(struct build_id) ids;
};

/* Appends the threads and mappings of a process, or nothing if it is gone. */
void synthesize_from_proc(struct task_scan *scan, int pid, struct buffer *out);
/* Forgets the ids, which a rebuild would make stale. The scan stays usable. */
void task_scan_reset(struct task_scan *scan);

/* The kernel and its modules, with build ids. False if the kernel hides their addresses. */
bool synthesize_kernel(const struct event *first, struct buffer *out);
void synthesize_bpf_programs(const struct event *first, struct buffer *out);
void synthesize_cgroups(const struct event *first, struct buffer *out);
