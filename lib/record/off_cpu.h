/*
 * --off-cpu and --wall: turn context switches into samples of the time spent waiting.
 *
 * Each time a thread leaves a CPU, the kernel writes a sample with its stack, then a switch-out
 * record that says whether it was preempted. A switch-in record follows when it runs again. Unless
 * it was preempted, we then emit the sample, with the time in between as its period. The thread may
 * resume on another CPU, so records are held here and handled in time order.
 *
 * With --wall, each nanosecond of a thread is in the period of exactly one sample. A wait for a CPU
 * is emitted too, as the run-queue event; see wakeup_delay.h. The clock's samples also pass through
 * here, and each gets as its period the time that its thread has run since the one before.
 */
#pragma once

#include "stream/header.h"

struct off_cpu;

/* The last two are NULL without --wall. */
struct off_cpu *off_cpu_create(const struct event *event, const struct event *runqueue,
			       const struct event *clock);
void off_cpu_destroy(struct off_cpu *off_cpu);
/* Takes any kernel record. True if it belongs to the off-CPU event and must not be written. */
bool off_cpu_consume(struct off_cpu *off_cpu, const struct record *record);
/* Switch records were lost between these times, so intervals that overlap them are dropped. */
void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until);
/* The events were enabled at `time`, so a thread that was forked earlier may have run unseen. */
void off_cpu_note_start(struct off_cpu *off_cpu, uint64_t time);
/* Appends the samples that ended by `time`. All records up to `time` must have been consumed. */
void off_cpu_release(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
/* Like off_cpu_release(), and also ends the intervals of threads still waiting at `time`. */
void off_cpu_flush(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
