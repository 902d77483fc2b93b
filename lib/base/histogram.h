/*
 * The distribution of 64-bit values, in bounded memory.
 *
 * Values below 128 are counted one by one. Above that, each power of two has 64 buckets, so a
 * percentile is off by less than 0.8%, and there are at most 3,776 buckets. Only those in use take
 * memory. The count, the sum and the extremes are exact. A zeroed histogram is empty.
 */
#pragma once

#include "base/map.h"

struct histogram {
	uint64_t count, sum, least, most;
	struct map buckets; /* from a bucket's lowest value to its count */
};

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *sum, const struct histogram *part);
/* The least value that at least `percent` of the values do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_free(struct histogram *histogram);
