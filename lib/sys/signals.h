/*
 * How a command that reads streams takes SIGINT, SIGTERM and SIGHUP.
 *
 * Ctrl-C reaches every stage of a pipeline at once, and is the normal way to end a recording. The
 * recorder then ends its stream, so a stage that reads a pipe only has to carry on. Its first
 * signal just starts a timer, in case the input does not end. A second signal, a second or more
 * later, ends the process, and so does the first if the input is not a pipe.
 */
#pragma once

#include "base/common.h"

#define STOP_TIMEOUT_SECONDS 10

/* Takes the command's inputs, where none or "-" is standard input. SIGUSR2 becomes harmless too. */
void stop_signals_catch(char *const *inputs, size_t count);
/* Whether the first signal has come. */
bool stop_was_signalled(void);
/* A descriptor that becomes readable when the timer runs out, and stays so; or -1. */
int stop_timer_fd(void);
