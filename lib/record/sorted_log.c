#include "record/sorted_log.h"

#include "stream/sample.h"

void sorted_log_add(struct sorted_log *log, const struct record *record)
{
	vector_push(&log->entries, (struct log_entry){.time = record_time(record),
						      .offset = log->bytes.size,
						      .event = record->event});
	buffer_put_span(&log->bytes, record_bytes(record));
}

static int compare_entries(const void *a, const void *b)
{
	const struct log_entry *left = a, *right = b;

	if (left->time != right->time)
		return left->time < right->time ? -1 : 1;
	return (left->offset > right->offset) - (left->offset < right->offset);
}

void sorted_log_sort(struct sorted_log *log)
{
	vector_sort(&log->entries, compare_entries);
}

struct record sorted_log_record(const struct sorted_log *log, const struct log_entry *entry)
{
	const uint8_t *data = log->bytes.data + entry->offset;
	struct record record;

	record_point_at(&record, data, record_size_at(data), entry->event);
	return record;
}

void sorted_log_compact(struct sorted_log *log)
{
	struct buffer kept = log->spare;
	size_t count = 0;

	kept.size = 0;
	vector_for_each(entry, &log->entries) {
		if (entry->discarded)
			continue;

		struct record record = sorted_log_record(log, entry);

		entry->offset = kept.size;
		log->entries.items[count++] = *entry;
		buffer_put_span(&kept, record_bytes(&record));
	}
	log->entries.count = count;
	log->spare = log->bytes;
	log->bytes = kept;
}

void sorted_log_free(struct sorted_log *log)
{
	vector_free(&log->entries);
	buffer_free(&log->bytes);
	buffer_free(&log->spare);
}
