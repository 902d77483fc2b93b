#include "session/counter_totals.h"

#include "base/hash.h"
#include "stream/sideband.h"

#define STAT_COUNTER_SIZE 16 /* the id, CPU and thread that open a STAT record */
#define STAT_TOTALS 3        /* the value, the time enabled and the time running */

static void restate(struct counter_totals *totals, uint64_t key, uint8_t *total, bool kept)
{
	uint64_t now = load_u64(total), before = map_get_number(&totals->read, key);
	uint64_t written = map_get_number(&totals->written, key);

	if (kept) /* a total that fell was reset */
		written = now >= before ? written + (now - before) : now;
	map_put_number(&totals->read, key, now);
	map_put_number(&totals->written, key, written);
	store_u64(total, written);
}

static struct record copy_of(struct counter_totals *totals, const struct record *record)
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

/* An inherited counter has a total for each thread, all under one id. */
static uint64_t counter_key(const struct event *event, const struct sample *sample, uint64_t id)
{
	return event->attr.inherit ? id ^ (uint64_t)sample->tid << 40 : id;
}

uint64_t counter_totals_advance(struct counter_totals *totals, const struct event *event,
				const struct sample *sample, struct read_value reading)
{
	uint64_t key = counter_key(event, sample, reading.id);
	uint64_t before = map_get_number(&totals->read, key);

	map_put_number(&totals->read, key, reading.value);
	/* A total that fell was reset. */
	return reading.value >= before ? reading.value - before : reading.value;
}

bool counter_totals_restate_sample(struct counter_totals *totals,
				   const struct stream_header *header, struct record *record,
				   const struct sample *sample,
				   bool (*keeps)(void *context, const struct event *event),
				   void *context)
{
	const struct event *event = record->event;
	struct cursor block = cursor_over(sample->extras.read);
	struct read_values values = read_values_parse(&block, event->attr.read_format);
	size_t offset = (size_t)(sample->extras.read.data - record->data);
	bool any_kept = false;

	*record = copy_of(totals, record);
	for (size_t i = 0; i < values.count; i++) {
		uint64_t id = read_values_at(&values, i).id;
		bool kept = !keeps || keeps(context, header_event_by_id(header, id) ?: event);

		restate(totals, counter_key(event, sample, id),
			totals->copy.data + offset + value_offset(values.format, i), kept);
		any_kept |= kept;
	}
	return values.count ? any_kept : !keeps || keeps(context, event);
}

static struct record restate_stat(struct counter_totals *totals, const struct record *record)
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

static struct record restate_closing_loss(struct counter_totals *totals,
					  const struct record *record, uint64_t count)
{
	struct record copy = copy_of(totals, record);
	uint64_t told = min_u64(count, map_get_number(&totals->lost_before, record->event->index));

	add_to(&totals->lost_before, record->event->index, -told);
	store_u64(totals->copy.data + RECORD_HEADER_SIZE, count - told);
	return copy;
}

struct record counter_totals_restate_other(struct counter_totals *totals,
					   const struct stream_header *header,
					   const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_STAT)
		return restate_stat(totals, record);
	if (record->type == PERF_RECORD_LOST && !record_is_lost_side_band(record) &&
	    lost_parse(record, &lost))
		add_to(&totals->lost, (header_event_by_id(header, lost.id) ?: record->event)->index,
		       lost.count);
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record_time(record) &&
	    !(record->misc & MISC_LOST_SAMPLES_BPF) && lost_parse(record, &lost))
		return restate_closing_loss(totals, record, lost.count);
	return *record;
}

void counter_totals_restart(struct counter_totals *totals)
{
	map_for_each(slot, &totals->lost)
		add_to(&totals->lost_before, slot->key, slot->value);
	map_free(&totals->lost);
	map_free(&totals->written);
}

void counter_totals_free(struct counter_totals *totals)
{
	map_free(&totals->read);
	map_free(&totals->lost);
	map_free(&totals->lost_before);
	map_free(&totals->written);
	buffer_free(&totals->copy);
}
