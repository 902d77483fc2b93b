/*
 * Decides which processes need records synthesized from /proc: those in the target at the start
 * and, when recording one cgroup, those that are moved into it later. The kernel reports neither.
 * It also follows which processes are in the target, to describe them again after a gap (gaps.h).
 */
#pragma once

#include "record/plan.h"
#include "record/synthesize.h"

struct known_tasks {
	const struct record_plan *plan;
	const struct settings *settings;
	struct task_scan scan;
	bool watches_cgroup; /* processes can join it with no record to say so */
	struct map known;    /* the pids that the stream has shown, to whether they have exited */
	VECTOR(uint32_t) exited; /* pids, oldest first */
};

/* `first` is the stream's first event. */
void known_tasks_init(struct known_tasks *tasks, const struct record_plan *plan,
		      const struct settings *settings, const struct event *first);
void known_tasks_free(struct known_tasks *tasks);
/* Lists the processes to describe. A workload before its exec gets only a COMM in `out`. */
void known_tasks_list(struct known_tasks *tasks, int workload_pid, number_set *pids,
		      struct buffer *out);
/* Lists the target's processes now, including those whose FORK may have been lost. */
void known_tasks_list_again(struct known_tasks *tasks, number_set *pids);
void known_tasks_add(struct known_tasks *tasks, int pid);
void known_tasks_describe(struct known_tasks *tasks, int pid, struct buffer *out);
/* Takes any kernel record, and describes the process that it shows if that has joined the cgroup.
 */
void known_tasks_watch(struct known_tasks *tasks, const struct record *record, struct buffer *out);
