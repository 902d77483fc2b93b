/*
 * Runs one recording from start to end. It starts the workload, then waits on the rings, signals,
 * control commands and timers. Nothing is written until the events are open and the workload runs.
 */
#pragma once

#include "record/settings.h"

/* How the program should end: by `signal` if that is not 0, or else with `status`. */
struct outcome {
	int status, signal;
};

struct outcome recorder_run(const struct settings *settings);
