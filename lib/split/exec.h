/*
 * Runs psplit's --exec command on each finished piece: in order, one at a time, and beside the
 * splitting, so that a slow upload does not stall the recording. A failure sets the exit status
 * and stops nothing. Ctrl-C reaches the running command too, so if that one fails it is run again.
 *
 * With `retries`, a piece whose command failed stays in the queue instead, and stays marked on the
 * disk for later runs. New pieces go first. A retry waits longer the more often its piece has
 * failed, and the more commands have failed in a row. A zeroed queue has no command.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

struct exec_job {
	char *path;
	unsigned failures;
	uint64_t not_before; /* by the monotonic clock, as are the times below */
};

struct exec_queue {
	char *script;
	bool retries;
	VECTOR(struct exec_job) fresh, failed;
	struct exec_job running; /* if there is a child */
	pid_t child;
	bool started_after_signal; /* so the signal to stop did not reach the child */
	bool gave_up;
	unsigned failures_in_row;
	uint64_t paused_until, longest_delay, last_success;
};

void exec_queue_init(struct exec_queue *queue, const char *command, bool retries);
void exec_queue_add(struct exec_queue *queue, const char *path);
/* Adds the pattern's unsent pieces that it does not have yet. */
void exec_queue_add_unsent(struct exec_queue *queue, const char *pattern);
/* Collects a command that has ended, and starts the next that is due. True if one had ended. */
bool exec_queue_poll(struct exec_queue *queue);
/* Whether the piece is waiting for its first try, or the command is running on it. */
bool exec_queue_holds(void *queue, const char *path);
/*
 * Waits for all commands, but after a stop signal only until its timer runs out. Retries go on for
 * as long as some succeed.
 */
void exec_queue_finish(struct exec_queue *queue);
