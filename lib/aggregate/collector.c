#include "aggregate/collector.h"

#include "aggregate/adder.h"
#include "base/diag.h"
#include "stream/event_name.h"
#include "stream/feature.h"

struct collector {
	struct consumer consumer;
	struct collector_options options;
	struct session *session;
	struct profile *profile;
	profile_events *events; /* the profile's own, or its baseline's */
	struct sample_adder adder;
	/* By index in the current stream: the loss that the profile already has. */
	VECTOR(struct profile_loss) added_loss;
};

static struct collector *collector_of(struct consumer *consumer)
{
	return container_of(consumer, struct collector, consumer);
}

/* The kinds of core add up, unless the user chose one. NULL for an event that stands alone. */
static char *name_of_sum(const struct session *session, const struct event *event)
{
	const struct name_list *chosen = &session->options->select.events;
	char *sum = event_sum_name(event->name);
	bool adds_up = names_given(chosen);

	if (!sum)
		return NULL;
	vector_for_each(other, &session->header->events) {
		char *its_sum = event_sum_name((*other)->name);

		adds_up |= its_sum && !strcmp(its_sum, sum) &&
			   strcmp((*other)->name, event->name) != 0;
		free(its_sum);
	}
	if (adds_up && !names_hold_event(chosen, event->name))
		return sum;
	free(sum);
	return NULL;
}

static struct profile_run *last_run(struct profile_event *totals)
{
	return totals->runs.count ? &totals->runs.items[totals->runs.count - 1] : NULL;
}

/* Until end_runs(), a run's period is that of all the earlier ones. */
static void begin_run(struct profile_event *totals, uint32_t stream)
{
	if (!totals->runs.count || last_run(totals)->stream != stream)
		vector_push(&totals->runs,
			    (struct profile_run){stream, .period = totals->sum.period});
}

static void end_runs(profile_events *events, uint32_t stream)
{
	vector_for_each(totals, events) {
		struct profile_run *run = last_run(*totals);

		if (run && run->stream == stream) {
			run->stack_end = (*totals)->weights.count;
			run->period = (*totals)->sum.period - run->period;
		}
	}
}

/* Whether it is one of the three events of pcap-record --wall, and they are to be added up. */
static bool is_wall_event(const struct collector *collector, const struct event *event)
{
	const struct event *first_clock = NULL;
	bool has_runqueue = false;

	vector_for_each(other, &collector->session->header->events) {
		has_runqueue |= !strcmp((*other)->name, RUNQUEUE_EVENT_NAME);
		if (!first_clock && event_is_clock(*other))
			first_clock = *other;
	}
	return has_runqueue && !collector->profile->options.splits_wall &&
	       (event == first_clock || event_is_off_cpu(event));
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct collector *collector = collector_of(consumer);
	const struct session *session = collector->session;
	struct event_profile *state = memory;
	char *sum = name_of_sum(session, event);
	bool is_wall = is_wall_event(collector, event);
	char *name =
		is_wall ? string_copy(WALL_EVENT_NAME)
			: header_distinct_name(session->header, event, sum ? sum : event->name);
	bool has_stacks = session_has_stacks(session, event);

	state->totals = profile_event_named(collector->events, name,
					    (uint64_t)session->stream_number << 32 | event->index);
	state->totals->is_wall = is_wall;
	if (is_wall && event_is_off_cpu(event))
		state->thread_state =
			strcmp(event->name, RUNQUEUE_EVENT_NAME) ? THREAD_BLOCKED : THREAD_RUNNABLE;
	state->totals->has_call_chains |= has_stacks;
	state->totals->is_off_cpu = event_is_off_cpu(event);
	state->totals->in_nanoseconds = event_is_clock(event) || event_is_off_cpu(event);
	if (event->attr.freq && event->attr.type == PERF_TYPE_HARDWARE &&
	    (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES)
		state->totals->frequency = event->attr.sample_freq;
	state->has_stacks = has_stacks;
	state->leaf_lookup = collector->adder.lookup |
			     (has_stacks && session->options->inlines ? LOOKUP_INLINES : 0);
	state->expand_inlines = has_stacks || collector->options.inlines_without_stacks;
	state->is_part_of_sum = sum;
	free(sum);
	if (collector->profile->options.origin_fields & ORIGIN_RUN)
		begin_run(state->totals, session->stream_number);
	free(name);
}

static void free_event(struct consumer *consumer, void *state)
{
	(void)consumer;
	stack_cache_free(&((struct event_profile *)state)->stacks);
}

static void add_sample(struct consumer *consumer, const struct step *step)
{
	adder_add(&collector_of(consumer)->adder, step);
}

static bool plan_batches(struct consumer *consumer, const struct event *event,
			 struct batch_plan *plan)
{
	return adder_plan(&collector_of(consumer)->adder, event, plan);
}

static void add_batch(struct consumer *consumer, struct batch *batch)
{
	adder_add_batch(&collector_of(consumer)->adder, batch);
}

static struct profile_event *totals_of(struct session *session, const struct event *event)
{
	return ((struct event_profile *)session_event_state(session, event))->totals;
}

/*
 * A thread's counter for one kind of core stands still while the thread is on another. So in their
 * sum, each counts as running whenever one of them does, or scaling would multiply the count.
 */
static struct stat_reading join_running_times(struct session *session,
					      const struct stat_reading *own)
{
	struct stat_reading joined = *own;

	if (!((struct event_profile *)session_event_state(session, own->event))->is_part_of_sum)
		return joined;
	vector_for_each(other, &session->stat.round) {
		if (other != own && other->tid == own->tid && other->cpu == own->cpu &&
		    totals_of(session, other->event) == totals_of(session, own->event)) {
			joined.time_running += other->time_running;
			joined.total_running += other->total_running;
		}
	}
	return joined;
}

/* The totals are scaled, and not each interval, as the counter may have missed whole intervals. */
static double scaled_advance(const struct stat_reading *reading)
{
	const struct stat_reading now = {.value = reading->total_value,
					 .time_enabled = reading->total_enabled,
					 .time_running = reading->total_running};
	const struct stat_reading before = {
		.value = now.value - reading->value,
		.time_enabled = now.time_enabled - reading->time_enabled,
		.time_running = now.time_running - reading->time_running};

	return (double)stat_reading_scaled(&now) - (double)stat_reading_scaled(&before);
}

static void add_readings(struct consumer *consumer, const struct step *step)
{
	struct session *session = collector_of(consumer)->session;

	(void)step;
	vector_for_each(reading, &session->stat.round) {
		const struct event *event = reading->event;
		struct profile_event *totals = totals_of(session, event);
		struct stat_reading joined = join_running_times(session, reading);

		if (!totals->has_readings && event->unit && *event->unit)
			totals->unit = string_copy(event->unit);
		totals->has_readings = true;

		double advance = scaled_advance(&joined) * (totals->unit ? event->scale : 1);

		totals->reading += advance;
		if (totals->runs.count)
			last_run(totals)->reading += advance;
		totals->time_enabled += (double)joined.time_enabled;
		totals->time_running += (double)joined.time_running;
	}
}

static void add_loss(struct collector *collector, const struct event *event)
{
	struct session *session = collector->session;
	const struct event_loss *loss = loss_of(&session->loss, event);
	struct profile_loss now = {loss_of_event(&session->loss, event), loss->throttles,
				   loss->throttled_ns};

	if ((!now.samples && !now.throttles) || !session_selects_event(session, event))
		return;
	vector_extend(&collector->added_loss, (size_t)event->index + 1);

	struct profile_loss *added = &collector->added_loss.items[event->index];
	struct profile_loss *total = &totals_of(session, event)->loss;

	total->samples += now.samples - added->samples;
	total->throttles += now.throttles - added->throttles;
	total->throttled_ns += now.throttled_ns - added->throttled_ns;
	*added = now;
}

static void take_other(struct consumer *consumer, const struct step *step)
{
	struct collector *collector = collector_of(consumer);

	stream_origins_apply(&collector->adder.stream, collector->profile, &step->record);
}

static void add_dates_and_labels(struct collector *collector)
{
	const struct stream_header *header = collector->session->header;
	uint64_t first, last;

	if (!collector->adder.last_time || collector->events != &collector->profile->events)
		return;
	stream_origins_describe(&collector->adder.stream, collector->profile, header);
	if (header_time_of_day(header, collector->adder.first_time, &first) &&
	    header_time_of_day(header, collector->adder.last_time, &last)) {
		time_span_add(&collector->profile->span, first);
		time_span_add(&collector->profile->span, last);
	}
}

const struct profile *collector_profile(struct collector *collector)
{
	if (collector->session->machine) {
		add_dates_and_labels(collector);
		vector_for_each(event, &collector->session->header->events)
			add_loss(collector, *event);
	}
	return collector->profile;
}

/* Notes the host, and the recorded command, or else the recorder's whole command line. */
static void note_source(struct profile *profile, const struct stream_header *header)
{
	struct cursor words = cursor_over(header->features[FEATURE_CMDLINE]);
	struct buffer command = {0};
	bool is_workload = false;

	for (uint32_t left = cursor_u32(&words); left && !words.failed; left--) {
		struct span word = feature_read_string(&words);

		if (!is_workload && span_equal(word, span_of_string("--"))) {
			is_workload = true;
			command.size = 0;
			continue;
		}
		buffer_put_string(&command, command.size ? " " : "");
		buffer_put_span(&command, word);
	}
	if (command.size)
		(void)intern_add(&profile->commands, buffer_span(&command));
	if (header->hostname)
		(void)intern_add(&profile->hosts, span_of_string(header->hostname));
	buffer_free(&command);
}

static void end_stream(struct consumer *consumer)
{
	struct collector *collector = collector_of(consumer);

	(void)collector_profile(collector);
	end_runs(collector->events, collector->session->stream_number);
	collector->profile->incomplete_streams += !session_stream_is_whole(collector->session);
	if (collector->events == &collector->profile->events) {
		collector->profile->duration_ns +=
			collector->adder.last_time - collector->adder.first_time;
		note_source(collector->profile, collector->session->header);
	}
	collector->adder.first_time = collector->adder.last_time = 0;
	vector_free(&collector->added_loss);
	stream_origins_free(&collector->adder.stream);
}

static int tick(struct consumer *consumer, bool idle)
{
	struct collector *collector = collector_of(consumer);

	(void)idle;
	return collector->options.tick(collector, collector->options.context);
}

static void free_collector(struct consumer *consumer)
{
	struct collector *collector = collector_of(consumer);

	adder_free(&collector->adder);
	free(collector);
}

static void finish(struct consumer *consumer)
{
	const struct collector_options *options = &collector_of(consumer)->options;
	struct profile *profile = collector_of(consumer)->profile;
	bool is_empty =
		!profile->events.count || (options->baseline.count && !profile->baseline.count);

	/* If only some of the inputs were unreadable, there is still something to show. */
	if (!(is_empty && diag_status() == STATUS_FAILED) &&
	    (!options->baseline.count ||
	     profile_check_comparable(profile, options->shows_readings))) {
		if (!options->shows_readings)
			profile_warn_if_only_readings(profile);
		options->write(consumer->output, profile, options->context);
	}
	profile_destroy(profile);
	free_collector(consumer);
}

/* The result only fills `events`, and writes nothing. */
static struct consumer *create(struct session *session, const struct collector_options *options,
			       struct profile *profile, profile_events *events)
{
	struct collector *collector = memory_new(struct collector);
	bool inlines = options->inlines_without_stacks && session->options->inlines;

	collector->consumer = (struct consumer){.sample = add_sample,
						.plan = plan_batches,
						.samples = add_batch,
						.takes_references = true,
						.stat_round = add_readings,
						.other = take_other,
						.end_stream = end_stream,
						.finish = free_collector,
						.event_state_size = sizeof(struct event_profile),
						.init_event = init_event,
						.free_event = free_event};
	collector->options = *options;
	collector->session = session;
	collector->profile = profile;
	collector->events = events;
	collector->adder.session = session;
	collector->adder.profile = profile;
	collector->adder.lookup =
		(options->profile.locations.addresses ? 0 : LOOKUP_FUNCTIONS) |
		(options->profile.locations.lines ? LOOKUP_LINES : 0) |
		(options->profile.locations.split_unknown ? LOOKUP_SPLIT_UNKNOWN : 0) |
		(inlines ? LOOKUP_INLINES : 0);
	collector->adder.locations.locations = &profile->locations;
	return &collector->consumer;
}

struct consumer *collector_create_for(struct session *session,
				      const struct collector_options *options,
				      struct profile *profile)
{
	struct consumer *consumer = create(session, options, profile, &profile->events);

	consumer->tick = options->tick ? tick : NULL;
	return consumer;
}

struct consumer *collector_create(struct session *session, struct output *output,
				  const struct collector_options *options)
{
	struct profile *profile = profile_create(&options->profile);
	struct consumer *consumer = collector_create_for(session, options, profile);

	if (options->read_first)
		options->read_first(session, options, profile);
	if (options->baseline.count) {
		struct reader *reader =
			reader_create(options->baseline.items, options->baseline.count);
		struct session *baseline = session_create(reader, session->options);

		session_run(baseline, create(baseline, options, profile, &profile->baseline));
		session_destroy(baseline);
		reader_destroy(reader);
	}
	consumer->output = output;
	consumer->finish = finish;
	return consumer;
}
