/*
 * Counts of the records in one stream. A zeroed structure is empty.
 */
#pragma once

#include "stream/loss.h"
#include "stream/sample.h"

struct record_counts {
	VECTOR(uint64_t) by_type;
	uint64_t first_time, last_time; /* of its samples; 0 without any */
	struct loss loss;
};

void record_counts_add(struct record_counts *counts, const struct stream_header *header,
		       const struct record *record);
uint64_t record_counts_samples(const struct record_counts *counts);
/* Lost samples as a share of all that were taken. */
double record_counts_lost_percent(const struct record_counts *counts);
/* Leaves it zeroed. */
void record_counts_free(struct record_counts *counts);
