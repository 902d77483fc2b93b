/*
 * A timeline in Trace Event JSON, which Perfetto and chrome://tracing open. It streams: every
 * sample is an instant on its thread, and formats/timeline/slices.h fills in the time between them.
 */
#include "aggregate/profile.h"
#include "formats/format.h"
#include "formats/json/payload.h"
#include "formats/timeline/slices.h"
#include "report/meaning.h"
#include "select/events.h"
#include "stream/stat.h"

#define RATE_BUCKET_NS (10 * NS_PER_MS)
/* The low bits of sched_switch's prev_state, of which a task that can still run has none. */
#define TASK_SLEEP_STATES 0xff

/* What is known of one of the current stream's events. */
struct source {
	bool is_known;
	const struct tracepoint *tracepoint;
	const struct trace_field *prev_pid, *prev_state, *next_pid; /* for sched_switch */
	uint64_t bucket, bucket_period;
};

struct trace {
	struct format format;
	struct session *session;
	struct format_options options;
	struct timeline timeline;
	struct slices slices;
	struct locations locations;
	struct event_choice choice;
	VECTOR(uint32_t) places[2]; /* locations plus one, without and with inline frames */
	VECTOR(uint32_t) frames;    /* of the current sample, outermost first */
	struct buffer name;

	struct stream_state {
		VECTOR(struct source) sources; /* by event index */
		size_t events_surveyed;
		bool has_switch_records, has_sched_switch;
		const struct event *charted; /* the one event whose stacks become slices */
		struct stat_rounds counts;
		uint64_t round_start, latest;
	} stream;
};

static struct source *source_of(struct trace *trace, const struct event *event)
{
	vector_extend(&trace->stream.sources, (size_t)event->index + 1);

	struct source *source = &trace->stream.sources.items[event->index];

	if (likely(source->is_known))
		return source;
	source->is_known = true;
	source->tracepoint = session_tracepoint(trace->session, event);
	if (source->tracepoint && !strcmp(source->tracepoint->name, "sched_switch")) {
		source->prev_pid = tracepoint_field(source->tracepoint, "prev_pid");
		source->prev_state = tracepoint_field(source->tracepoint, "prev_state");
		source->next_pid = tracepoint_field(source->tracepoint, "next_pid");
	}
	return source;
}

static void survey_events(struct trace *trace)
{
	struct stream_state *stream = &trace->stream;
	const struct stream_header *header = trace->session->header;

	for (; stream->events_surveyed < header->events.count; stream->events_surveyed++) {
		const struct event *event = header->events.items[stream->events_surveyed];

		stream->has_switch_records |= event->attr.context_switch;
		stream->has_sched_switch |= source_of(trace, event)->prev_pid != NULL;
	}
}

/* What has no true time is put where the stream has got to. */
static uint64_t time_of(const struct trace *trace, const struct step *step)
{
	uint64_t time = record_time(&step->record);

	return time && time < FIRST_INVENTED_TIME ? time : trace->stream.latest;
}

/* The time that one sample stands for, or 0 if the event does not sample at a steady pace. */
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

static void push_functions(struct trace *trace, const struct place *place, bool expand_inlines)
{
	vector_extend(&trace->places[expand_inlines], (size_t)place->id + 1);

	uint32_t *known = &trace->places[expand_inlines].items[place->id];

	if (unlikely(!*known))
		*known = locations_add(&trace->locations, place, 0, expand_inlines) + 1;

	const struct location *location = location_at(&trace->locations, *known - 1);

	for (uint32_t i = location->level_count; i--;)
		vector_push(&trace->frames, location->levels[i].function);
}

/* Fills `frames`, and tells whether the sample has more than its ip. */
static bool read_frames(struct trace *trace, const struct event *event)
{
	struct stack stack = {0};

	trace->frames.count = 0;
	if (!trace->options.hide_call_graph && event_has_stacks(event))
		stack = *session_stack(trace->session, 0);
	if (trace->options.max_stack)
		stack.count = min_u64(stack.count, trace->options.max_stack);
	if (stack.cut)
		vector_push(&trace->frames, SLICE_CUT);
	for (size_t i = stack.count; i--;)
		push_functions(trace, stack.frames[i].place, true);
	if (!stack.count)
		push_functions(trace, session_ip_frame(trace->session, 0).place, false);
	return stack.count;
}

static const char *frame_name(const struct trace *trace, size_t index)
{
	uint32_t frame = trace->frames.items[index];

	if (frame == SLICE_CUT)
		return CUT_FRAME_NAME;
	return string_at(&trace->locations, function_at(&trace->locations, frame)->name);
}

static void put_stack(struct trace *trace)
{
	struct buffer *out = trace->timeline.out;

	buffer_put_string(out, "\"stack\":[");
	for (size_t i = trace->frames.count; i--;) {
		text_json(out, span_of_string(frame_name(trace, i)));
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
	buffer_put_byte(out, ',');
}

static void put_instant(struct trace *trace, const struct step *step,
			const struct tracepoint *tracepoint, bool with_stack)
{
	struct timeline *timeline = &trace->timeline;
	struct buffer *out = timeline->out;

	timeline_open(timeline, 'i', timeline_thread_track(timeline, step->thread),
		      time_of(trace, step));
	json_string(out, "name",
		    tracepoint ? step->record.event->name
			       : frame_name(trace, trace->frames.count - 1));
	json_string(out, "cat", step->record.event->name);
	buffer_put_string(out, ",\"s\":\"t\",\"args\":{");
	if (with_stack)
		put_stack(trace);
	if (!tracepoint || !tracepoint_field(tracepoint, "period")) {
		buffer_put_string(out, "\"period\":");
		text_decimal(out, step->sample.period, 0);
		buffer_put_byte(out, ',');
	}
	if (tracepoint)
		json_put_fields(out, tracepoint, step->sample.raw);
	json_close(out, '}');
	timeline_close(timeline);
}

/* A counter keeps its value until the next, so an empty stretch must be given its zero. */
static void close_bucket(struct trace *trace, struct source *source, const struct event *event,
			 uint64_t next)
{
	if (source->bucket_period) {
		trace->name.size = 0;
		text_format(&trace->name, "%s per 10 ms", event->name);
		timeline_counter(&trace->timeline, buffer_string(&trace->name),
				 source->bucket * RATE_BUCKET_NS, source->bucket_period);
		if (next != source->bucket + 1)
			timeline_counter(&trace->timeline, buffer_string(&trace->name),
					 (source->bucket + 1) * RATE_BUCKET_NS, 0);
	}
	source->bucket = next;
	source->bucket_period = 0;
}

static void put_sample(struct trace *trace, const struct step *step, struct source *source)
{
	const struct event *event = step->record.event;
	uint64_t interval = interval_of(step), bucket = time_of(trace, step) / RATE_BUCKET_NS;
	/* A bare tracepoint shows no function, so its address need not be looked up. */
	bool has_stack =
		(!source->tracepoint || event_has_stacks(event)) && read_frames(trace, event);

	if (interval && !trace->stream.charted)
		trace->stream.charted = event;
	if (event == trace->stream.charted)
		slices_stack(&trace->slices, step, trace->frames.items, trace->frames.count,
			     interval);
	put_instant(trace, step, source->tracepoint,
		    has_stack && (event != trace->stream.charted || step->sample.tid <= 0));
	if (bucket > source->bucket)
		close_bucket(trace, source, event, bucket);
	source->bucket_period += step->sample.period;
}

static int64_t field_number(const struct source *source, const struct trace_field *field,
			    struct span raw)
{
	struct trace_value value;

	return field && tracepoint_value(source->tracepoint, field, raw, &value)
		       ? (int64_t)value.number
		       : -1;
}

static void take_sample(struct trace *trace, const struct step *step)
{
	const struct stream_state *stream = &trace->stream;
	struct span raw = step->sample.raw;

	survey_events(trace);

	struct source *source = source_of(trace, step->record.event);

	if (!event_is_off_cpu(step->record.event) &&
	    (stream->has_switch_records || stream->has_sched_switch))
		slices_running(&trace->slices, step, false);
	if (event_choice_takes(&trace->choice, step->record.event))
		put_sample(trace, step, source);
	if (source->prev_pid && !stream->has_switch_records)
		slices_switch_out(
			&trace->slices, step, field_number(source, source->prev_pid, raw),
			field_number(source, source->next_pid, raw),
			!(field_number(source, source->prev_state, raw) & TASK_SLEEP_STATES));
}

static void take_switch(struct trace *trace, const struct step *step)
{
	uint16_t misc = step->record.misc;

	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		slices_switch_out(&trace->slices, step, -1, -1,
				  misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	else
		slices_running(&trace->slices, step, true);
}

/* A line across all tracks. `count` is left out if it is 0. */
static void put_mark(struct trace *trace, const struct step *step, const char *name, uint64_t id,
		     uint64_t count)
{
	struct timeline *timeline = &trace->timeline;
	const struct event *event = id ? header_event_by_id(trace->session->header, id) : NULL;

	timeline_open(timeline, 'i', timeline_recording_track(timeline), time_of(trace, step));
	json_string(timeline->out, "name", name);
	buffer_put_string(timeline->out, ",\"cat\":\"loss\",\"s\":\"g\",\"args\":{\"event\":");
	text_json(timeline->out, span_of_string((event ? event : step->record.event)->name));
	if (count)
		json_unsigned(timeline->out, "count", count);
	buffer_put_byte(timeline->out, '}');
	timeline_close(timeline);
}

static void put_reading(struct trace *trace, const struct stat_reading *count, uint64_t time,
			uint64_t value)
{
	struct buffer *name = &trace->name;

	if (!event_choice_takes(&trace->choice, count->event))
		return;
	name->size = 0;
	buffer_put_string(name, count->event->name);
	if (count->cpu != -1)
		text_format(name, " on CPU %d", count->cpu);
	if (count->tid != -1 && trace->stream.counts.threads.count > 1)
		text_format(name, " in thread %d", count->tid);
	timeline_counter(&trace->timeline, buffer_string(name), time, value);
}

/* What was counted in an interval is drawn over that interval, from its start. */
static void put_readings(struct trace *trace)
{
	struct stream_state *stream = &trace->stream;

	vector_for_each(count, &stream->counts.round)
		put_reading(trace, count, stream->round_start, stat_reading_scaled(count));
	stream->round_start = max_u64(stream->round_start, stream->counts.time);
}

static void take_other(struct trace *trace, const struct step *step)
{
	const struct record *record = &step->record;
	struct throttle_record throttle;
	struct lost_record lost;
	struct task_record task;

	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		take_switch(trace, step);
		break;
	case PERF_RECORD_EXIT:
		if (task_parse(record, &task))
			slices_exit(&trace->slices, task.tid, step->sample.time);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		if (throttle_parse(record, &throttle))
			put_mark(trace, step,
				 record->type == PERF_RECORD_THROTTLE ? "throttle" : "unthrottle",
				 throttle.id, 0);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (lost_parse(record, &lost))
			put_mark(trace, step,
				 record_is_closing_total(record) ? "lost_total" : "lost", lost.id,
				 lost.count);
		if (record->type == PERF_RECORD_LOST)
			slices_end(&trace->slices);
		break;
	default:
		if (stat_rounds_apply(&trace->stream.counts, trace->session->header, record))
			put_readings(trace);
		else if (record_may_rename_events(record))
			event_choice_forget(&trace->choice);
	}
}

static void step_trace(struct format *format, const struct step *step)
{
	struct trace *trace = container_of(format, struct trace, format);

	trace->stream.latest = max_u64(trace->stream.latest, time_of(trace, step));
	if (likely(step->record.type == PERF_RECORD_SAMPLE))
		take_sample(trace, step);
	else
		take_other(trace, step);
}

static void end_trace_stream(struct format *format)
{
	struct trace *trace = container_of(format, struct trace, format);
	struct stream_state *stream = &trace->stream;
	const struct stream_header *header = trace->session->header;

	slices_end(&trace->slices);
	for (size_t i = 0; i < stream->sources.count; i++)
		close_bucket(trace, &stream->sources.items[i], header->events.items[i], 0);
	if (stream->round_start) {
		vector_for_each(count, &stream->counts.round)
			put_reading(trace, count, stream->round_start, 0);
	}
	event_choice_end_stream(&trace->choice, header);
	vector_free(&stream->sources);
	stat_rounds_free(&stream->counts);
	*stream = (struct stream_state){0};
}

static void finish_trace(struct format *format)
{
	struct trace *trace = container_of(format, struct trace, format);

	buffer_put_string(trace->timeline.out, "\n]}\n");
	event_choice_finish(&trace->choice);
	map_free(&trace->timeline.groups);
	locations_free(&trace->locations);
	vector_free(&trace->places[0]);
	vector_free(&trace->places[1]);
	vector_free(&trace->frames);
	buffer_free(&trace->name);
	free(trace);
}

struct format *trace_format_create(struct session *session, struct output *output,
				   const struct format_options *options)
{
	struct trace *trace = memory_new(struct trace);

	trace->format = (struct format){
		.end_stream = end_trace_stream, .step = step_trace, .finish = finish_trace};
	trace->session = session;
	trace->options = *options;
	trace->timeline.out = &output->buffer;
	trace->timeline.session = session;
	trace->slices.timeline = &trace->timeline;
	trace->slices.locations = &trace->locations;
	trace->choice.wanted = options->event;
	locations_init(&trace->locations, (struct location_options){0});
	buffer_put_string(&output->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return &trace->format;
}
