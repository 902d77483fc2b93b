/*
 * The open events and the path of their records to the output: counters, rings, drain and queue.
 * With --stat there are no rings and no drain, and counter readings go straight to the queue.
 *
 * Set `settings` and `plan`, then call open, enable, start_writing, finish and close_events.
 * Failures are reported here. `elapsed` is the time since the start, in nanoseconds.
 */
#pragma once

#include "record/drain.h"

struct recording {
	const struct settings *settings;
	struct record_plan plan;
	struct counters counters;
	struct record_preamble preamble;
	struct reopener reopener;
	ring_set rings;
	struct drain *drain;
	struct queue *queue;
	bool off_cpu_is_on;
	size_t exited_threads; /* with --stat: how many of counters.tids are known to have exited */
};

bool recording_open(struct recording *recording, int workload_pid);
/* Enables the events that start now, and synthesizes records for the tasks that already run. */
void recording_enable(struct recording *recording, int workload_pid);
bool recording_start_writing(struct recording *recording, struct output *output);
/* Enables or disables the event called `name`, or every event for NULL. */
void recording_toggle(struct recording *recording, const char *name, bool on);
/* Queues what the rings hold, or with --stat the counts so far. */
void recording_snapshot(struct recording *recording, uint64_t elapsed);
/* Tells psplit that the snapshot which began at that time of day is complete. */
void recording_end_snapshot(struct recording *recording, uint64_t began);
/* Follows CPUs that come back online and cgroups that are made again. Call it often. */
void recording_reopen_if_due(struct recording *recording);
bool recording_tasks_have_exited(struct recording *recording);
/* Disables every event and queues the remaining records. */
void recording_finish(struct recording *recording, uint64_t elapsed);
/* Leaves the queue and the preamble, which the writing thread may still be using. */
void recording_close_events(struct recording *recording);
