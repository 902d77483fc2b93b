/* What the session does with a record that is in no batch: it applies, selects and delivers it. */
#include "base/diag.h"
#include "session/session.h"
#include "session/session_private.h"
#include "stream/sum.h"

bool session_selects_event(struct session *session, const struct event *event)
{
	return selector_matches_event(&session->run->selector, event);
}

bool session_skipped_for_event(const struct session *session)
{
	return session->run->sample_matches;
}

void *session_make_event_state(struct session *session, const struct event *event)
{
	struct consumer *consumer = session->run->consumer;
	void *state = memory_zeroed(1, consumer->event_state_size);

	vector_extend(&session->event_states, event->index + 1);
	session->event_states.items[event->index] = state;
	if (consumer->init_event)
		consumer->init_event(consumer, event, state);
	return state;
}

void session_forget_events(struct session_private *run)
{
	struct consumer *consumer = run->consumer;

	/* All stay allocated until the last callback has run, as one may look at the others. */
	vector_for_each(state, &run->session->event_states) {
		if (*state && consumer->free_event)
			consumer->free_event(consumer, *state);
	}
	vector_for_each(state, &run->session->event_states)
		free(*state);
	run->session->event_states.count = run->batched.count = 0;
	selector_forget_events(&run->selector);
}

static inline void deliver(struct session_private *run,
			   void (*callback)(struct consumer *, const struct step *))
{
	if (callback)
		callback(run->consumer, &run->step);
}

/* Everything but the sample's event. */
static bool sample_matches(struct session_private *run)
{
	struct selector *selector = &run->selector;
	const struct step *step = &run->step;
	struct session *session = run->session;

	if (!selector->tests_samples)
		return true;
	if (!selector_matches_sample(selector, session->header, &step->sample, step->thread))
		return false;
	if (!selector->tests_frames)
		return true;

	bool inlines = session->options->inlines && names_given(&selector->selection->symbols);
	const struct stack *stack = session_whole_stack(
		session, LOOKUP_FUNCTIONS | (inlines ? LOOKUP_INLINES : 0), true);

	return selector_matches_frames(selector, stack->frames, stack->count);
}

static bool is_selected(void *context, const struct event *event)
{
	struct session_private *run = context;
	struct selector *selector = &run->selector;

	return (run->sample_matches && selector_passes_switches(selector, event) &&
		selector_matches_event(selector, event)) != selector->selection->invert;
}

static bool select_sample(struct session_private *run)
{
	struct step *step = &run->step;
	bool selected;

	run->sample_matches = sample_matches(run);
	if (run->session->options->as_filter && event_reads_counters(step->record.event))
		selected = counter_totals_restate_sample(&run->totals, run->session->header,
							 &step->record, &step->sample, is_selected,
							 run);
	else
		selected = is_selected(run, step->record.event);
	run->tested++;
	run->selected += selected;
	return selected;
}

static inline void deliver_sample(struct session_private *run)
{
	if (likely(!run->selector.is_active) || select_sample(run))
		deliver(run, run->consumer->sample);
	else
		deliver(run, run->consumer->skipped);
}

/* Delivers the sample once for each counter of its group that advanced. */
static void deliver_counters(struct session_private *run)
{
	struct step *step = &run->step;
	const struct event *leader = run->sampled_event;
	const struct span raw = step->sample.raw;
	struct cursor block = cursor_over(step->sample.extras.read);
	struct read_values values = read_values_parse(&block, leader->attr.read_format);

	for (size_t i = 0; i < values.count && !run->stopped; i++) {
		struct read_value reading = read_values_at(&values, i);
		const struct event *event = header_event_by_id(run->session->header, reading.id);

		if (!event)
			continue;
		step->sample.period =
			counter_totals_advance(&run->totals, leader, &step->sample, reading);
		if (!step->sample.period)
			continue;
		step->record.event = event;
		step->sample.id = reading.id;
		/* The payload has the leader's format, which is no other event's. */
		step->is_group_read = event != leader;
		step->sample.raw = step->is_group_read ? span_of(raw.data, 0) : raw;
		deliver_sample(run);
	}
	step->is_group_read = false;
}

static void describe_guest(struct session_private *run);

void session_apply_sample(struct session_private *run)
{
	struct step *step = &run->step;

	(void)sample_parse(&step->record, &step->sample);
	run->sampled_event = step->record.event;
	step->sample_type = step->record.event->attr.sample_type;
	step->thread = machine_apply_sample(run->session->machine, &step->sample);
}

static inline void apply_sample(struct session_private *run)
{
	const struct step *step = &run->step;

	if (unlikely(record_cpumode(&step->record) == PERF_RECORD_MISC_GUEST_KERNEL))
		describe_guest(run);
	session_apply_sample(run);
	loss_of(&run->session->loss, step->record.event)->samples +=
		sample_sum(&step->sample).count;
}

static bool record_may_rename_events(const struct record *record)
{
	struct span note;

	return record->type == RECORD_EVENT_TYPE || record->type == RECORD_FEATURE ||
	       record->type == RECORD_TRACING_DATA ||
	       (record->type == RECORD_EVENT_UPDATE && !record_note(record, NOTE_SYMBOLS, &note));
}

static void apply_other(struct session_private *run)
{
	struct session *session = run->session;
	struct step *step = &run->step;

	trailer_parse(&step->record, &step->sample);
	machine_apply(session->machine, &step->record);
	resolver_apply(session->resolver, &step->record);
	chain_builder_apply(&session->stacks.chains, &step->record);
	loss_apply(&session->loss, session->header, &step->record);
	step->thread = step->record.event ? machine_thread(session->machine, step->sample.pid,
							   step->sample.tid)
					  : NULL;
	if (record_may_rename_events(&step->record))
		session_forget_events(run);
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

static void deliver_other(struct session_private *run)
{
	struct session *session = run->session;
	const struct consumer *consumer = run->consumer;

	if (consumer->stat_round &&
	    stat_rounds_apply(&session->stat, session->header, &run->step.record)) {
		drop_unselected_readings(session);
		if (selector_matches_time(&run->selector, session->header, ROUND_CLOCK,
					  session->stat.time))
			deliver(run, consumer->stat_round);
	} else {
		if (run->step.record.type == RECORD_STAT_ROUND &&
		    time_range_given(&session->options->select.when))
			diag_repeated(
				"%s: its counter readings all pass; to choose among them, give --since and --until to pdump or preport",
				session->header->input);
		deliver(run, consumer->other);
	}
}

/* The consumer gets the new mappings as records too, so that a filter's output has them. */
static void describe_guest(struct session_private *run)
{
	(void)sample_parse(&run->step.record, &run->step.sample);

	int32_t pid = run->step.sample.pid;

	if (map_get_number(&run->guests_seen, (uint32_t)pid))
		return;

	const struct step sampled = run->step;
	struct buffer records = {0};

	map_put_number(&run->guests_seen, (uint32_t)pid, 1);
	resolver_describe_guest(run->session->resolver, pid, &records);
	for (struct span rest = buffer_span(&records);
	     header_next_record(run->session->header, &rest, &run->step.record);) {
		apply_other(run);
		deliver_other(run);
	}
	buffer_free(&records);
	run->step = sampled;
}

void session_take_record(struct session_private *run)
{
	const struct record *record = &run->step.record;

	run->step_count++;
	if (unlikely(record->type != PERF_RECORD_SAMPLE)) {
		apply_other(run);
		deliver_other(run);
		return;
	}
	apply_sample(run);
	if (unlikely(event_reads_counters(record->event)) && !run->session->options->as_filter)
		deliver_counters(run);
	else
		deliver_sample(run);
}
