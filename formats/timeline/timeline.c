/*
 * --format trace: a timeline in Trace Event JSON, which Perfetto and chrome://tracing open. Each
 * sample is written at once, as an instant on its thread; slices.h fills in the time between them.
 */
#include "formats/format.h"
#include "formats/json/payload.h"
#include "formats/timeline/slices.h"
#include "session/calls.h"
#include "stream/branch_text.h"

#define UNTIL_NEXT_BRANCH (UINT64_MAX / 4)
#define RATE_BUCKET_NS (10 * NS_PER_MS)

/* Not a session_event_state(), which a rename would free in the middle of a bucket. */
struct timeline_event {
	const struct tracepoint *tracepoint;
	const struct trace_field *prev_pid, *prev_state, *next_pid; /* for sched_switch */
	uint64_t bucket, bucket_period; /* the current 10 ms, and the periods in it so far */
};

struct timeline {
	struct consumer consumer;
	struct session *session;
	struct tracks tracks;
	struct slices slices;
	struct locations locations;
	struct location_cache cache;
	VECTOR(uint32_t) frames; /* of the current sample, outermost first */
	struct buffer name;

	struct stream_state {
		VECTOR(struct timeline_event) events; /* by index */
		bool has_switch_records, has_sched_switch;
		const struct event *stack_event; /* the one event whose stacks become slices */
		uint64_t round_start, latest_time;
		struct calls calls;
		uint64_t untimed_branches;
	} stream;
};

static struct timeline *timeline_of(struct consumer *consumer)
{
	return container_of(consumer, struct timeline, consumer);
}

static void add_new_events(struct timeline *timeline)
{
	struct stream_state *stream = &timeline->stream;
	const struct stream_header *header = timeline->session->header;

	while (stream->events.count < header->events.count) {
		const struct event *event = header->events.items[stream->events.count];
		struct timeline_event state = {
			.tracepoint = session_tracepoint(timeline->session, event)};

		if (state.tracepoint && !strcmp(state.tracepoint->name, "sched_switch")) {
			state.prev_pid = tracepoint_field(state.tracepoint, "prev_pid");
			state.prev_state = tracepoint_field(state.tracepoint, "prev_state");
			state.next_pid = tracepoint_field(state.tracepoint, "next_pid");
		}
		stream->has_switch_records |= event->attr.context_switch;
		stream->has_sched_switch |= state.prev_pid != NULL;
		vector_push(&stream->events, state);
	}
}

/* Returns the record's time, or the latest so far if it has no real one. */
static uint64_t advance_time(struct timeline *timeline, const struct step *step)
{
	uint64_t time = record_time(&step->record);

	if (!time || time >= OFF_CPU_FIRST_TIME)
		return timeline->stream.latest_time;
	timeline->stream.latest_time = max_u64(timeline->stream.latest_time, time);
	return time;
}

/* The time that one sample stands for, or 0 if the event does not sample at a fixed rate. */
static uint64_t interval_of(const struct step *step)
{
	const struct perf_event_attr *attr = &step->record.event->attr;

	if (event_is_clock(step->record.event))
		return step->sample.period;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT || !attr->freq ||
	    !attr->sample_freq)
		return 0;
	return NS_PER_SECOND / attr->sample_freq;
}

static void read_frames(struct timeline *timeline, const struct event *event)
{
	const struct stack *stack = session_stack_from_ip(timeline->session, LOOKUP_FUNCTIONS);
	bool expand_inlines = session_has_stacks(timeline->session, event);

	timeline->frames.count = 0;
	if (stack->cut)
		vector_push(&timeline->frames, SLICE_CUT);
	for (size_t i = stack->count; i--;) {
		const struct location *location = location_at(
			&timeline->locations,
			location_of(&timeline->cache, &stack->frames[i], expand_inlines));

		for (uint32_t depth = location->frame_count; depth--;)
			vector_push(&timeline->frames, location->frames[depth].function);
	}
}

static const char *frame_name(const struct timeline *timeline, size_t index)
{
	return slices_frame_name(&timeline->slices, timeline->frames.items[index]);
}

static void put_stack(struct timeline *timeline)
{
	struct buffer *out = timeline->tracks.out;

	buffer_put_string(out, "\"stack\":[");
	for (size_t i = timeline->frames.count; i--;) {
		text_json(out, span_of_string(frame_name(timeline, i)));
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
	buffer_put_byte(out, ',');
}

static void put_instant(struct timeline *timeline, const struct step *step,
			const struct tracepoint *tracepoint, bool with_stack)
{
	struct tracks *tracks = &timeline->tracks;
	struct buffer *out = tracks->out;

	tracks_begin_event(tracks, 'i', track_of_thread(tracks, step->thread),
			   advance_time(timeline, step));
	json_string(out, "name",
		    tracepoint ? step->record.event->name
			       : frame_name(timeline, timeline->frames.count - 1));
	json_string(out, "cat", step->record.event->name);
	buffer_put_string(out, ",\"s\":\"t\",\"args\":{");
	if (with_stack)
		put_stack(timeline);
	if (!tracepoint || !tracepoint_field(tracepoint, "period")) {
		buffer_put_string(out, "\"period\":");
		text_decimal(out, step->sample.period, 0);
		buffer_put_byte(out, ',');
	}
	if (tracepoint && !step->is_group_read)
		json_put_fields(out, tracepoint, step->sample.raw);
	json_close(out, '}');
	tracks_end_event(tracks);
}

/* A viewer draws a counter at its last value, so a gap must start with a zero. */
static void close_bucket(struct timeline *timeline, struct timeline_event *state,
			 const struct event *event, uint64_t next)
{
	if (state->bucket_period) {
		timeline->name.size = 0;
		text_format(&timeline->name, "%s per 10 ms", event->name);
		tracks_put_counter(&timeline->tracks, buffer_string(&timeline->name),
				   state->bucket * RATE_BUCKET_NS, state->bucket_period);
		if (next != state->bucket + 1)
			tracks_put_counter(&timeline->tracks, buffer_string(&timeline->name),
					   (state->bucket + 1) * RATE_BUCKET_NS, 0);
	}
	state->bucket = next;
	state->bucket_period = 0;
}

static uint32_t function_of(struct timeline *timeline, uint64_t address)
{
	struct frame frame = session_frame_at(timeline->session, address, LOOKUP_FUNCTIONS);

	return location_at(&timeline->locations, location_of(&timeline->cache, &frame, false))
		->frames[0]
		.function;
}

/* longjmp() and exceptions end calls by a jump into the middle of a caller. */
static void unwind_by_jump(struct timeline *timeline, const struct sample *jump, call_list *calls)
{
	uint32_t target = function_of(timeline, jump->addr);

	if (target == function_of(timeline, jump->ip))
		return;

	struct frame frame = session_frame_at(timeline->session, jump->addr, LOOKUP_FUNCTIONS);

	for (size_t i = calls->count; frame.place->symbol && frame_offset(&frame) && i--;) {
		if (calls->items[i].caller == target) {
			calls->count = i;
			return;
		}
	}
}

/* A decoded branch leaves the thread in its target's function, under the unfinished calls. */
static void follow_branch(struct timeline *timeline, const struct step *step,
			  const struct branch_info *info)
{
	const struct sample *sample = &step->sample;
	uint32_t caller = info->flags & BRANCH_FLAG_CALL ? function_of(timeline, sample->ip) : 0;
	call_list *calls = calls_follow(&timeline->stream.calls, sample, info, caller);
	struct step timed = *step;

	if (info->flags == BRANCH_FLAG_BRANCH)
		unwind_by_jump(timeline, sample, calls);
	timeline->stream.stack_event = step->record.event;
	timed.sample.time = sample->time ?: ++timeline->stream.untimed_branches;
	timeline->frames.count = 0;
	vector_for_each(call, calls)
		vector_push(&timeline->frames, call->caller);
	vector_push(&timeline->frames, function_of(timeline, sample->addr ?: sample->ip));
	slices_stack(&timeline->slices, &timed, timeline->frames.items, timeline->frames.count,
		     sample->time ? UNTIL_NEXT_BRANCH : 1);
}

static void put_sample(struct timeline *timeline, const struct step *step,
		       struct timeline_event *state)
{
	const struct event *event = step->record.event;
	struct stream_state *stream = &timeline->stream;
	uint64_t interval = interval_of(step),
		 bucket = advance_time(timeline, step) / RATE_BUCKET_NS;
	bool has_stack = session_has_stacks(timeline->session, event);

	/* A tracepoint is named after its event, so without a stack it needs no symbols. */
	if (has_stack || !state->tracepoint)
		read_frames(timeline, event);
	if (interval && !stream->stack_event)
		stream->stack_event = event;
	if (event == stream->stack_event)
		slices_stack(&timeline->slices, step, timeline->frames.items,
			     timeline->frames.count, interval);
	put_instant(timeline, step, state->tracepoint,
		    has_stack && (event != stream->stack_event || step->sample.tid <= 0));
	if (bucket > state->bucket)
		close_bucket(timeline, state, event, bucket);
	state->bucket_period += step->sample.period;
}

static int64_t field_number(const struct timeline_event *state, const struct trace_field *field,
			    struct span raw)
{
	struct trace_value value;

	return field && tracepoint_value(state->tracepoint, field, raw, &value)
		       ? (int64_t)value.number
		       : -1;
}

static void follow_sample(struct timeline *timeline, const struct step *step, bool selected)
{
	const struct stream_state *stream = &timeline->stream;
	struct slices *slices = &timeline->slices;
	struct span raw = step->sample.raw;
	struct branch_info info;

	(void)advance_time(timeline, step);
	add_new_events(timeline);

	struct timeline_event *state = &stream->events.items[step->record.event->index];

	if ((stream->has_switch_records || stream->has_sched_switch) &&
	    !event_is_off_cpu(step->record.event))
		scheduler_running(&slices->scheduler, slices_thread(slices, step), &step->sample,
				  false);
	if (selected && event_is_each_branch(step->record.event) &&
	    sample_branch_info(step->record.event, &step->sample, &info))
		follow_branch(timeline, step, &info);
	else if (selected)
		put_sample(timeline, step, state);
	if (state->prev_pid && !stream->has_switch_records && !step->is_group_read)
		scheduler_switch_out(&slices->scheduler, slices_thread(slices, step), &step->sample,
				     field_number(state, state->prev_pid, raw),
				     field_number(state, state->next_pid, raw),
				     field_number(state, state->prev_state, raw) & TASK_SLEEP_STATES
					     ? RUN_BLOCKED
					     : RUN_PREEMPTED);
}

static void take_sample(struct consumer *consumer, const struct step *step)
{
	follow_sample(timeline_of(consumer), step, true);
}

/* A sample that only --event left out still shows when its thread ran. */
static void take_skipped(struct consumer *consumer, const struct step *step)
{
	if (session_skipped_for_event(timeline_of(consumer)->session))
		follow_sample(timeline_of(consumer), step, false);
}

static void take_switch(struct slices *slices, const struct step *step,
			const struct switch_record *change)
{
	struct sched_thread *thread = slices_thread(slices, step);

	if (change->out)
		scheduler_switch_out(&slices->scheduler, thread, &step->sample, -1, -1,
				     change->preempted ? RUN_PREEMPTED : RUN_BLOCKED);
	else
		scheduler_running(&slices->scheduler, thread, &step->sample, true);
}

/* A line across all tracks. `count` is left out if it is 0. */
static void put_loss(struct timeline *timeline, const struct step *step, const char *name,
		     uint64_t id, uint64_t count)
{
	struct tracks *tracks = &timeline->tracks;
	const struct event *event = id ? header_event_by_id(timeline->session->header, id) : NULL;

	tracks_begin_event(tracks, 'i', track_of_recording(tracks), advance_time(timeline, step));
	json_string(tracks->out, "name", name);
	buffer_put_string(tracks->out, ",\"cat\":\"loss\",\"s\":\"g\",\"args\":{\"event\":");
	text_json(tracks->out, span_of_string((event ? event : step->record.event)->name));
	if (count)
		json_unsigned(tracks->out, "count", count);
	buffer_put_byte(tracks->out, '}');
	tracks_end_event(tracks);
}

static void put_reading(struct timeline *timeline, const struct stat_reading *reading,
			uint64_t time, uint64_t value)
{
	struct buffer *name = &timeline->name;

	name->size = 0;
	buffer_put_string(name, reading->event->name);
	if (reading->cpu != -1)
		text_format(name, " on CPU %d", reading->cpu);
	if (reading->tid != -1 && timeline->session->stat.threads.count > 1)
		text_format(name, " in thread %d", reading->tid);
	tracks_put_counter(&timeline->tracks, buffer_string(name), time, value);
}

/* What was counted in an interval is drawn over that interval, from its start. */
static void take_stat_round(struct consumer *consumer, const struct step *step)
{
	struct timeline *timeline = timeline_of(consumer);
	const struct stat_rounds *stat = &timeline->session->stat;

	(void)step;
	vector_for_each(reading, &stat->round)
		put_reading(timeline, reading, timeline->stream.round_start,
			    stat_reading_scaled(reading));
	timeline->stream.round_start = max_u64(timeline->stream.round_start, stat->time);
}

static void take_other(struct consumer *consumer, const struct step *step)
{
	struct timeline *timeline = timeline_of(consumer);
	const struct record *record = &step->record;
	struct switch_record change;
	struct throttle_record throttle;
	struct lost_record lost;
	struct task_record task;

	(void)advance_time(timeline, step);
	calls_apply(&timeline->stream.calls, record);
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (switch_parse(record, &change))
			take_switch(&timeline->slices, step, &change);
		break;
	case PERF_RECORD_EXIT:
		if (task_parse(record, &task))
			slices_exit(&timeline->slices, task.tid, step->sample.time);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		if (throttle_parse(record, &throttle))
			put_loss(timeline, step,
				 record->type == PERF_RECORD_THROTTLE ? "throttle" : "unthrottle",
				 throttle.id, 0);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (lost_parse(record, &lost))
			put_loss(timeline, step,
				 record_is_lost_total(record) ? "lost_total" : "lost", lost.id,
				 lost.count);
		if (record->type == PERF_RECORD_LOST)
			slices_end(&timeline->slices);
		break;
	default:
		break;
	}
}

static void end_stream(struct consumer *consumer)
{
	struct timeline *timeline = timeline_of(consumer);
	struct stream_state *stream = &timeline->stream;

	slices_end(&timeline->slices);
	for (size_t i = 0; i < stream->events.count; i++)
		close_bucket(timeline, &stream->events.items[i],
			     timeline->session->header->events.items[i], 0);
	if (stream->round_start) {
		vector_for_each(reading, &timeline->session->stat.round)
			put_reading(timeline, reading, stream->round_start, 0);
	}
	vector_free(&stream->events);
	calls_free(&stream->calls);
	*stream = (struct stream_state){0};
}

static void finish(struct consumer *consumer)
{
	struct timeline *timeline = timeline_of(consumer);

	buffer_put_string(timeline->tracks.out, "\n]}\n");
	map_free(&timeline->tracks.named);
	location_cache_free(&timeline->cache);
	locations_free(&timeline->locations);
	vector_free(&timeline->frames);
	buffer_free(&timeline->name);
	free(timeline);
}

static struct consumer *timeline_create(struct session *session, struct output *output,
					const struct format_options *options)
{
	struct timeline *timeline = memory_new(struct timeline);

	(void)options;
	timeline->consumer = (struct consumer){
		.output = output,
		.sample = take_sample,
		.skipped = take_skipped,
		.stat_round = take_stat_round,
		.other = take_other,
		.end_stream = end_stream,
		.finish = finish,
	};
	timeline->session = timeline->tracks.session = session;
	timeline->tracks.out = &output->buffer;
	timeline->cache.locations = &timeline->locations;
	locations_init(&timeline->locations, (struct location_options){0});
	slices_init(&timeline->slices, &timeline->tracks, &timeline->locations);
	buffer_put_string(&output->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return &timeline->consumer;
}

const struct output_format timeline_output_format = {.name = "trace", .create = timeline_create};
