/*
 * Runs psplit's --exec command on each finished piece: in order, one at a time, and beside the
 * splitting, so that a slow upload does not stall the recording. A failure sets the exit status
 * and stops nothing. A zeroed runner has no command.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

struct runner {
	char *script;
	VECTOR(char *) paths; /* the first is the running child's */
	pid_t child;
};

void runner_init(struct runner *runner, const char *command);
void runner_add(struct runner *runner, const char *path);
/* Collects a command that has ended and starts the next. True if one had ended. */
bool runner_poll(struct runner *runner);
/* Whether the piece is waiting for its command, or the command is running on it. */
bool runner_holds(void *runner, const char *path);
/* Waits for all commands, but after a stop signal only until its timer runs out. */
void runner_finish(struct runner *runner);
