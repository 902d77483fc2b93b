#include "session/session.h"

#include <inttypes.h>

#include "base/diag.h"
#include "session/session_private.h"

#define STEPS_BETWEEN_TICKS 256

struct session *session_create(struct reader *reader, const struct session_options *options)
{
	struct session_private *private = memory_new(struct session_private);
	struct session *session = memory_new(struct session);

	private->session = session;
	session->private = private;
	session->options = options;
	session->reader = reader;
	session->header = reader_header(reader);
	session->resolver = resolver_create(&options->names);
	session->stacks.resolver = session->resolver;
	chain_builder_init(&session->stacks.chains, session->resolver);
	selector_init(&private->selector, &options->select);
	return session;
}

void session_destroy(struct session *session)
{
	selector_free(&session->private->selector);
	vector_free(&session->event_states);
	chain_builder_free(&session->stacks.chains);
	vector_free(&session->stacks.frames);
	resolver_destroy(session->resolver);
	free(session->private);
	free(session);
}

void session_stop(struct session *session)
{
	session->private->stopped = true;
	reader_stop(session->reader);
}

bool session_stream_is_whole(const struct session *session)
{
	const struct session_private *private = session->private;

	return reader_stream_is_whole(session->reader) && !private->selector.field_missing &&
	       !(private->order && order_failed(private->order));
}

bool session_selects_event(struct session *session, const struct event *event)
{
	return selector_matches_event(&session->private->selector, event);
}

bool session_skipped_for_event(const struct session *session)
{
	return session->private->sample_matches;
}

void *session_make_event_state(struct session *session, const struct event *event)
{
	struct consumer *consumer = session->private->consumer;
	void *state = memory_zeroed(1, consumer->event_state_size);

	vector_extend(&session->event_states, event->index + 1);
	session->event_states.items[event->index] = state;
	if (consumer->init_event)
		consumer->init_event(consumer, event, state);
	return state;
}

static void forget_events(struct session_private *private)
{
	struct consumer *consumer = private->consumer;

	/* All stay allocated until the last callback has run, as one may look at the others. */
	vector_for_each(state, &private->session->event_states) {
		if (*state && consumer->free_event)
			consumer->free_event(consumer, *state);
	}
	vector_for_each(state, &private->session->event_states)
		free(*state);
	private->session->event_states.count = 0;
	selector_forget_events(&private->selector);
}

static inline void deliver(struct session_private *private,
			   void (*callback)(struct consumer *, const struct step *))
{
	if (callback)
		callback(private->consumer, &private->step);
}

/* Everything but the sample's event. */
static bool sample_matches(struct session_private *private)
{
	struct selector *selector = &private->selector;
	const struct step *step = &private->step;
	struct session *session = private->session;

	if (!selector->tests_samples)
		return true;
	if (!selector_matches_sample(selector, session->header, &step->sample, step->thread))
		return false;
	if (!selector->tests_frames)
		return true;

	bool inlines = session->options->inlines && names_given(&selector->selection->symbols);
	const struct stack *stack = stack_build(&session->stacks, private->sampled_event,
						&step->sample, step->thread->process,
						LOOKUP_FUNCTIONS | (inlines ? LOOKUP_INLINES : 0));

	return selector_matches_frames(selector, stack->frames, stack->count);
}

static bool is_selected(void *context, const struct event *event)
{
	struct session_private *private = context;
	struct selector *selector = &private->selector;

	return (private->sample_matches && selector_passes_switches(selector, event) &&
		selector_matches_event(selector, event)) != selector->selection->invert;
}

static bool select_sample(struct session_private *private)
{
	struct step *step = &private->step;
	bool selected;

	private->sample_matches = sample_matches(private);
	if (private->session->options->as_filter && event_reads_counters(step->record.event))
		selected = counter_totals_restate_sample(&private->totals, private->session->header,
							 &step->record, &step->sample, is_selected,
							 private);
	else
		selected = is_selected(private, step->record.event);
	private->tested++;
	private->selected += selected;
	return selected;
}

static inline void deliver_sample(struct session_private *private)
{
	if (likely(!private->selector.is_active) || select_sample(private))
		deliver(private, private->consumer->sample);
	else
		deliver(private, private->consumer->skipped);
}

/* Delivers the sample once for each counter of its group that advanced. */
static void deliver_counters(struct session_private *private)
{
	struct step *step = &private->step;
	const struct event *leader = private->sampled_event;
	const struct span raw = step->sample.raw;
	struct cursor block = cursor_over(step->sample.extras.read);
	struct read_values values = read_values_parse(&block, leader->attr.read_format);

	for (size_t i = 0; i < values.count && !private->stopped; i++) {
		struct read_value reading = read_values_at(&values, i);
		const struct event *event =
			header_event_by_id(private->session->header, reading.id);

		if (!event)
			continue;
		step->sample.period =
			counter_totals_advance(&private->totals, leader, &step->sample, reading);
		if (!step->sample.period)
			continue;
		step->record.event = event;
		step->sample.id = reading.id;
		/* The payload has the leader's format, which is no other event's. */
		step->is_group_read = event != leader;
		step->sample.raw = step->is_group_read ? span_of(raw.data, 0) : raw;
		deliver_sample(private);
	}
	step->is_group_read = false;
}

static inline void apply_sample(struct session_private *private)
{
	struct session *session = private->session;
	struct step *step = &private->step;
	const struct event *event = step->record.event;

	(void)sample_parse(&step->record, &step->sample);
	private->sampled_event = event;
	step->sample_type = event->attr.sample_type;
	step->thread = machine_apply_sample(session->machine, &step->sample);
	loss_of(&session->loss, event)->samples++;
}

static bool record_may_rename_events(const struct record *record)
{
	struct span note;

	return record->type == RECORD_EVENT_TYPE || record->type == RECORD_FEATURE ||
	       record->type == RECORD_TRACING_DATA ||
	       (record->type == RECORD_EVENT_UPDATE && !record_note(record, NOTE_SYMBOLS, &note));
}

static void apply_other(struct session_private *private)
{
	struct session *session = private->session;
	struct step *step = &private->step;

	trailer_parse(&step->record, &step->sample);
	machine_apply(session->machine, &step->record);
	resolver_apply(session->resolver, &step->record);
	chain_builder_apply(&session->stacks.chains, &step->record);
	loss_apply(&session->loss, session->header, &step->record);
	step->thread = step->record.event ? machine_thread(session->machine, step->sample.pid,
							   step->sample.tid)
					  : NULL;
	if (record_may_rename_events(&step->record))
		forget_events(private);
}

static void drop_unselected_readings(struct session *session)
{
	size_t kept = 0;

	vector_for_each(reading, &session->stat.round) {
		if (session_selects_event(session, reading->event))
			session->stat.round.items[kept++] = *reading;
	}
	session->stat.round.count = kept;
}

static void deliver_other(struct session_private *private)
{
	struct session *session = private->session;
	const struct consumer *consumer = private->consumer;

	if (consumer->stat_round &&
	    stat_rounds_apply(&session->stat, session->header, &private->step.record)) {
		drop_unselected_readings(session);
		deliver(private, consumer->stat_round);
	} else {
		deliver(private, consumer->other);
	}
}

static inline void take_record(struct session_private *private)
{
	const struct record *record = &private->step.record;

	if (unlikely(record->type != PERF_RECORD_SAMPLE)) {
		apply_other(private);
		deliver_other(private);
		return;
	}
	apply_sample(private);
	if (unlikely(event_reads_counters(record->event)) && !private->session->options->as_filter)
		deliver_counters(private);
	else
		deliver_sample(private);
}

/* This runs inside a read, which is about to fill in the step's record. */
void session_release_pending(struct session *session)
{
	struct session_private *private = session->private;
	const struct record being_read = private->step.record;

	while (private->order && !private->stopped &&
	       order_drain(private->order, &private->step.record))
		take_record(private);
	private->step.record = being_read;
}

static inline void stop_if_output_failed(struct session_private *private)
{
	if (unlikely(private->consumer->output->failed))
		session_stop(private->session);
}

static void flush_output(struct session_private *private)
{
	if (private->consumer->output) {
		output_flush(private->consumer->output);
		stop_if_output_failed(private);
	}
}

static int on_idle(void *context)
{
	struct session_private *private = context;
	struct consumer *consumer = private->consumer;
	int timeout = consumer->tick ? consumer->tick(consumer, true) : -1;

	flush_output(private);
	return timeout;
}

static void open_stream(struct session_private *private)
{
	struct session *session = private->session;

	session->stream_number++;
	session->machine = machine_create();
	resolver_begin_stream(session->resolver, session->header, session->machine);
	unwinder_begin_stream(&session->stacks.chains.unwinder, session->header, session->machine);
	selector_begin_stream(&private->selector);
	if (!session->options->unordered)
	private->order = order_create(&session->options->order, session->header, order_read_reader,
				      session->reader);
}

static void close_stream(struct session_private *private)
{
	struct session *session = private->session;

	selector_end_stream(&private->selector, session->header);
	forget_events(private);
	order_report(private->order);
	order_destroy(private->order);
	private->order = NULL;
	if (!session->options->as_filter)
		loss_report(&session->loss, session->header);
	loss_free(&session->loss);
	if (private->tracepoints.release)
	private->tracepoints.release(&private->tracepoints);
	resolver_end_stream(session->resolver);
	machine_destroy(session->machine);
	session->machine = NULL;
	counter_totals_free(&private->totals);
	stat_rounds_free(&session->stat);
	session->stat = (struct stat_rounds){0};
}

static inline bool read_record(struct session_private *private)
{
	struct record *record = &private->step.record;

	return private->order ? order_next(private->order, record)
			      : reader_next(private->session->reader, record);
}

static void run_stream(struct session_private *private)
{
	struct consumer *consumer = private->consumer;
	struct output *output = consumer->output;

	if (consumer->begin_stream)
		consumer->begin_stream(consumer);
	for (unsigned steps = 1; !private->stopped && read_record(private) && !private->stopped;
	     steps++) {
		take_record(private);
		if (unlikely(steps % STEPS_BETWEEN_TICKS == 0) && consumer->tick)
			(void)consumer->tick(consumer, false);
		if (output) {
			output_flush_if_full(output);
			stop_if_output_failed(private);
		}
	}
	if (consumer->end_stream)
		consumer->end_stream(consumer);
	/* The output comes before the closing messages, for those who read both on one screen. */
	flush_output(private);
}

void session_run(struct session *session, struct consumer *consumer)
{
	struct session_private *private = session->private;
	struct output *output = consumer->output;

	private->consumer = consumer;
	reader_on_idle(session->reader, on_idle, private);
	while (!private->stopped && reader_next_stream(session->reader)) {
		open_stream(private);
		run_stream(private);
		close_stream(private);
	}
	reader_on_idle(session->reader, NULL, NULL);
	/* A filter's output is right even if it is empty, but a report's would mislead. */
	selector_report(&private->selector, !session->options->as_filter);
	if (private->selector.is_active)
		diag_verbose("kept %" PRIu64 " of %" PRIu64 " samples", private->selected,
			     private->tested);
	if (consumer->finish)
		consumer->finish(consumer);
	if (output)
		output_flush(output);
	chain_builder_report(&session->stacks.chains);
	resolver_report(session->resolver);
}
