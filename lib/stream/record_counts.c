#include "stream/record_counts.h"

/* perf gives its off-CPU totals invented times from here up. */
#define FIRST_INVENTED_TIME 0xffffffff00000000ULL

void census_add(struct census *census, const struct stream_header *header,
		const struct record *record)
{
	vector_extend(&census->by_type, record->type + 1);
	census->by_type.items[record->type]++;
	if (record->type != PERF_RECORD_SAMPLE) {
		loss_apply(&census->loss, header, record);
		return;
	}

	uint64_t time = record_time(record);

	loss_of(&census->loss, record->event)->samples++;
	if (!time || time >= FIRST_INVENTED_TIME)
		return;
	census->first_time = census->first_time ? min_u64(census->first_time, time) : time;
	census->last_time = max_u64(census->last_time, time);
}

uint64_t census_samples(const struct census *census)
{
	return census->by_type.count > PERF_RECORD_SAMPLE
		       ? census->by_type.items[PERF_RECORD_SAMPLE]
		       : 0;
}

double census_lost_percent(const struct census *census)
{
	double lost = (double)loss_total(&census->loss);

	return lost ? 100 * lost / (lost + (double)census_samples(census)) : 0;
}

void census_free(struct census *census)
{
	vector_free(&census->by_type);
	loss_free(&census->loss);
	*census = (struct census){0};
}
