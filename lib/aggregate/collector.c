#include "aggregate/collector.h"

#include "aggregate/origins.h"
#include "aggregate/stack_cache.h"
#include "base/diag.h"
#include "stream/event_name.h"
#include "stream/feature.h"
#include "stream/sum.h"

#define ORIGIN_SLOTS 256
#define BATCH_SIZE 32
#define MIN_STACKS_TO_CACHE 256
#define MIN_SAMPLES_TO_CACHE 16384

struct event_state {
	struct profile_event *totals;
	bool expand_inlines;
	bool is_part_of_sum; /* of the kinds of core */
	enum wall_state thread_state;
	struct stack_cache stacks;
};

struct cached_origin {
	uint64_t comm_version; /* the thread's, plus one; 0 in an empty slot */
	struct sample_origin origin;
	uint32_t number;
};

/* Samples are added in batches, so that their cache misses overlap. */
struct queued_sample {
	struct stack_cache_entry entry;
	struct stack_cache_entry callers; /* to be cached, unless its `high` is 0 */
	struct event_state *event;
	struct weight weight;
	uint64_t time_of_day; /* 0 without ORIGIN_DATES */
	uint32_t origin, depth;
	bool cut;
	bool has_sibling; /* only the ip's frame is queued; stack `entry.number` has the callers */
};

struct collector {
	struct consumer consumer;
	struct collector_options options;
	struct session *session;
	struct profile *profile;
	profile_events *events; /* the profile's own, or its baseline's */
	unsigned lookup;
	struct location_cache locations;
	struct cached_origin origins[ORIGIN_SLOTS]; /* by tid */
	struct queued_sample queue[BATCH_SIZE];
	size_t queued;
	VECTOR(struct frame) queued_frames;
	struct buffer key;

	/* These are about the current stream. */
	VECTOR(struct profile_loss) added_loss; /* by event index: what the profile already has */
	uint64_t first_time, last_time;
	struct stream_origins stream;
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
	struct event_state *state = memory;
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
	state->expand_inlines = has_stacks || collector->options.inlines_without_stacks;
	state->is_part_of_sum = sum;
	free(sum);
	if (collector->profile->options.origin_fields & ORIGIN_RUN)
		begin_run(state->totals, session->stream_number);
	free(name);
}

static uint32_t origin_of(struct collector *collector, const struct step *step,
			  enum wall_state state)
{
	struct profile *profile = collector->profile;
	const struct sample *sample = &step->sample;
	struct cached_origin *cached = &collector->origins[(uint32_t)sample->tid % ORIGIN_SLOTS];
	bool has_comm = cached->comm_version == step->thread->comm_version + 1;

	if (likely(has_comm && !profile->options.origin_fields &&
		   !profile->options.payload_key_count && cached->origin.state == state))
		return cached->number;

	struct sample_origin origin =
		origin_without_comm(&collector->stream, profile, collector->session, step);

	origin.comm = cached->origin.comm;
	origin.state = state;
	if (likely(has_comm && !memcmp(&origin, &cached->origin, sizeof(origin))))
		return cached->number;
	origin.comm = locations_add_string(&profile->locations, step->thread->comm);
	cached->comm_version = step->thread->comm_version + 1;
	cached->origin = origin;
	cached->number = intern_add(&profile->origins, span_of(&origin, sizeof(origin)));
	return cached->number;
}

static uint32_t intern_stack(struct collector *collector, struct event_state *event,
			     struct span key, struct stack_cache_entry entry)
{
	struct profile_event *totals = event->totals;

	entry.number = intern_add(&totals->stacks, key);
	vector_extend(&totals->weights, (size_t)entry.number + 1);
	/* The cache goes by places, so it cannot tell apart addresses that share one. */
	if ((totals->weights.count >= MIN_STACKS_TO_CACHE ||
	     totals->sum.samples >= MIN_SAMPLES_TO_CACHE) &&
	    !collector->profile->options.locations.addresses)
		stack_cache_add(&event->stacks, entry);
	return entry.number;
}

static uint32_t add_stack(struct collector *collector, const struct queued_sample *sample,
			  const struct frame *frames)
{
	struct event_state *event = sample->event;
	size_t first = event->thread_state != THREAD_RUNNING;
	size_t size = sizeof(struct profile_stack) + (first + sample->depth) * sizeof(uint32_t);
	struct profile_stack *key = (struct profile_stack *)buffer_reserve(&collector->key, size);

	key->origin = sample->origin;
	key->cut = sample->cut;
	if (first)
		key->locations[0] = locations_add_pseudo_frame(&collector->profile->locations,
							       event->thread_state == THREAD_BLOCKED
								       ? BLOCKED_FRAME_NAME
								       : RUNNABLE_FRAME_NAME);
	for (size_t i = 0; i < sample->depth; i++)
		key->locations[first + i] =
			location_of(&collector->locations, &frames[i], event->expand_inlines);
	return intern_stack(collector, event, span_of(key, size), sample->entry);
}

static inline uint32_t find_sibling(struct collector *collector, struct event_state *event,
				    uint32_t number, const struct frame *leaf)
{
	uint32_t location = location_of(&collector->locations, leaf, event->expand_inlines);
	struct stack_cache_entry entry = sibling_fingerprint(number, location);
	const struct stack_cache_entry *known = stack_cache_find(&event->stacks, entry);

	if (likely(known))
		return known->number;

	struct span model = event->totals->stacks.keys.items[number];
	struct profile_stack *key =
		memcpy(buffer_reserve(&collector->key, model.size), model.data, model.size);

	key->locations[event->thread_state != THREAD_RUNNING] = location;
	return intern_stack(collector, event, span_of(key, model.size), entry);
}

static inline uint32_t find_stack(struct collector *collector, struct queued_sample *sample,
				  const struct frame *frames)
{
	struct stack_cache *cache = &sample->event->stacks;
	const struct stack_cache_entry *known = stack_cache_find(cache, sample->entry);

	sample->callers.number =
		likely(known) ? known->number : add_stack(collector, sample, frames);
	if (sample->callers.high)
		stack_cache_add(cache, sample->callers);
	return sample->callers.number;
}

/* It only peeks at the locations, as they must be made in the samples' order. */
static void prefetch_siblings(const struct collector *collector)
{
	const struct frame *frames = collector->queued_frames.items;

	for (size_t i = 0; i < collector->queued; frames += collector->queue[i++].depth) {
		const struct queued_sample *sample = &collector->queue[i];
		bool expand = sample->event->expand_inlines;

		if (sample->has_sibling &&
		    frames->place->id < collector->locations.by_place[expand].count)
			stack_cache_prefetch(
				&sample->event->stacks,
				sibling_fingerprint(sample->entry.number,
						    collector->locations.by_place[expand]
								    .items[frames->place->id] -
							    1));
	}
}

static void add_queued(struct collector *collector)
{
	struct queued_sample *end = collector->queue + collector->queued;
	const struct frame *frames = collector->queued_frames.items;

	prefetch_siblings(collector);
	for (struct queued_sample *sample = collector->queue; sample < end; sample++) {
		sample->entry.number = sample->has_sibling
					       ? find_sibling(collector, sample->event,
							      sample->entry.number, frames)
					       : find_stack(collector, sample, frames);
		__builtin_prefetch(&sample->event->totals->weights.items[sample->entry.number], 1);
		frames += sample->depth;
	}
	for (const struct queued_sample *sample = collector->queue; sample < end; sample++) {
		struct profile_event *totals = sample->event->totals;

		weight_add(&totals->weights.items[sample->entry.number], sample->weight);
		weight_add(&totals->sum, sample->weight);
		if (unlikely(sample->time_of_day))
			profile_date_stack(totals, sample->entry.number, sample->time_of_day,
					   sample->weight.period);
		totals->cut_samples += sample->cut * sample->weight.samples;
	}
	collector->queued = collector->queued_frames.count = 0;
}

static void free_event(struct consumer *consumer, void *state)
{
	add_queued(collector_of(consumer));
	stack_cache_free(&((struct event_state *)state)->stacks);
}

static void note_time(struct collector *collector, uint64_t time)
{
	if (unlikely(!time || time >= OFF_CPU_FIRST_TIME))
		return;
	if (unlikely(!collector->first_time || time < collector->first_time))
		collector->first_time = time;
	collector->last_time = max_u64(collector->last_time, time);
}

/* False unless the sample's callers have been seen before. */
static inline bool queue_leaf(struct collector *collector, const struct step *step,
			      struct queued_sample *queued)
{
	struct session *session = collector->session;
	const struct stack_cache *cache = &queued->event->stacks;
	struct stack_cache_entry callers =
		callers_fingerprint(queued->origin, step->sample.callchain,
				    resolver_versions(session->resolver, step->thread->process));

	stack_cache_prefetch(cache, callers);

	struct frame leaf = session_ip_frame(
		session, collector->lookup | (session->options->inlines ? LOOKUP_INLINES : 0));
	const struct stack_cache_entry *known = stack_cache_find(cache, callers);

	if (unlikely(!known)) {
		queued->callers = callers;
		return false;
	}
	__builtin_prefetch(leaf.place);
	vector_push(&collector->queued_frames, leaf);
	queued->entry.number = known->number;
	queued->depth = 1;
	queued->cut = false;
	return true;
}

static void queue_frames(struct collector *collector, struct queued_sample *queued)
{
	uint64_t before = unrepeatable_work(collector->session);
	const struct stack *stack = session_stack_from_ip(collector->session, collector->lookup);
	size_t used = collector->queued_frames.count;

	if (unrepeatable_work(collector->session) != before)
		queued->callers.high = 0;
	queued->entry = stack_fingerprint(queued->origin, stack);
	queued->depth = (uint32_t)stack->count;
	queued->cut = stack->cut;
	stack_cache_prefetch(&queued->event->stacks, queued->entry);
	vector_reserve(&collector->queued_frames, used + stack->count);
	memcpy(collector->queued_frames.items + used, stack->frames,
	       stack->count * sizeof(struct frame));
	collector->queued_frames.count += stack->count;
	if (unlikely(collector->profile->options.locations.instructions)) {
		for (size_t i = used; i < collector->queued_frames.count; i++)
			function_codes_add(&collector->profile->codes, &collector->locations,
					   collector->session, &collector->queued_frames.items[i]);
	}
}

static inline void queue_weight(struct collector *collector, const struct step *step,
				struct weight weight)
{
	struct event_state *event = session_event_state(collector->session, step->record.event);
	struct queued_sample *queued = &collector->queue[collector->queued++];

	queued->event = event;
	queued->weight = weight;
	queued->origin = origin_of(collector, step, event->thread_state);
	queued->time_of_day = collector->stream.time_of_day;
	queued->callers.high = 0;
	queued->has_sibling = event->stacks.sets &&
			      has_plain_chain(collector->session->options, &step->sample) &&
			      queue_leaf(collector, step, queued);
	if (!queued->has_sibling)
		queue_frames(collector, queued);
	if (collector->queued == BATCH_SIZE)
		add_queued(collector);
	note_time(collector, step->sample.time);
}

/* Gives each interval of a time series its part of a wait, and the last one the sample. */
static void queue_wait(struct collector *collector, const struct step *step)
{
	const struct time_range *when = &collector->session->options->select.when;
	const struct stream_header *header = collector->session->header;
	uint64_t left = step->sample.period, end;
	struct step part = *step;

	if (time_range_given(when) && header_time_of_day(header, step->sample.time, &end))
		left = min_u64(left, end - when->since + 1);
	do {
		uint64_t length =
			wait_in_last_interval(collector->profile, header, part.sample.time, left);

		queue_weight(collector, &part,
			     (struct weight){part.sample.time == step->sample.time, length,
					     (double)length * (double)length, length});
		part.sample.time -= length;
		left -= length;
	} while (left);
}

static void queue_sample(struct consumer *consumer, const struct step *step)
{
	struct collector *collector = collector_of(consumer);
	struct sample_sum sum = sample_sum(&step->sample);

	if (unlikely(collector->profile->options.interval) && sum.count == 1 &&
	    event_is_off_cpu(step->record.event))
		queue_wait(collector, step);
	else
		queue_weight(
			collector, step,
			(struct weight){sum.count, step->sample.period, sum.period_squares,
					sum.count == 1 ? step->sample.period : LONGEST_UNKNOWN});
}

static struct profile_event *totals_of(struct session *session, const struct event *event)
{
	return ((struct event_state *)session_event_state(session, event))->totals;
}

/*
 * A thread's counter for one kind of core stands still while the thread is on another. So in their
 * sum, each counts as running whenever one of them does, or scaling would multiply the count.
 */
static struct stat_reading join_running_times(struct session *session,
					      const struct stat_reading *own)
{
	struct stat_reading joined = *own;

	if (!((struct event_state *)session_event_state(session, own->event))->is_part_of_sum)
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

	stream_origins_apply(&collector->stream, collector->profile, &step->record);
}

static void add_dates_and_labels(struct collector *collector)
{
	const struct stream_header *header = collector->session->header;
	uint64_t first, last;

	if (!collector->last_time || collector->events != &collector->profile->events)
		return;
	stream_origins_describe(&collector->stream, collector->profile, header);
	if (header_time_of_day(header, collector->first_time, &first) &&
	    header_time_of_day(header, collector->last_time, &last)) {
		time_span_add(&collector->profile->span, first);
		time_span_add(&collector->profile->span, last);
	}
}

const struct profile *collector_profile(struct collector *collector)
{
	add_queued(collector);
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
		collector->profile->duration_ns += collector->last_time - collector->first_time;
		note_source(collector->profile, collector->session->header);
	}
	collector->first_time = collector->last_time = 0;
	vector_free(&collector->added_loss);
	stream_origins_free(&collector->stream);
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

	location_cache_free(&collector->locations);
	vector_free(&collector->queued_frames);
	buffer_free(&collector->key);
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

	collector->consumer = (struct consumer){.sample = queue_sample,
						.stat_round = add_readings,
						.other = take_other,
						.end_stream = end_stream,
						.finish = free_collector,
						.event_state_size = sizeof(struct event_state),
						.init_event = init_event,
						.free_event = free_event};
	collector->options = *options;
	collector->session = session;
	collector->profile = profile;
	collector->events = events;
	collector->lookup = (options->profile.locations.addresses ? 0 : LOOKUP_FUNCTIONS) |
			    (options->profile.locations.lines ? LOOKUP_LINES : 0) |
			    (options->profile.locations.split_unknown ? LOOKUP_SPLIT_UNKNOWN : 0) |
			    (inlines ? LOOKUP_INLINES : 0);
	collector->locations.locations = &profile->locations;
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
