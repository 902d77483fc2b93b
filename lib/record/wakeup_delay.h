/*
 * --wall: how much of a blocked thread's wait came after its wake-up, when it only lacked a CPU.
 *
 * No event of a task reliably shows its wake-ups, since those happen in whichever task is running.
 * But /proc/TID/schedstat has the thread's total time on a run queue. What its preemptions do not
 * explain of that is shared among its recent wake-ups. So a thread's total is the kernel's own, and
 * a single wait's part is an estimate. The total of a thread that has exited cannot be read, so its
 * last few wake-ups have no delay.
 *
 * For each batch of records: begin, follow the thread's switches up to the newest, end. Then take a
 * share for each wake-up that is released. A zeroed structure has seen nothing.
 */
#pragma once

#include "base/common.h"

struct wakeup_delay {
	bool is_calibrated;
	uint64_t explained; /* of the kernel's total: by released samples, or from before them */

	/* These are about the batch. */
	bool is_waiting, is_runnable;
	uint64_t since, runnable_ns, wakeups, unexplained;
};

void wakeup_delay_begin(struct wakeup_delay *delay, bool is_waiting, bool is_runnable,
			uint64_t since);
void wakeup_delay_switch_out(struct wakeup_delay *delay, bool is_runnable, uint64_t time);
void wakeup_delay_switch_in(struct wakeup_delay *delay, uint64_t time);
void wakeup_delay_end(struct wakeup_delay *delay, int tid);
/* The next wake-up's share, which is less than the `length` of its whole wait. */
uint64_t wakeup_delay_take(struct wakeup_delay *delay, uint64_t length);
