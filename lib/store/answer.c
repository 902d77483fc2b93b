#include "store/answer.h"

#include <math.h>

#include "store/row_binary.h"

static void parse_labels(struct cursor *row, label_list *labels)
{
	uint64_t count = cursor_varint(row);
	struct cursor keys = *row;

	for (uint64_t i = 0; i < count && !row->failed; i++)
		(void)row_span(row);
	if (cursor_varint(row) != count)
		cursor_fail(row);
	for (uint64_t i = 0; i < count && !row->failed; i++) {
		struct span key = row_span(&keys), value = row_span(row);

		if (!key.size || !*key.data || !labels_set(labels, key, value))
			cursor_fail(row);
	}
}

bool answer_parse_sources(struct answer *answer, struct cursor rows)
{
	while (cursor_left(&rows)) {
		struct stored_source source = {.host = row_string(&rows, &answer->storage)};

		source.label_set = cursor_u64(&rows);
		parse_labels(&rows, &source.labels);
		source.event = row_string(&rows, &answer->storage);
		source.position = cursor_u32(&rows);
		source.type = cursor_u32(&rows);
		source.config = cursor_u64(&rows);
		source.frequency = cursor_u64(&rows);
		source.period = cursor_u64(&rows);
		source.has_stacks = cursor_u8(&rows);
		source.samples = cursor_u64(&rows);
		source.lost = cursor_u64(&rows);
		source.throttles = cursor_u64(&rows);
		source.throttled_ns = cursor_u64(&rows);
		source.interval = cursor_u64(&rows);
		source.span.first = cursor_u64(&rows);
		source.span.last = cursor_u64(&rows);
		vector_push(&answer->sources, source);
	}
	return !rows.failed;
}

bool answer_parse_sums(struct answer *answer, struct cursor rows)
{
	for (const char *host = ""; cursor_left(&rows);) {
		struct span its_host = row_span(&rows);

		if (!span_equal(its_host, span_of_string(host)))
			host = arena_copy(&answer->storage, its_host);

		struct stored_sum sum = {host, .label_set = cursor_u64(&rows)};

		sum.time = cursor_u64(&rows);
		sum.pid = (int32_t)cursor_u32(&rows);
		sum.tid = (int32_t)cursor_u32(&rows);
		sum.stack = cursor_u64(&rows);
		sum.samples.count = cursor_u64(&rows);
		sum.period = cursor_u64(&rows);
		sum.samples.period_squares = row_double(&rows);
		if (!sum.samples.count || !isfinite(sum.samples.period_squares) ||
		    sum.samples.period_squares < 0)
			return false;
		vector_push(&answer->sums, sum);
	}
	return !rows.failed;
}

bool answer_parse_stacks(struct answer *answer, struct cursor rows)
{
	while (cursor_left(&rows)) {
		uint64_t id = cursor_u64(&rows);
		struct stored_stack head = {.event = row_string(&rows, &answer->storage)};

		head.comm = row_string(&rows, &answer->storage);
		head.cut = cursor_u8(&rows);

		struct cursor frames =
			rows_over(cursor_array(&rows, cursor_varint(&rows), sizeof(uint64_t)));
		struct stored_stack *stack =
			arena_alloc(&answer->storage, sizeof(head) + cursor_left(&frames));

		for (*stack = head; cursor_left(&frames);)
			stack->frames[stack->depth++] = cursor_u64(&frames);
		if (!stack->depth)
			return false;
		map_put(&answer->stacks, id, stack);
	}
	return !rows.failed;
}

static void parse_inlines(struct cursor *row, struct place *place, struct arena *storage)
{
	uint64_t count = cursor_varint(row);

	if (count > min_u64(DEEPEST_INLINING, cursor_left(row))) {
		cursor_fail(row);
		return;
	}

	struct inline_frame *inlines = arena_alloc(storage, count * sizeof(*inlines));

	for (uint64_t i = 0; i < count; i++)
		inlines[i] = (struct inline_frame){.function = row_string(row, storage)};
	place->inlines = inlines;
	place->inline_count = (uint32_t)count;
}

static void parse_aliases(struct cursor *row, struct stored_frame *frame, struct arena *storage)
{
	struct buffer joined = {0};

	for (uint64_t count = cursor_varint(row); count && !row->failed; count--) {
		const char *alias = row_string(row, storage);

		if (frame->aliases.count < MOST_ALIASES)
			frame->aliases.names[frame->aliases.count++] = alias;
		buffer_put_string(&joined, alias);
		buffer_put_byte(&joined, '\n');
	}
	frame->place.aliases = joined.size ? arena_copy(storage, buffer_span(&joined)) : NULL;
	buffer_free(&joined);
}

static void parse_build_id(struct cursor *row, struct build_id *id)
{
	struct span digits = row_span(row);

	for (size_t at = 0; at + 2 <= digits.size && id->size < BUILD_ID_MAX; at += 2) {
		const char pair[] = {(char)digits.data[at], (char)digits.data[at + 1], 0};

		id->bytes[id->size++] = (uint8_t)strtoul(pair, NULL, 16);
	}
}

bool answer_parse_frames(struct answer *answer, struct cursor rows)
{
	struct arena *storage = &answer->storage;

	while (cursor_left(&rows)) {
		struct stored_frame *frame = arena_new(storage, struct stored_frame);
		uint64_t id = cursor_u64(&rows);
		const char *function = row_string(&rows, storage);

		frame->place = (struct place){.id = (uint32_t)answer->frames.count,
					      .dso = &frame->dso,
					      .symbol = *function ? function : NULL};
		parse_inlines(&rows, &frame->place, storage);
		parse_aliases(&rows, frame, storage);
		frame->fde_start = cursor_u64(&rows);
		frame->dso.path = frame->dso.short_name = row_string(&rows, storage);
		parse_build_id(&rows, &frame->dso.build_id);
		frame->dso.in_kernel = cursor_u8(&rows);
		if (!map_get(&answer->frames, id))
			map_put(&answer->frames, id, frame);
	}
	return !rows.failed;
}

void answer_free(struct answer *answer)
{
	vector_for_each(source, &answer->sources)
		labels_free(&source->labels);
	vector_free(&answer->sources);
	vector_free(&answer->sums);
	map_free(&answer->stacks);
	map_free(&answer->frames);
	arena_free(&answer->storage);
}
