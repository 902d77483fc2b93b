/*
 * Runs psplit's --exec command on each finished piece: in order, one at a time, and beside the
 * splitting, so that a slow upload does not stall the recording. A failure sets the exit status
 * and stops nothing. Ctrl-C reaches the running command too, so if that one fails it is run again.
 * A zeroed queue has no command.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

struct exec_queue {
	char *script;
	VECTOR(char *) paths; /* the first is the running child's */
	pid_t child;
	bool started_after_signal; /* so the signal to stop did not reach the child */
};

void exec_queue_init(struct exec_queue *queue, const char *command);
void exec_queue_add(struct exec_queue *queue, const char *path);
/* Collects a command that has ended and starts the next. True if one had ended. */
bool exec_queue_poll(struct exec_queue *queue);
/* Whether the piece is waiting for its command, or the command is running on it. */
bool exec_queue_holds(void *queue, const char *path);
/* Waits for all commands, but after a stop signal only until its timer runs out. */
void exec_queue_finish(struct exec_queue *queue);
