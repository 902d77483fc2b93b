/*
 * The counter readings of a `perf stat record` or `pcap-record --stat` stream.
 *
 * STAT records give each counter's running totals by position in the stream's CPU and thread maps,
 * and a STAT_ROUND closes each interval. This turns them into what each counter added in the
 * interval. A zeroed structure is empty.
 */
#pragma once

#include "stream/header.h"
#include "stream/sideband.h"

struct stat_reading {
	const struct event *event;
	int32_t cpu, tid;                                   /* -1: any */
	uint64_t value, time_enabled, time_running;         /* in this interval, unscaled */
	uint64_t total_value, total_enabled, total_running; /* since counting began */
};

struct stat_rounds {
	/* After a STAT_ROUND: its readings, by event, then thread, then CPU. */
	VECTOR(struct stat_reading) round;
	uint64_t time; /* nanoseconds since counting began */
	bool final;

	struct cpu_map cpu_map;
	thread_map threads;
	struct map totals;
	VECTOR(struct stat_total *) fresh; /* read since the last round */
};

/* Takes any record. True for a STAT_ROUND, whose results are then in `round`. */
bool stat_rounds_apply(struct stat_rounds *rounds, const struct stream_header *header,
		       const struct record *record);
void stat_rounds_free(struct stat_rounds *rounds);

/* The value that the counter would have reached had it not shared the hardware. */
uint64_t stat_reading_scaled(const struct stat_reading *reading);
