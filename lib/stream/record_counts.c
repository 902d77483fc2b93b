#include "stream/record_counts.h"

#include "stream/sum.h"

void record_counts_add(struct record_counts *counts, const struct stream_header *header,
		       const struct record *record)
{
	vector_extend(&counts->by_type, record->type + 1);
	counts->by_type.items[record->type]++;
	if (record->type != PERF_RECORD_SAMPLE) {
		loss_apply(&counts->loss, header, record);
		return;
	}

	uint64_t time = record_time(record);

	loss_of(&counts->loss, record->event)->samples += record_sample_count(record);
	if (!time || time >= OFF_CPU_FIRST_TIME)
		return;
	counts->first_time = counts->first_time ? min_u64(counts->first_time, time) : time;
	counts->last_time = max_u64(counts->last_time, time);
}

uint64_t record_counts_samples(const struct record_counts *counts)
{
	uint64_t samples = 0;

	vector_for_each(event, &counts->loss.events)
		samples += event->samples;
	return samples;
}

double record_counts_lost_percent(const struct record_counts *counts)
{
	double lost = (double)loss_total(&counts->loss);

	return lost ? 100 * lost / (lost + (double)record_counts_samples(counts)) : 0;
}

void record_counts_free(struct record_counts *counts)
{
	vector_free(&counts->by_type);
	loss_free(&counts->loss);
	*counts = (struct record_counts){0};
}
