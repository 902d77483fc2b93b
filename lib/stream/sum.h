/*
 * A sample that stands for several, as pquery writes them.
 *
 * Its period is the sum of theirs, so any reader gets shares right. Their number is in
 * PERF_SAMPLE_RAW, where stock perf ignores it. The bytes are the same in either byte order;
 * perfpipe-stream(5) specifies them.
 */
#pragma once

#include "stream/sample.h"

#define SUM_RAW_SIZE 20

struct sample_sum {
	uint64_t count;        /* never 0 */
	double period_squares; /* the sum of the periods' squares, for margins of error */
};

/* False, with `sum` unchanged, unless `raw` holds one. */
bool sum_parse(struct span raw, struct sample_sum *sum);
/* Appends a sample's `raw`. */
void sum_encode(struct buffer *raw, struct sample_sum sum);

/* An ordinary sample is a sum of one. */
static inline struct sample_sum sample_sum(const struct sample *sample)
{
	struct sample_sum sum = {1, (double)sample->period * (double)sample->period};

	if (unlikely(sample->raw.size == SUM_RAW_SIZE))
		(void)sum_parse(sample->raw, &sum);
	return sum;
}

/* The count of a sample that has not been parsed. */
static inline uint64_t record_sample_count(const struct record *record)
{
	struct sample sample;

	return event_has(record->event, PERF_SAMPLE_RAW) &&
			       record->event->attr.type != PERF_TYPE_TRACEPOINT &&
			       sample_parse(record, &sample)
		       ? sample_sum(&sample).count
		       : 1;
}
