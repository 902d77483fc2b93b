/*
 * A perf script, whose handlers are called for the records of a session. This folder decides which
 * handler gets which record, with which arguments. An engine (see engine.h) runs the language.
 *
 * There is one script in a process, and it writes to the process's standard output. Handlers get
 * what perf gives them, except that text from the recording is escaped as in every other output.
 * No handler is called after the script has failed or exited.
 */
#pragma once

#include "script/engine.h"

/* Calls the handlers from trace_begin to trace_end. Output is flushed before each wait for input.
 */
void script_run(struct script *script, struct session *session);
/* Frees the script. Returns the status that it exited with, or 0. */
int script_close(struct script *script);
