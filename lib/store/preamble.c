#include "store/preamble.h"

#include "stream/clock.h"
#include "stream/encode.h"
#include "stream/feature.h"

/* Each takes two records. More are still a loud warning, and their time is kept in full. */
#define MOST_THROTTLES 100000

static int compare_positions(const void *first, const void *second)
{
	const struct stored_source *a = *(const struct stored_source *const *)first;
	const struct stored_source *b = *(const struct stored_source *const *)second;

	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	return (a->span.first > b->span.first) - (a->span.first < b->span.first)
		       ?: (a > b) - (a < b);
}

static bool is_generic(const struct stored_source *source)
{
	return source->type == PERF_TYPE_HARDWARE || source->type == PERF_TYPE_HW_CACHE ||
	       (source->type == PERF_TYPE_SOFTWARE && source->config < PERF_COUNT_SW_DUMMY);
}

static struct event *create_event(const struct stored_source *total, uint32_t index)
{
	const struct perf_event_attr attr = {
		.type = is_generic(total) ? total->type : PERF_TYPE_RAW,
		.size = ATTR_PORTABLE_SIZE,
		.config = total->config,
		.sample_period = total->frequency ?: total->period ?: 1,
		.freq = total->frequency != 0,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW | (total->has_stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = true,
	};
	uint8_t bytes[ATTR_PORTABLE_SIZE] = {0};

	memcpy(bytes, &attr, min_u64(sizeof(attr), sizeof(bytes)));

	struct event *event = event_create(span_of(bytes, sizeof(bytes)), index);

	event_rename(event, span_of_string(total->event));
	vector_push(&event->ids, index + 1ULL);
	return event;
}

static void put_throttle(struct buffer *out, const struct event *event, uint32_t type,
			 uint64_t time)
{
	uint64_t id = event->ids.items[0];
	size_t start = encode_begin(out, type, 0);

	buffer_put(out, &(struct throttle_record){time, id, id}, sizeof(struct throttle_record));
	encode_trailer(out, event, &(struct sample){.id = id});
	encode_end(out, start);
}

static void put_losses(struct buffer *out, const struct event *event,
		       const struct stored_source *total)
{
	if (total->lost)
		encode_lost(out, event, total->lost, -1, 0);
	for (uint64_t i = 0; i < min_u64(total->throttles, MOST_THROTTLES); i++) {
		put_throttle(out, event, PERF_RECORD_THROTTLE, total->span.first);
		put_throttle(out, event, PERF_RECORD_UNTHROTTLE,
			     total->span.first + (i ? 0 : total->throttled_ns));
	}
}

static void put_events(struct stored_events *events, const source_list *sources, struct buffer *out)
{
	VECTOR(struct stored_source) totals = {0};

	vector_for_each(entry, sources) {
		const struct stored_source *source = *entry;
		uint32_t number = intern_add(&events->names, span_of_string(source->event));

		if (number >= totals.count) {
			vector_push(&totals, *source);
			continue;
		}
		totals.items[number].has_stacks |= source->has_stacks;
		totals.items[number].lost += source->lost;
		totals.items[number].throttles += source->throttles;
		totals.items[number].throttled_ns += source->throttled_ns;
	}
	vector_for_each(total, &totals) {
		struct event *event = create_event(total, (uint32_t)events->events.count);

		vector_push(&events->events, event);
		encode_attr(out, event->attr_bytes, event->ids.items, 1);
	}
	encode_event_names(out, events->events.items, events->events.count);
	for (size_t i = 0; i < totals.count; i++)
		put_losses(out, events->events.items[i], &totals.items[i]);
	vector_free(&totals);
}

static void put_shared_labels(const source_list *sources, struct buffer *out)
{
	label_list shared = {0};

	vector_for_each(label, &sources->items[0]->labels) {
		bool is_shared = true;

		vector_for_each(source, sources) {
			const char *value = labels_get(&(*source)->labels, label->key);

			is_shared &= value && !strcmp(value, label->value);
		}
		if (is_shared)
			vector_push(&shared, *label);
	}
	encode_labels_note(out, &shared);
	vector_free(&shared);
}

static void put_shared_host(const source_list *sources, struct writer *writer)
{
	const char *host = sources->items[0]->host;
	struct buffer contents = {0}, storage = {0};

	vector_for_each(source, sources) {
		if (!*host || strcmp((*source)->host, host) != 0)
			return;
	}
	feature_put_string(&contents, span_of_string(host));

	struct record feature = encode_feature(&storage, FEATURE_HOSTNAME, buffer_span(&contents));

	writer_put(writer, &feature);
	buffer_free(&contents);
	buffer_free(&storage);
}

void preamble_of_sources(struct stored_events *events, source_list *sources, uint64_t time,
			 struct writer *writer)
{
	struct buffer out = {0};

	vector_sort(sources, compare_positions);
	put_events(events, sources, &out);
	put_shared_labels(sources, &out);
	encode_clock_note(&out, SAMPLE_CLOCK, (struct clock_reference){time, time});
	writer_put_built(writer, &out);
	put_shared_host(sources, writer);
	buffer_free(&out);
}

void stored_events_free(struct stored_events *events)
{
	vector_for_each(event, &events->events)
		event_destroy(*event);
	vector_free(&events->events);
	intern_free(&events->names);
}
