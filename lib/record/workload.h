/*
 * The command that the recorder launches.
 *
 * The child is forked early and waits before its exec, so that events can be opened on it. It
 * starts with the signal mask, dispositions and limits that the recorder itself was given.
 */
#pragma once

#include "base/output.h"
#include "record/signals.h"

#define STATUS_RECORDER_FAILED 125

struct workload {
	int pid; /* 0 if there is none, or once it is reaped */
	const char *name;
	int start_fd; /* a socket: a byte sent lets the child exec, and an errno comes back */
	int status;   /* from waitpid() */
};

/* If the stream goes to standard output, the child's goes to standard error. Reports failure. */
bool workload_fork(struct workload *workload, char *const *command, const struct signals *signals,
		   const struct output *output, const char *output_path);
/* Returns 0 once the command runs. Otherwise reports why not, and returns 126 or 127. */
int workload_start(struct workload *workload);
/* Also reaps it. */
bool workload_has_ended(struct workload *workload);
/*
 * If it still runs, sends `first_signal` (0 if it has had one already), then SIGTERM, then SIGKILL,
 * until it ends. Its descendants then get SIGTERM.
 */
void workload_end(struct workload *workload, int first_signal);
