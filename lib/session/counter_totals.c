#include "session/counter_totals.h"

#include "base/hash.h"

#define STAT_COUNTER_SIZE 16 /* the id, CPU and thread that open a STAT record */
#define STAT_TOTALS 3        /* the value, the time enabled and the time running */

static void restate(struct totals *totals, uint64_t key, uint8_t *total, bool kept)
{
	uint64_t now = load_u64(total), before = map_get_number(&totals->read, key);
	uint64_t shown = map_get_number(&totals->shown, key);

	if (kept) /* a total that fell was reset */
		shown = now >= before ? shown + (now - before) : now;
	map_put_number(&totals->read, key, now);
	map_put_number(&totals->shown, key, shown);
	store_u64(total, shown);
}

static struct record copy_of(struct totals *totals, const struct record *record)
{
	struct record copy = *record;

	totals->copy.size = 0;
	buffer_put_span(&totals->copy, record_bytes(record));
	copy.data = totals->copy.data;
	return copy;
}

static size_t value_offset(uint64_t format, size_t index)
{
	size_t times = (size_t)__builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t stride =
		1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	return format & PERF_FORMAT_GROUP ? (1 + times + index * stride) * sizeof(uint64_t) : 0;
}

bool totals_restate_sample(struct totals *totals, const struct stream_header *header,
			   const struct step *step, totals_chooser *keeps, void *context,
			   struct record *restated)
{
	const struct perf_event_attr *attr = &step->event->attr;
	struct cursor block = cursor_over(step->sample.extras.read);
	struct read_values values = read_values_parse(&block, attr->read_format);
	/* An inherited counter has a total for each thread, all under one id. */
	uint64_t thread = attr->inherit ? (uint64_t)step->sample.tid << 40 : 0;
	bool any_kept = false;

	*restated = copy_of(totals, &step->record);

	uint8_t *copied = totals->copy.data + (step->sample.extras.read.data - step->record.data);

	for (size_t i = 0; i < values.count; i++) {
		uint64_t id = read_values_at(&values, i).id;
		bool kept = keeps(context, header_event_by_id(header, id) ?: step->event);

		restate(totals, id ^ thread, copied + value_offset(attr->read_format, i), kept);
		any_kept |= kept;
	}
	return values.count ? any_kept : keeps(context, step->event);
}

static struct record restate_stat(struct totals *totals, const struct record *record)
{
	struct record copy = copy_of(totals, record);
	struct cursor body = record_body(&copy);
	struct span counter = cursor_bytes(&body, STAT_COUNTER_SIZE);
	struct span values = cursor_array(&body, STAT_TOTALS, sizeof(uint64_t));

	for (size_t at = 0; at < values.size; at += sizeof(uint64_t))
		restate(totals, hash_seeded(counter, at), (uint8_t *)values.data + at, true);
	return copy;
}

static void add_to(struct map *map, uint64_t key, uint64_t amount)
{
	map_put_number(map, key, map_get_number(map, key) + amount);
}

static struct record restate_closing_loss(struct totals *totals, const struct record *record,
					  uint64_t count)
{
	struct record copy = copy_of(totals, record);
	uint64_t told =
		min_u64(count, map_get_number(&totals->dropped_before, record->event->index));

	add_to(&totals->dropped_before, record->event->index, -told);
	store_u64(totals->copy.data + RECORD_HEADER_SIZE, count - told);
	return copy;
}

struct record totals_restate_other(struct totals *totals, const struct stream_header *header,
				   const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_STAT)
		return restate_stat(totals, record);
	if (record->type == PERF_RECORD_LOST && lost_parse(record, &lost))
		add_to(&totals->dropped,
		       (header_event_by_id(header, lost.id) ?: record->event)->index, lost.count);
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record_time(record) &&
	    !(record->misc & MISC_LOST_SAMPLES_BPF) && lost_parse(record, &lost))
		return restate_closing_loss(totals, record, lost.count);
	return *record;
}

void totals_restart(struct totals *totals)
{
	map_for_each(slot, &totals->dropped)
		add_to(&totals->dropped_before, slot->key, slot->value);
	map_free(&totals->dropped);
	map_free(&totals->shown);
}

void totals_free(struct totals *totals)
{
	map_free(&totals->read);
	map_free(&totals->dropped);
	map_free(&totals->dropped_before);
	map_free(&totals->shown);
	buffer_free(&totals->copy);
}
