/*
 * The open descriptors of a plan: one for each source, thread and CPU. None moves once
 * counters_open() has returned.
 *
 * The kernel can leave a thread out of a switch: clone() reads an event's state before it joins the
 * list that the switch walks. The stale copy then spreads, as related threads trade their events at
 * context switches. So attached events are opened enabled where they can be, and switches are
 * repeated.
 */
#pragma once

#include "record/plan.h"

/* Running totals, those of the tasks that inherited the counter included. */
struct counter_reading {
	uint64_t value, time_enabled, time_running, lost;
};

struct counter {
	int fd, cpu, tid; /* -1: any */
	uint64_t id;
	const struct planned_event *planned;
	uint64_t lost;                   /* as much as is in the stream already */
	struct counter_reading baseline; /* when counting, what it had counted during the attach */
	bool on;                         /* as last switched */
	uint8_t repeats_owed;            /* of that switch */
};

struct counters {
	VECTOR(struct counter) all;
	number_set tids; /* with at least one counter; just -1 for whole CPUs */
	/* Some threads began during the attach, and may have inherited events as well. */
	bool may_duplicate;
};

/* Reports its own failure. Call counters_close() whatever the result. */
bool counters_open(struct counters *counters, const struct record_plan *plan,
		   const struct settings *settings, int workload_pid);
void counters_close(struct counters *counters);

/* Sets each `at_start`. The kernel's reset would spare the times, and exited tasks. */
void counters_read_baseline(const struct counters *counters);
/* Switches on the events, trackers aside, that were opened disabled. */
void counters_start(const struct counters *counters);
void counters_toggle_trackers(const struct counters *counters, bool on);
/* Switches the event called `name`, or for NULL all but trackers. False if there is none. */
bool counters_toggle(const struct counters *counters, const char *name, bool on);
/* Says the latest switches again, a few times each. Returns whether any is still to be repeated. */
bool counters_repeat_toggles(const struct counters *counters);
/* False if the kernel has no reading, as for a pinned event that lost its place. */
bool counter_read(const struct counter *counter, struct counter_reading *reading);
