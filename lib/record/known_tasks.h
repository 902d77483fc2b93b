/*
 * Which processes need describing from /proc because the kernel will not report their past: those
 * that the target holds at the start and, when recording one cgroup, those moved into it later.
 */
#pragma once

#include "record/plan.h"
#include "record/synthesize.h"

struct roster {
	const struct plan *plan;
	const struct settings *settings;
	struct task_scan scan;
	bool watches;              /* processes can join the target unannounced */
	struct map known;          /* by pid, if it watches */
	VECTOR(uint32_t) departed; /* pids, oldest first */
};

/* `first` is the stream's first event. */
void roster_init(struct roster *roster, const struct plan *plan, const struct settings *settings,
		 const struct event *first);
void roster_free(struct roster *roster);
/* Lists the processes to describe. A workload that is yet to exec needs only a name, in `out`. */
void roster_list(struct roster *roster, int workload_pid, number_set *pids, struct buffer *out);
void roster_describe(struct roster *roster, int pid, struct buffer *out);
/* Takes any kernel record, and describes the process of a sample if that is a stranger. */
void roster_watch(struct roster *roster, const struct record *record, struct buffer *out);
