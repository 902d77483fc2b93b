/*
 * How a stream's times relate to the time of day.
 *
 * A reference is one moment as both clocks read it. It holds from its own time until the next
 * reference's, and the first also holds for all earlier times. So a new reference corrects drift
 * or a step without changing the date of any earlier sample. A time of day is in nanoseconds since
 * the Unix epoch.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* STAT_ROUND records count from the start of the recording, so they have a clock of their own. */
enum stream_clock {
	SAMPLE_CLOCK,
	ROUND_CLOCK,
	STREAM_CLOCK_COUNT
};

struct clock_reference {
	uint64_t time, time_of_day;
};

/* Sorted by `time`. Past a limit, the oldest are forgotten. */
typedef VECTOR(struct clock_reference) clock_references;

void clock_add(clock_references *clock, struct clock_reference reference);
/* The reference that holds at `time`, or NULL if there is none. */
const struct clock_reference *clock_reference_at(const clock_references *clock, uint64_t time);
/* False if there is no reference, or if `time` is not a real one. */
bool clock_time_of_day(const clock_references *clock, uint64_t time, uint64_t *time_of_day);

void encode_clock_note(struct buffer *out, enum stream_clock clock, struct clock_reference now);
/* Both ignore a version that they do not know, and return false for malformed contents. */
bool clock_read_note(clock_references clocks[STREAM_CLOCK_COUNT], struct span contents);
bool clock_read_feature(clock_references *clock, struct span clock_data);
