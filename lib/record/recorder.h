/*
 * One recording from start to end: it opens the events, runs the workload, waits on the rings,
 * signals, commands and timers, and cleans up. Nothing is written until all of that has worked.
 */
#pragma once

#include "record/settings.h"

/* How the program should end: by `signal` unless that is 0, and else with `status`. */
struct outcome {
	int status, signal;
};

struct outcome recorder_run(const struct settings *settings);
