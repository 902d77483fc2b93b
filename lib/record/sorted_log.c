#include "record/sorted_log.h"

#include "record/batch.h"
#include "stream/sample.h"

void timeline_add(struct timeline *timeline, const struct record *record)
{
	vector_push(&timeline->moments, (struct moment){.time = record_time(record),
							.offset = timeline->bytes.size,
							.event = record->event});
	buffer_put_span(&timeline->bytes, record_bytes(record));
}

static int compare_moments(const void *a, const void *b)
{
	const struct moment *left = a, *right = b;

	if (left->time != right->time)
		return left->time < right->time ? -1 : 1;
	return (left->offset > right->offset) - (left->offset < right->offset);
}

void timeline_sort(struct timeline *timeline)
{
	vector_sort(&timeline->moments, compare_moments);
}

struct record timeline_record(const struct timeline *timeline, const struct moment *moment)
{
	struct span rest = span_of(timeline->bytes.data + moment->offset,
				   timeline->bytes.size - moment->offset);
	struct record record = {0};

	(void)batch_next(&rest, NULL, &record);
	record.event = moment->event;
	return record;
}

void timeline_compact(struct timeline *timeline)
{
	struct buffer kept = timeline->spare;
	size_t count = 0;

	kept.size = 0;
	vector_for_each(moment, &timeline->moments) {
		if (moment->discarded)
			continue;

		struct record record = timeline_record(timeline, moment);

		moment->offset = kept.size;
		timeline->moments.items[count++] = *moment;
		buffer_put_span(&kept, record_bytes(&record));
	}
	timeline->moments.count = count;
	timeline->spare = timeline->bytes;
	timeline->bytes = kept;
}

void timeline_free(struct timeline *timeline)
{
	vector_free(&timeline->moments);
	buffer_free(&timeline->bytes);
	buffer_free(&timeline->spare);
}
