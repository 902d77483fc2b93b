/*
 * --off-cpu: turns context switches into samples of blocked time.
 *
 * The kernel gives a sample with the stack each time a thread leaves a CPU, then a switch record
 * that tells whether it was preempted, and another when it runs again. If it was not preempted,
 * the sample is passed on at that last moment, with the time in between as its period. The thread
 * may wake on another CPU, so the records wait here until they can be taken in time order.
 */
#pragma once

#include "stream/header.h"

struct off_cpu;

struct off_cpu *off_cpu_create(const struct event *event);
void off_cpu_destroy(struct off_cpu *off_cpu);
/* Takes any kernel record. True if it was only meant for this, and must not reach the stream. */
bool off_cpu_consume(struct off_cpu *off_cpu, const struct record *record);
/* Some switches were lost between these times, so no interval that touches them can be trusted. */
void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until);
/* Appends the samples that ended by `time`. Every record up to then must have been given. */
void off_cpu_release(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
/* Likewise, and ends the intervals of the threads that are still blocked at `time`. */
void off_cpu_flush(struct off_cpu *off_cpu, uint64_t time, struct buffer *out);
