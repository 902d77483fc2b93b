/*
 * What one stream holds, counted as its records go by. A zeroed census is empty.
 */
#pragma once

#include "stream/loss.h"
#include "stream/sample.h"

struct census {
	VECTOR(uint64_t) by_type;
	uint64_t first_time, last_time; /* of its samples; 0 without any */
	struct loss loss;
};

void census_add(struct census *census, const struct stream_header *header,
		const struct record *record);
uint64_t census_samples(const struct census *census);
/* Lost samples as a share of all that were taken. */
double census_lost_percent(const struct census *census);
/* Leaves it zeroed. */
void census_free(struct census *census);
