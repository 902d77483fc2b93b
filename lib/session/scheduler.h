/*
 * Which thread is on which CPU, worked out from context switches and samples in time order.
 *
 * A run is one stay of a thread on a CPU; between its runs, a thread is blocked or waits for a CPU.
 * A recording of some tasks sees them leave a CPU but seldom arrive, and any recording can lose
 * records. So a run covers only the time for which there is evidence: where a switch was not seen,
 * it starts at the thread's first event or ends at its last.
 *
 * The caller owns the threads, and ends a thread's run before it frees it. It passes NULL for the
 * idle task, which is on many CPUs at once.
 */
#pragma once

#include "base/map.h"
#include "stream/sample.h"

/* The low bits of sched_switch's prev_state, of which a task that can still run has none. */
#define TASK_SLEEP_STATES 0xff

enum run_end {
	RUN_BLOCKED,
	RUN_PREEMPTED,
	RUN_EXITED,
	RUN_UNSEEN
};

/* Starts zeroed. */
struct sched_thread {
	bool running;
	bool start_is_exact; /* the switch to it was seen */
	int32_t cpu;         /* or -1 if it was not recorded */
	uint64_t run_start, run_end, last_seen;
};

struct scheduler {
	void (*run_ended)(struct scheduler *scheduler, struct sched_thread *thread,
			  enum run_end why);
	struct map cpus;
};

/* The thread was on the sample's CPU at the sample's time. */
void scheduler_running(struct scheduler *scheduler, struct sched_thread *thread,
		       const struct sample *sample, bool switched_in);
/*
 * The thread left the sample's CPU. `prev_pid` and `next_pid` are those of sched:sched_switch, or
 * -1. They are compared only with each other, since a PID namespace gives samples other ids.
 */
void scheduler_switch_out(struct scheduler *scheduler, struct sched_thread *thread,
			  const struct sample *sample, int64_t prev_pid, int64_t next_pid,
			  enum run_end why);
/* Ends the thread's run, if it has one: at `time`, or when it was last seen if that is later. */
void scheduler_end_run(struct scheduler *scheduler, struct sched_thread *thread, uint64_t time,
		       enum run_end why);
/* Forgets the CPUs. The scheduler may be used again. */
void scheduler_clear(struct scheduler *scheduler);
