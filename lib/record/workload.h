/*
 * The command that the recorder launches, and the signals that steer the recorder.
 *
 * The child is forked early and held before its exec, so that events can be opened on it. It
 * starts with the signal mask, dispositions and limits that the recorder itself was given.
 */
#pragma once

#include "base/output.h"
#include "record/signals.h"

#define STATUS_RECORDER_FAILED 125

struct workload {
	int pid; /* 0 if there is none, or once it is reaped */
	const char *name;
	int start_fd; /* a socket: one byte lets the child exec, and an errno comes back if it fails
		       */
	int status;   /* from waitpid() */
};

/* With `divert_output`, its standard output goes to standard error. Reports its own failure. */
bool workload_fork(struct workload *workload, char *const *command, const struct signals *signals,
		   const struct output *output, const char *output_path);
/* Returns 0 once the command runs. Otherwise reports why not, and returns 126 or 127. */
int workload_start(struct workload *workload);
/* Reaps it if so. */
bool workload_has_ended(struct workload *workload);
/*
 * Ends and reaps it, if it still runs: by `first_signal` (0 if it has had one), then SIGTERM, then
 * SIGKILL. The processes under it get SIGTERM.
 */
void workload_end(struct workload *workload, int first_signal);
