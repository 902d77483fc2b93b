/*
 * A counter is one perf_event_open() descriptor. There is one for each planned event, thread and
 * CPU. Pointers to counters stay valid once counters_open() has returned.
 *
 * Enabling or disabling an event (a toggle) can miss a thread that is being created: clone() copies
 * the event's state before the copy joins the list that the ioctl walks. The stale state then
 * spreads, because related threads swap their events at context switches. So attached events are
 * opened enabled where possible, and each toggle is repeated a few times.
 */
#pragma once

#include "record/plan.h"

/* Running totals, including those of the tasks that inherited the counter. */
struct counter_reading {
	uint64_t value, time_enabled, time_running, lost;
};

struct counter {
	int fd, cpu, tid;       /* -1: any */
	uint64_t id, kernel_id; /* in the stream, and of `fd`; they differ once it is reopened */
	const struct planned_event *planned;
	uint64_t lost;                   /* how much of its loss is in the stream already */
	struct counter_reading baseline; /* with --stat: what it counted during the attach */
	struct counter_reading carried;  /* the totals of the descriptors that `fd` replaced */
	bool on;                         /* the state set by the last toggle */
	uint8_t repeats_owed;            /* how many more times to send that toggle */
};

struct counters {
	VECTOR(struct counter) all;
	number_set tids; /* the threads that have a counter; only -1 for per-CPU events */
	/* Threads started during the attach, and may have both their own and inherited events. */
	bool may_duplicate;
};

/* Reports its own failure. Call counters_close() whatever the result. */
bool counters_open(struct counters *counters, const struct record_plan *plan,
		   const struct settings *settings, int workload_pid);
void counters_close(struct counters *counters);

/* Sets each `baseline`. PERF_EVENT_IOC_RESET would not clear the times or exited tasks' counts. */
void counters_read_baseline(const struct counters *counters);
/* Enables the events that were opened disabled, except trackers. */
void counters_start(const struct counters *counters);
void counters_toggle_trackers(const struct counters *counters, bool on);
/* Toggles the event called `name`, or all but trackers for NULL. False if none matches. */
bool counters_toggle(const struct counters *counters, const char *name, bool on);
/* Stops an event for a moment, or starts it again unless it was toggled off. */
void counter_pause(const struct counter *counter, bool paused);
/* Sends the latest toggles once more. Returns whether any needs further repeats. */
bool counters_repeat_toggles(const struct counters *counters);
/* Gives a per-CPU counter a new descriptor, in the same state and ring. Returns 0 or an errno. */
int counter_reopen(const struct counters *counters, struct counter *counter, bool has_ring);
/* False if the kernel gives no reading, as for a pinned event that could not be scheduled. */
bool counter_read(const struct counter *counter, struct counter_reading *reading);
