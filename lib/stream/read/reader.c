#include "stream/read/reader.h"

#include "stream/read/check.h"
#include "stream/read/folder.h"
#include "stream/read/inputs.h"
#include "stream/read/normalize.h"
#include "stream/read/pending_attrs.h"
#include "stream/sample.h"

/* About one chunk of the seal, as a chunk cannot end inside a run. */
#define RUN_SIZE (4 * KIB)
#define SHORTEST_RUN_SIZE 256
#define KNOWN_ID_BITS 4

struct reader {
	/* The fast path: buffered bytes from which samples can be taken directly. */
	struct window window;
	size_t run_size; /* 0 unless runs are allowed */

	struct stream_header header;
	struct inputs inputs;
	struct pending_attrs pending;
	struct normalizer normalizer;
	struct deferred_chains deferred;
	bool in_stream;
	uint32_t size_to_map; /* of a sample */
	const uint8_t *nowhere;
	char *only_path;
	char *const *operands; /* those that are not yet among the inputs */
	size_t operand_count;
	struct time_range range;
};

static void close_window(struct reader *reader)
{
	reader->window = (struct window){.at = &reader->nowhere};
}

struct reader *reader_create(char *const *paths, size_t count)
{
	struct reader *reader = memory_new(struct reader);

	reader->only_path = (char *)"-";
	reader->operands = count ? paths : &reader->only_path;
	reader->operand_count = count ? count : 1;
	reader->inputs.given_fd = -1;
	reader->size_to_map = UINT32_MAX;
	reader->inputs.header = reader->normalizer.header = &reader->header;
	close_window(reader);
	return reader;
}

struct reader *reader_create_from_fd(int fd, const char *name)
{
	struct reader *reader = reader_create(NULL, 0);

	reader->only_path = (char *)name;
	reader->inputs.given_fd = fd;
	return reader;
}

static void forget_stream(struct reader *reader)
{
	pending_attrs_free(&reader->pending);
	deferred_chains_free(&reader->deferred);
	header_free(&reader->header);
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	forget_stream(reader);
	normalizer_free(&reader->normalizer);
	inputs_free(&reader->inputs);
	free(reader);
}

void reader_limit_time(struct reader *reader, struct time_range range)
{
	reader->range = range;
}

static bool probe_file(const char *path, uint64_t *first)
{
	bool was_muted = diag_mute(true);
	struct reader *reader = reader_create((char *const *)&path, 1);
	bool has_stream = reader_next_stream(reader) && reader_status(reader) == STATUS_OK;
	struct record record;

	while (has_stream && reader_next(reader, &record)) {
		if (record.type == PERF_RECORD_SAMPLE) {
			(void)header_time_of_day(&reader->header, record_time(&record), first);
			break;
		}
	}
	reader_destroy(reader);
	(void)diag_mute(was_muted);
	return has_stream;
}

static void list_inputs(struct reader *reader)
{
	struct inputs *inputs = &reader->inputs;

	for (; reader->operand_count; reader->operand_count--) {
		const char *path = *reader->operands++;
		strlist found = {0};

		if (inputs->given_fd >= 0 || !strcmp(path, "-") || !is_folder(path))
			vector_push(&inputs->paths, (struct input_path){string_copy(path), false});
		else if (!folder_list(path, &reader->range, probe_file, &found))
			inputs->context.any_failure = true;
		vector_for_each(name, &found)
			vector_push(&inputs->paths, (struct input_path){*name, true});
		vector_free(&found);
	}
}

strlist reader_list_inputs(struct reader *reader)
{
	strlist names = {0};

	list_inputs(reader);
	vector_for_each(path, &reader->inputs.paths)
		vector_push(&names, string_copy(path->name));
	return names;
}

void reader_skip_inputs(struct reader *reader, size_t count)
{
	reader->inputs.next_path += count;
}

bool reader_next_stream(struct reader *reader)
{
	struct record skipped;

	list_inputs(reader);
	while (reader_next(reader, &skipped))
		continue;
	forget_stream(reader);
	reader->in_stream = inputs_next_stream(&reader->inputs);
	return reader->in_stream;
}

const char *reader_find_next_stream(struct reader *reader)
{
	list_inputs(reader);
	return inputs_find_stream(&reader->inputs) ? reader->inputs.context.name : NULL;
}

static void end_stream(struct reader *reader)
{
	struct source *source = reader->inputs.source;
	struct source_context *context = source->context;

	reader->in_stream = false;
	if (pending_attrs_failed(&reader->pending))
		context->incomplete = context->any_failure = true;
	normalize_end_stream(&reader->normalizer, source);
	if (!reader->header.events.count && !context->incomplete)
		source_damaged(source,
			       "it ends before it declares any event (at byte %llu); "
			       "its writer failed or was cut off",
			       (unsigned long long)source_offset(source));
	if (reader->pending.undeclared)
		source_damaged(source, "skipped %llu records whose event id it never declares",
			       (unsigned long long)reader->pending.undeclared);
	if (reader->deferred.unjoined)
		diag_warn(
			"%s: %llu samples have only kernel frames: their deferred call chains never came",
			reader->header.input, (unsigned long long)reader->deferred.unjoined);
}

static bool is_timed(const struct reader *reader, struct record record)
{
	if (record.type == PERF_RECORD_SAMPLE)
		return true;
	record.event = record_is_from_kernel(&record)
			       ? normalize_find_event(&reader->header, &record)
			       : NULL;
	return record.event &&
	       record.size >= RECORD_HEADER_SIZE + (uint32_t)record.event->layout.trailer_size &&
	       record_time(&record);
}

/* The next record as it was written, in an order that puts declarations first. */
static bool next_declared(struct reader *reader, struct record *record)
{
	struct pending_attrs *pending = &reader->pending;

	while (!pending_attrs_next(pending, record)) {
		if (pending->ended)
			return false;
		if (!inputs_next(&reader->inputs, record))
			pending_attrs_end(pending, &reader->header);
		else if (!pending_attrs_offer(pending, &reader->header, record,
					      pending->waiting.count && is_timed(reader, *record)))
			break;
	}
	return true;
}

static bool next_normalized(struct reader *reader, struct record *record)
{
	if (normalize_next_added(&reader->normalizer, record))
		return true;
	while (next_declared(reader, record)) {
		enum normalize_result result =
			normalize_record(&reader->normalizer, reader->inputs.source, record);

		if (result == NORMALIZE_DELIVER)
			return true;
		if (result == NORMALIZE_UNDECLARED)
			pending_attrs_keep_undeclared(&reader->pending, &reader->header, record);
	}
	return false;
}

static bool next_joined(struct reader *reader, struct record *record)
{
	while (!deferred_chains_next(&reader->deferred, record)) {
		if (reader->deferred.ended)
			return false;
		if (!next_normalized(reader, record))
			reader->deferred.ended = true;
		else if (!deferred_chains_offer(&reader->deferred, record))
			break;
	}
	return true;
}

NEVER_INLINE bool next_slow_path(struct reader *reader, struct record *record)
{
	const struct stream_header *header = &reader->header;

	close_window(reader);
	if (!reader->in_stream || reader->inputs.context.stopped)
		return false;
	if (!next_joined(reader, record)) {
		end_stream(reader);
		return false;
	}
	if (record->type == PERF_RECORD_SAMPLE && record->size >= reader->size_to_map &&
	    !reader->inputs.last_was_packed)
		source_use_map(reader->inputs.source);
	if (header->events.count && pending_attrs_is_idle(&reader->pending, header) &&
	    deferred_chains_is_idle(&reader->deferred) && !source_is_stopped(reader->inputs.source))
		(void)inputs_window(&reader->inputs, &reader->window);
	return true;
}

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
		return next_slow_path(reader, record);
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

size_t reader_next_samples(struct reader *reader, struct timed_record *samples, size_t most,
			   size_t most_bytes)
{
	const uint8_t *at = *reader->window.at, *end = reader->window.end;
	const struct timed_record *limit = samples + most, *last;
	const struct event *first;
	uint32_t size = plain_sample_at(reader, at, end, &first);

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

const struct stream_header *reader_header(const struct reader *reader)
{
	return &reader->header;
}

bool reader_stream_is_whole(const struct reader *reader)
{
	return !reader->inputs.context.incomplete;
}

enum status reader_status(const struct reader *reader)
{
	const struct source_context *context = &reader->inputs.context;

	return context->any_failure  ? STATUS_FAILED
	       : context->any_damage ? STATUS_DAMAGED
				     : STATUS_OK;
}

void reader_stop(struct reader *reader)
{
	reader->inputs.context.stopped = true;
	close_window(reader);
}

void reader_on_idle(struct reader *reader, int (*idle)(void *context), void *context)
{
	reader->inputs.context.idle = idle;
	reader->inputs.context.idle_context = context;
}

const struct span *reader_allow_mapping(struct reader *reader, uint32_t sample_size)
{
	reader->size_to_map = sample_size;
	return &reader->inputs.context.lasting;
}

bool reader_check_mapping(struct reader *reader)
{
	if (!reader->inputs.source || source_check_map(reader->inputs.source))
		return true;
	close_window(reader);
	return false;
}

void reader_allow_runs(struct reader *reader)
{
	reader->run_size = SHORTEST_RUN_SIZE;
}
