/*
 * Times of day as people type and read them. A time of day is in nanoseconds since the Unix epoch.
 *
 * Text without a zone is local time. A local time that daylight saving skips or repeats is refused,
 * because any guess could be an hour wrong. perfpipe(7) lists the forms.
 */
#pragma once

#include <time.h>

#include "base/buffer.h"

/* From `since` up to but not including `until`. A zeroed range is not given, and holds any time. */
struct time_range {
	const char *since_text, *until_text; /* as typed, or NULL */
	uint64_t since, until;
};

static inline bool time_range_given(const struct time_range *range)
{
	return range->since_text || range->until_text;
}

/* Whether any time from `first` to `last` is in the range. */
static inline bool time_range_overlaps(const struct time_range *range, uint64_t first,
				       uint64_t last)
{
	return !time_range_given(range) || (last >= range->since && first < range->until);
}

/* Sets both ends from their texts. Returns NULL, or what is wrong with them. */
const char *time_range_resolve(struct time_range *range, uint64_t now);
/* The cli_parsers of --since and --until, for a struct time_range. */
const char *time_range_parse_since(void *range, const char *argument);
const char *time_range_parse_until(void *range, const char *argument);

/* The rows of both options, for a table of struct cli_option. */
/* clang-format off */
#define TIME_RANGE_OPTIONS(range) \
	{0, "since", "TIME", time_range_parse_since, range, \
	 "take samples from TIME on, such as 03:10, '2026-12-25 03:10' or -15m"}, \
	{0, "until", "TIME", time_range_parse_until, range, "take samples before TIME"}
/* clang-format on */

/* 0 if there is no such clock. */
uint64_t clock_ns(clockid_t clock);
uint64_t time_of_day_now(void);
/* How far local time is ahead of UTC at that time, in nanoseconds. */
int64_t local_time_offset(uint64_t time_of_day);

#define DATE_TEXT_SIZE 48
/* Local time in ISO 8601, with its offset and up to 9 `decimals`. --since reads it back. */
const char *date_text(uint64_t time_of_day, unsigned decimals, char text[DATE_TEXT_SIZE]);
