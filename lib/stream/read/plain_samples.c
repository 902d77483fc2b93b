/* The reader's fast path: see reader_private.h. */
#include "stream/dense/reference.h"
#include "stream/read/check.h"
#include "stream/read/reader.h"
#include "stream/read/reader_private.h"
#include "stream/sample.h"

/* About one chunk of the seal, as a chunk cannot end inside a run. */
#define RUN_SIZE (4 * KIB)
#define SHORTEST_RUN_SIZE 256
#define KNOWN_ID_BITS 4

/* NULL also for the first stray id, which the normalizer must see, on the slow path. */
static inline const struct event *event_of_id(const struct reader *reader, uint64_t id)
{
	return !reader->normalizer.took_stray_sample && header_id_is_stray(&reader->header, id)
		       ? NULL
		       : header_event_by_id(&reader->header, id);
}

/* The size of the whole, plain sample at `at`, or 0. */
ALWAYS_INLINE uint32_t plain_sample_at(const struct reader *reader, const uint8_t *at,
				       const uint8_t *end, const struct event **event)
{
	const struct stream_header *header = &reader->header;

	if (unlikely(end - at < RECORD_HEADER_SIZE || load_u32(at) != PERF_RECORD_SAMPLE))
		return 0;

	uint32_t size = record_size_at(at), id_offset = header->sample_id_offset;

	if (unlikely(size > (size_t)(end - at) || size < id_offset + sizeof(uint64_t)))
		return 0;

	*event =
		id_offset ? event_of_id(reader, load_u64(at + id_offset)) : header->events.items[0];
	return *event && sample_is_plain(*event, span_of(at, size)) ? size : 0;
}

static void extend_to_run(struct reader *reader, struct record *record)
{
	const uint8_t *at = record->data + record->size, *end = reader->window.end;
	size_t limit = reader->run_size;
	const struct event *event;

	for (uint32_t size; (size_t)(at - record->data) < limit &&
			    (size = plain_sample_at(reader, at, end, &event));)
		at += size;
	record->type = RECORD_SAMPLE_RUN;
	record->size = (uint32_t)(at - record->data);
	record->event = NULL;
	reader->run_size = min_u64(limit + limit / 64, RUN_SIZE);
}

bool reader_next(struct reader *reader, struct record *record)
{
	struct window *window = &reader->window;
	const uint8_t *at = *window->at;
	const struct event *event;
	uint32_t size = plain_sample_at(reader, at, window->end, &event);

	if (unlikely(!size))
		return reader_next_slowly(reader, record);
	record_point_at(record, at, size, event);
	record->offset = window->offset_base + ((uintptr_t)at & window->offset_mask);
	if (reader->run_size)
		extend_to_run(reader, record);
	*window->at = at + record->size;
	return true;
}

/*
 * A mapped file is in no cache of the CPU's, and each size is needed to find the next sample. But
 * samples have much the same size. Of a stack dump, only what surrounds it is checked.
 */
ALWAYS_INLINE void prefetch_samples(const uint8_t *at, size_t size, bool may_have_dump)
{
	if (!may_have_dump) {
		__builtin_prefetch((const void *)((uintptr_t)at + 4 * KIB));
		__builtin_prefetch((const void *)((uintptr_t)at + 4 * KIB + CACHE_LINE));
		return;
	}
	for (uintptr_t line = 0; line < 7; line++)
		__builtin_prefetch(
			(const void *)((uintptr_t)at + 4 * size + (line - 1) * CACHE_LINE));
}

static inline bool have_same_layout(const struct event *a, const struct event *b)
{
	return a->layout.variable == b->layout.variable && a->layout.time == b->layout.time &&
	       a->layout.fixed_size == b->layout.fixed_size;
}

/*
 * Takes the plain sample at `*at`, and those after it whose events are laid out alike. `variable`
 * is that of the layout; the loop is much shorter where it is a constant.
 */
ALWAYS_INLINE struct timed_record *take_alike(const struct reader *reader,
					      const struct event *first, uint64_t variable,
					      const uint8_t *end, struct timed_record *restrict to,
					      const struct timed_record *limit)
{
	const size_t id_offset = reader->header.sample_id_offset, time_offset = first->layout.time;
	const size_t fixed_size = first->layout.fixed_size;
	const uint8_t *at = *reader->window.at;
	/* A ring has an id for each of its events. */
	struct known_id {
		uint64_t id;
		uint16_t event_index;
	} ids[1 << KNOWN_ID_BITS];
	uint64_t previous = 1; /* 0 is no time */

	for (size_t i = 0; id_offset && i < ARRAY_SIZE(ids); i++)
		ids[i] = (struct known_id){load_u64(at + id_offset), (uint16_t)first->index};
	for (; to < limit && end - at >= RECORD_HEADER_SIZE && load_u32(at) == PERF_RECORD_SAMPLE;
	     to++) {
		size_t size = record_size_at(at);
		uint16_t event_index = 0;

		if (unlikely(size < fixed_size || size > (size_t)(end - at)))
			break;
		if (id_offset) {
			uint64_t id = load_u64(at + id_offset);
			struct known_id *known = &ids[slot_of_key(id, KNOWN_ID_BITS)];

			if (unlikely(known->id != id)) {
				const struct event *event = event_of_id(reader, id);

				if (!event || !have_same_layout(event, first))
					break;
				*known = (struct known_id){id, (uint16_t)event->index};
			}
			event_index = known->event_index;
		}

		uint64_t time = load_u64(at + time_offset);

		if (unlikely(time < previous || time == UINT64_MAX))
			break;
		if (variable & ~COMMON_VARIABLE_FIELDS
			    ? !extended_sample_is_plain(reader->header.events.items[event_index],
							span_of(at, size))
			    : !body_is_plain(
				      (struct cursor){.at = at + fixed_size, .end = at + size},
				      variable))
			break;
		prefetch_samples(at, size, variable & ~COMMON_VARIABLE_FIELDS);
		*to = (struct timed_record){time, at, (uint32_t)size, event_index,
					    PERF_RECORD_SAMPLE};
		previous = time;
		at += size;
	}
	*reader->window.at = at;
	return to;
}

/* Sets the shape's event, if its samples are plain ones of that event. */
static bool find_event_of_shape(const struct reader *reader, struct decoded_shape *shape)
{
	const struct dense_form *form = &shape->shape.form;
	const size_t id_offset = reader->header.sample_id_offset;

	if (id_offset + sizeof(uint64_t) > form->head_size)
		return false;

	const struct event *event = id_offset
					    ? event_of_id(reader, load_u64(form->head + id_offset))
					    : reader->header.events.items[0];

	if (!event || event->layout.variable != PERF_SAMPLE_CALLCHAIN ||
	    event->layout.fixed_size != form->head_size || event->layout.time != form->time_at ||
	    event->layout.ip != form->ip_at || event->layout.period != form->period_at)
		return false;
	shape->event_index = (uint16_t)event->index;
	shape->slow_records = reader->slow_records;
	return true;
}

static size_t take_references(struct reader *reader, struct timed_record *restrict samples,
			      size_t most)
{
	const uint8_t *at = *reader->window.at, *end = reader->window.end;
	const struct dense_reference *reference = dense_reference_at(at, end);
	struct dense_tables *tables = reference->tables;
	struct decoded_shape *shapes = tables->shapes.items;
	uint64_t previous = 1; /* 0 is no time */
	size_t count = 0;

	for (; count < most && (reference = dense_reference_at(at, end));
	     at += sizeof(*reference)) {
		struct decoded_shape *shape = &shapes[reference->shape];

		if (unlikely(reference->time < previous || reference->time == UINT64_MAX ||
			     (shape->slow_records != reader->slow_records &&
			      !find_event_of_shape(reader, shape))))
			break;
		previous = reference->time;
		samples[count++] =
			(struct timed_record){previous, at, sizeof(*reference), shape->event_index,
					      RECORD_SAMPLE_REFERENCE};
	}
	if (count)
		tables->newest_reference = max_u64(tables->newest_reference, previous);
	*reader->window.at = at;
	return count;
}

size_t reader_next_samples(struct reader *reader, struct timed_record *samples, size_t most,
			   size_t most_bytes)
{
	const uint8_t *at = *reader->window.at, *end = reader->window.end;
	const struct timed_record *limit = samples + most, *last;
	const struct event *first;
	uint32_t size = plain_sample_at(reader, at, end, &first);

	if (reader->window.is_dense && dense_reference_at(at, end))
		return take_references(reader, samples,
				       min_u64(most, most_bytes / sizeof(struct dense_reference)));
	if (!size || !first->layout.time ||
	    reader->header.sample_id_offset + sizeof(uint64_t) > first->layout.fixed_size)
		return 0;
	end = at + min_u64((size_t)(end - at), max_u64(size, most_bytes));
	switch (first->layout.variable) {
	case 0:
		last = take_alike(reader, first, 0, end, samples, limit);
		break;
	case PERF_SAMPLE_CALLCHAIN:
		last = take_alike(reader, first, PERF_SAMPLE_CALLCHAIN, end, samples, limit);
		break;
	case PERF_SAMPLE_RAW:
		last = take_alike(reader, first, PERF_SAMPLE_RAW, end, samples, limit);
		break;
	default:
		last = take_alike(reader, first, first->layout.variable, end, samples, limit);
	}
	return (size_t)(last - samples);
}

void reader_allow_runs(struct reader *reader)
{
	reader->run_size = SHORTEST_RUN_SIZE;
}
