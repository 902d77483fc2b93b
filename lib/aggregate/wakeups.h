/*
 * Each thread's run time, and its delays from becoming runnable to running, for preport --sched.
 * See aggregate/intervals.h.
 *
 * A delay begins at a wake-up or a preemption. Threads go by the ids in the tracepoints' payloads,
 * which are those of the first PID namespace. A recording of some tasks also shows others being
 * woken and switched to, but not all their runs, so a delay is timed only once its thread has been
 * seen in a sample of its own.
 */
#pragma once

#include "aggregate/collector.h"

collector_factory wakeups_create;
