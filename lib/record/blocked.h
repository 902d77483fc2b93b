/*
 * --off-cpu on running tasks: describes the waits that began before the recording.
 *
 * The kernel gives no sample for those, so one is made from /proc, without waking the thread. That
 * shows only the stack pointer, the program counter and the stack's memory, and only to a user who
 * may trace the thread. So the stack can end early or be unknown, but the time is always counted.
 */
#pragma once

#include "base/buffer.h"
#include "stream/event.h"

/* If the thread is blocked and `time` is known, appends the sample and switch-out of its wait. */
void blocked_describe(const struct event *off_cpu, int tid, uint64_t time, struct buffer *out);
