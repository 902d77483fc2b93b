#include "aggregate/pairs.h"

#include "aggregate/intervals.h"
#include "base/diag.h"
#include "base/hash.h"
#include "stream/sideband.h"

#define MOST_FIELDS 4
#define DEEPEST_NESTING 1024
#define MOST_OPEN_KEYS (1 << 18)

enum {
	BEGIN,
	END
};

struct begin {
	uint64_t time;
	uint32_t stack, losses;
};

typedef VECTOR(struct begin) begin_list;

struct pair_event {
	bool is[2];
	const struct tracepoint *tracepoint;
	const struct trace_field *fields[MOST_FIELDS];
};

struct pairs {
	struct intervals intervals;
	char *words; /* a copy of the argument, which `fields` point into */
	const char *fields[MOST_FIELDS];
	size_t field_count;
	struct selection selections[2];
	struct selector selectors[2];
	struct map open; /* of begin_list, by key_of() */
	struct buffer key;
	bool has[2], lacks_field;
};

const char *pairs_check_argument(const char *argument)
{
	size_t count = 0;

	for (const char *word = argument;; word++) {
		size_t length = strcspn(word, ",");

		if (++count > 2 + MOST_FIELDS)
			return "at most 4 fields can follow BEGIN,END";
		word += length;
		if (!length || (!*word && count < 2))
			return "expected two events, as BEGIN,END";
		if (!*word)
			return NULL;
	}
}

static struct pairs *pairs_of(struct consumer *consumer)
{
	return container_of(consumer, struct pairs, intervals.consumer);
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct pairs *pairs = pairs_of(consumer);
	struct pair_event *state = memory;

	state->tracepoint = session_tracepoint(pairs->intervals.session, event);
	for (int end = BEGIN; end <= END; end++) {
		selector_forget_events(&pairs->selectors[end]);
		state->is[end] = selector_matches_event(&pairs->selectors[end], event);
		/* The event of a marker or a probe is named with its file's path, which need not be
		 * typed. */
		state->is[end] |=
			state->tracepoint && names_hold(&pairs->selections[end].events,
							span_of_string(state->tracepoint->name));
		pairs->has[end] |= state->is[end];
	}
	for (size_t i = 0; i < pairs->field_count && (state->is[BEGIN] || state->is[END]); i++) {
		if (state->tracepoint)
			state->fields[i] = tracepoint_field(state->tracepoint, pairs->fields[i]);
		if (!state->fields[i] && !pairs->lacks_field)
			diag_fail("--latency: %s has no field called %s; pdump --format json shows "
				  "the fields",
				  event->name, pairs->fields[i]);
		pairs->lacks_field |= !state->fields[i];
	}
}

static uint64_t key_of(struct pairs *pairs, const struct pair_event *state, const struct step *step)
{
	/* Each CPU has an idle task, and all have the id 0. */
	if (!pairs->field_count)
		return step->sample.tid ? (uint32_t)step->sample.tid
					: ((uint64_t)(uint32_t)step->sample.cpu + 1) << 32;
	pairs->key.size = 0;
	for (size_t i = 0; i < pairs->field_count; i++) {
		const struct trace_field *field = state->fields[i];
		struct trace_value value = {0};

		if (tracepoint_value(state->tracepoint, field, step->sample.raw, &value) &&
		    (field->kind == FIELD_STRING || field->kind == FIELD_ARRAY))
			buffer_put_span(&pairs->key, value.bytes);
		buffer_put(&pairs->key, &value.number, sizeof(value.number));
	}
	return hash_bytes(buffer_span(&pairs->key));
}

static void free_list(struct pairs *pairs, begin_list *list)
{
	pairs->intervals.event->unpaired += list->count;
	vector_free(list);
	free(list);
}

static void forget_key(struct pairs *pairs, uint64_t key)
{
	begin_list *list = map_get(&pairs->open, key);

	if (list)
		free_list(pairs, list);
	map_remove(&pairs->open, key);
}

static void forget_all(struct pairs *pairs)
{
	map_for_each(slot, &pairs->open)
		free_list(pairs, map_slot_pointer(slot));
	map_free(&pairs->open);
}

static void take_begin(struct pairs *pairs, uint64_t key, const struct step *step)
{
	struct intervals *intervals = &pairs->intervals;
	struct sample_origin origin = intervals_origin(intervals, step);
	begin_list *list = map_get(&pairs->open, key);

	if (!list) {
		if (pairs->open.count == MOST_OPEN_KEYS)
			forget_all(pairs);
		list = memory_new(begin_list);
		map_put(&pairs->open, key, list);
	}
	if (list->count == DEEPEST_NESTING) {
		list->count /= 2;
		memcpy(list->items, list->items + list->count, list->count * sizeof(*list->items));
		intervals->event->unpaired += list->count;
	}
	vector_push(list, (struct begin){step->sample.time, intervals_stack(intervals, &origin),
					 intervals->losses});
}

static void take_end(struct pairs *pairs, uint64_t key, const struct step *step)
{
	struct intervals *intervals = &pairs->intervals;
	begin_list *list = map_get(&pairs->open, key);
	const struct begin *begin = list && list->count ? &list->items[--list->count] : NULL;
	uint64_t time = step->sample.time;

	if (begin && begin->losses == intervals->losses && time >= begin->time)
		intervals_add(intervals,
			      (struct interval){time, time - begin->time,
						intervals_complete(intervals, begin->stack, step),
						.kind = INTERVAL_TIMED});
	else
		intervals->event->unpaired++;
	if (pairs->field_count && list && !list->count)
		forget_key(pairs, key);
}

static void take_sample(struct consumer *consumer, const struct step *step)
{
	struct pairs *pairs = pairs_of(consumer);
	const struct pair_event *state =
		session_event_state(pairs->intervals.session, step->record.event);

	intervals_note_sample(&pairs->intervals, &step->sample);
	if (pairs->lacks_field || step->is_group_read || !(state->is[BEGIN] || state->is[END]))
		return;

	uint64_t key = key_of(pairs, state, step);

	if (state->is[END])
		take_end(pairs, key, step);
	if (state->is[BEGIN])
		take_begin(pairs, key, step);
}

static void take_other(struct consumer *consumer, const struct step *step)
{
	struct pairs *pairs = pairs_of(consumer);
	struct task_record task;

	intervals_apply(&pairs->intervals, step);
	if (step->record.type == PERF_RECORD_EXIT && !pairs->field_count &&
	    task_parse(&step->record, &task))
		forget_key(pairs, (uint32_t)task.tid);
}

static void end_stream(struct consumer *consumer)
{
	struct pairs *pairs = pairs_of(consumer);

	forget_all(pairs);
	intervals_end_stream(&pairs->intervals);
	for (int end = BEGIN; end <= END; end++)
		selector_end_stream(&pairs->selectors[end], pairs->intervals.session->header);
}

static void finish(struct consumer *consumer)
{
	struct pairs *pairs = pairs_of(consumer);

	for (int end = BEGIN; end <= END; end++) {
		if (!pairs->has[end])
			selector_report(&pairs->selectors[end], true);
		selector_free(&pairs->selectors[end]);
		selection_free(&pairs->selections[end]);
	}
	intervals_finish(&pairs->intervals,
			 pairs->has[BEGIN] && pairs->has[END] && !pairs->lacks_field);
	buffer_free(&pairs->key);
	free(pairs->words);
	free(pairs);
}

struct consumer *pairs_create(struct session *session, struct output *output,
			      const struct collector_options *options)
{
	struct pairs *pairs = memory_new(struct pairs);
	char *rest = pairs->words = string_copy(options->argument);

	for (int end = BEGIN; end <= END; end++) {
		const char *problem =
			names_parse(&pairs->selections[end].events, strsep(&rest, ","));

		if (problem)
			diag_fail("--latency: %s", problem);
		selector_init(&pairs->selectors[end], &pairs->selections[end]);
	}
	while (rest && pairs->field_count < MOST_FIELDS)
		pairs->fields[pairs->field_count++] = strsep(&rest, ",");
	pairs->intervals.consumer = (struct consumer){.sample = take_sample,
						      .other = take_other,
						      .end_stream = end_stream,
						      .finish = finish,
						      .event_state_size = sizeof(struct pair_event),
						      .init_event = init_event};
	intervals_init(&pairs->intervals, session, output, options, options->argument, "pair");
	return &pairs->intervals.consumer;
}
