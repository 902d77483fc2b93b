/*
 * --off-cpu: turns context switches into samples of blocked time.
 *
 * Each time a thread leaves a CPU, the kernel writes a sample with its stack, then a switch-out
 * record that says whether it was preempted. A switch-in record follows when it runs again. Unless
 * it was preempted, we then emit the sample, with the time in between as its period. The thread may
 * resume on another CPU, so records are held here and handled in time order.
 */
#pragma once

#include "stream/header.h"

struct off_cpu;

struct off_cpu *off_cpu_create(const struct event *event);
void off_cpu_destroy(struct off_cpu *off_cpu);
/* Takes any kernel record. True if it belongs to the off-CPU event and must not be written. */
bool off_cpu_consume(struct off_cpu *off_cpu, const struct record *record);
/* Switch records were lost between these times, so intervals that overlap them are dropped. */
void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until);
/* Appends the samples that ended by `time`. All records up to `time` must have been consumed. */
void off_cpu_release(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
/* Like off_cpu_release(), and also ends the intervals of threads still blocked at `time`. */
void off_cpu_flush(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
