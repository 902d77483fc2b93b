/*
 * Which processes need describing from /proc because the kernel will not report their past: those
 * that the target holds at the start and, when recording one cgroup, those moved into it later.
 */
#pragma once

#include "record/plan.h"
#include "record/synthesize.h"

struct known_tasks {
	const struct record_plan *plan;
	const struct settings *settings;
	struct task_scan scan;
	bool watches_cgroup;     /* processes can join the target unannounced */
	struct map known;        /* by pid, if it watches */
	VECTOR(uint32_t) exited; /* pids, oldest first */
};

/* `first` is the stream's first event. */
void known_tasks_init(struct known_tasks *tasks, const struct record_plan *plan,
		      const struct settings *settings, const struct event *first);
void known_tasks_free(struct known_tasks *tasks);
/* Lists the processes to describe. A workload that is yet to exec needs only a name, in `out`. */
void known_tasks_list(struct known_tasks *tasks, int workload_pid, number_set *pids,
		      struct buffer *out);
void known_tasks_describe(struct known_tasks *tasks, int pid, struct buffer *out);
/* Takes any kernel record, and describes the process of a sample if that is a stranger. */
void known_tasks_watch(struct known_tasks *tasks, const struct record *record, struct buffer *out);
