#include "record/wall_clock.h"

#include "base/date.h"
#include "base/diag.h"
#include "base/io.h"
#include "sys/perf_event.h"

#define TOLERANCE NS_PER_MS
#define LONGEST_INTERVAL (10 * NS_PER_SECOND)
#define MOST_TRIES 5

static uint64_t recording_time(const struct wall_clock *clock)
{
	if (clock->sampling->counting)
		return monotonic_ns() - clock->started_at + 1; /* 0 would mean no time */
	return clock->sampling->use_clock ? clock_ns(clock->sampling->clock) : perf_clock_now();
}

/* The process may be preempted between the readings, so the closest pair is taken. */
static struct clock_reference measure(const struct wall_clock *clock)
{
	struct clock_reference best = {0};
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < MOST_TRIES && shortest > TOLERANCE / 2; i++) {
		uint64_t before = time_of_day_now(), time = recording_time(clock);
		uint64_t taken = time_of_day_now() - before;

		if (time && taken < shortest) {
			shortest = taken;
			best = (struct clock_reference){time, before + taken / 2};
		}
	}
	return best;
}

static bool are_close(uint64_t a, uint64_t b)
{
	return min_u64(a - b, b - a) < TOLERANCE;
}

/* perf's clock is slow to read, so the raw clock, which runs much like it, says when to do so. */
void wall_clock_check(struct wall_clock *clock, struct buffer *notes)
{
	uint64_t raw = clock_ns(CLOCK_MONOTONIC_RAW), raw_offset = time_of_day_now() - raw;
	bool is_first = !clock->measured_at;

	if (!is_first && raw - clock->measured_at < LONGEST_INTERVAL &&
	    are_close(raw_offset, clock->raw_offset))
		return;
	clock->measured_at = raw;
	clock->raw_offset = raw_offset;

	struct clock_reference now = measure(clock);
	uint64_t offset = now.time_of_day - now.time;

	if (!now.time) {
		diag_repeated("cannot read perf's clock, so times of day may be missing or drift; "
			      "record with -k monotonic");
	} else if (is_first || !are_close(offset, clock->noted_offset)) {
		clock->noted_offset = offset;
		encode_clock_note(notes, clock->sampling->counting ? ROUND_CLOCK : SAMPLE_CLOCK,
				  now);
	}
}
