#include "aggregate/adder.h"

#include "stream/sum.h"

#define MIN_STACKS_TO_CACHE 256
#define MIN_SAMPLES_TO_CACHE 16384

static inline struct cached_origin *origin_slot(struct sample_adder *adder,
						const struct thread *thread)
{
	return &adder->origins[(uint32_t)thread->tid % ORIGIN_SLOTS];
}

static inline bool holds_origin(const struct cached_origin *cached, const struct thread *thread,
				int32_t pid, enum wall_state state)
{
	return cached->comm_version == thread->comm_version && cached->pid == pid &&
	       cached->origin.state == state;
}

static uint32_t origin_of(struct sample_adder *adder, const struct step *step,
			  enum wall_state state)
{
	struct profile *profile = adder->profile;
	struct cached_origin *cached = origin_slot(adder, step->thread);
	bool is_held = holds_origin(cached, step->thread, step->sample.pid, state);

	if (likely(is_held && origin_follows_thread(&profile->options)))
		return cached->number;

	struct sample_origin origin =
		origin_without_comm(&adder->stream, profile, adder->session, step);

	origin.comm = cached->origin.comm;
	origin.state = state;
	if (likely(is_held && !memcmp(&origin, &cached->origin, sizeof(origin))))
		return cached->number;
	origin.comm = locations_add_string(&profile->locations, step->thread->comm);
	*cached = (struct cached_origin){
		step->thread->comm_version, step->sample.pid,
		intern_add(&profile->origins, span_of(&origin, sizeof(origin))), origin};
	return cached->number;
}

static uint32_t intern_stack(struct sample_adder *adder, struct event_profile *event,
			     uint32_t origin, const struct stack *stack)
{
	size_t first = event->thread_state != THREAD_RUNNING;
	size_t size = sizeof(struct profile_stack) + (first + stack->count) * sizeof(uint32_t);
	struct profile_stack *key = (struct profile_stack *)buffer_reserve(&adder->key, size);

	key->origin = origin;
	key->cut = stack->cut;
	if (first)
		key->locations[0] = locations_add_pseudo_frame(&adder->profile->locations,
							       event->thread_state == THREAD_BLOCKED
								       ? BLOCKED_FRAME_NAME
								       : RUNNABLE_FRAME_NAME);
	for (size_t i = 0; i < stack->count; i++)
		key->locations[first + i] =
			location_of(&adder->locations, &stack->frames[i], event->expand_inlines);

	uint32_t number = intern_add(&event->totals->stacks, span_of(key, size));

	vector_extend(&event->totals->weights, (size_t)number + 1);
	return number;
}

/* The cache goes by places and locations, so it cannot tell apart addresses that share one. */
static bool is_worth_caching(const struct sample_adder *adder, const struct profile_event *totals)
{
	return (totals->weights.count >= MIN_STACKS_TO_CACHE ||
		totals->sum.samples >= MIN_SAMPLES_TO_CACHE) &&
	       !adder->profile->options.locations.addresses;
}

static const struct stack *with_code_addresses(struct sample_adder *adder,
					       const struct stack *stack)
{
	adder->stack = *stack;
	adder->frames.count = 0;
	for (size_t i = 0; i < stack->count; i++) {
		vector_push(&adder->frames, stack->frames[i]);
		function_codes_add(&adder->profile->codes, &adder->locations, adder->session,
				   &adder->frames.items[i]);
	}
	adder->stack.frames = adder->frames.items;
	return &adder->stack;
}

static struct stack_cache_entry find_by_places(struct sample_adder *adder,
					       struct event_profile *event, uint32_t origin,
					       const struct stack *stack)
{
	struct stack_cache_entry entry = stack_fingerprint(origin, stack);

	if (likely(stack_cache_find(&event->stacks, &entry)))
		return entry;
	if (adder->profile->options.locations.instructions)
		stack = with_code_addresses(adder, stack);
	entry.number = intern_stack(adder, event, origin, stack);
	entry.cut = stack->cut;
	if (is_worth_caching(adder, event->totals))
		stack_cache_add(&event->stacks, entry);
	return entry;
}

static inline struct stack_cache_entry key_with_leaf(struct fingerprint callers, uint32_t origin,
						     uint32_t location)
{
	return fingerprint_key_with(callers, (uint64_t)origin << 32 | location);
}

static struct stack_cache_entry find_stack(struct sample_adder *adder, struct event_profile *event,
					   const struct step *step)
{
	struct session *session = adder->session;
	const struct sample *sample = &step->sample;
	uint32_t origin = origin_of(adder, step, event->thread_state);
	struct words chain = session_chain(session);
	size_t leaf_index = chain_leaf_index(session->options, chain, sample->cpumode, sample->ip);

	if (!event->stacks.sets || (event->has_stacks && !leaf_index))
		return find_by_places(adder, event, origin,
				      session_stack_of(session, chain, adder->lookup, true));

	struct frame leaf = session_ip_frame(session, event->leaf_lookup);
	struct stack_cache_entry entry = key_with_leaf(
		leaf_index ? callers_fingerprint(callchain_fingerprint(chain, leaf_index),
						 names_fingerprint(session), step->thread->process)
			   : fingerprint_start(0),
		origin, location_of(&adder->locations, &leaf, event->expand_inlines));

	if (likely(stack_cache_find(&event->stacks, &entry))) {
		stack_cache_count(session, entry, sample_sum(sample).count);
		return entry;
	}

	const struct stack *stack = stack_cache_build(session, chain, adder->lookup, &entry);

	if (!entry.high)
		return find_by_places(adder, event, origin, stack);
	entry.number = intern_stack(adder, event, origin, stack);
	stack_cache_add(&event->stacks, entry);
	return entry;
}

static inline void note_time(struct sample_adder *adder, uint64_t time)
{
	if (unlikely(!time || time >= OFF_CPU_FIRST_TIME))
		return;
	if (unlikely(!adder->first_time || time < adder->first_time))
		adder->first_time = time;
	adder->last_time = max_u64(adder->last_time, time);
}

static inline void add_to_stack(struct profile_event *totals, struct stack_cache_entry stack,
				struct weight weight)
{
	weight_add(&totals->weights.items[stack.number], weight);
	weight_add(&totals->sum, weight);
	if (unlikely(stack.cut))
		totals->cut_samples += weight.samples;
}

static void add_weight(struct sample_adder *adder, const struct step *step, struct weight weight)
{
	struct event_profile *event = session_event_state(adder->session, step->record.event);
	struct profile_event *totals = event->totals;
	struct stack_cache_entry stack = find_stack(adder, event, step);

	add_to_stack(totals, stack, weight);
	if (unlikely(adder->stream.time_of_day))
		profile_date_stack(totals, stack.number, adder->stream.time_of_day, weight.period);
	note_time(adder, step->sample.time);
}

static inline struct weight weight_of_period(uint64_t samples, uint64_t period)
{
	return (struct weight){samples, period, (double)period * (double)period, period};
}

/* Gives each interval of a time series its part of a wait, and the last one the sample. */
static void add_wait(struct sample_adder *adder, const struct step *step)
{
	const struct time_range *when = &adder->session->options->select.when;
	const struct stream_header *header = adder->session->header;
	uint64_t left = step->sample.period, end;
	struct step part = *step;

	if (time_range_given(when) && header_time_of_day(header, step->sample.time, &end))
		left = min_u64(left, end - when->since + 1);
	do {
		uint64_t length =
			wait_in_last_interval(adder->profile, header, part.sample.time, left);

		add_weight(adder, &part,
			   weight_of_period(part.sample.time == step->sample.time, length));
		part.sample.time -= length;
		left -= length;
	} while (left);
}

void adder_add(struct sample_adder *adder, const struct step *step)
{
	struct sample_sum sum = sample_sum(&step->sample);

	if (unlikely(adder->profile->options.interval) && sum.count == 1 &&
	    event_is_off_cpu(step->record.event))
		add_wait(adder, step);
	else
		add_weight(adder, step,
			   (struct weight){sum.count, step->sample.period, sum.period_squares,
					   sum.count == 1 ? step->sample.period : LONGEST_UNKNOWN});
}

bool adder_plan(struct sample_adder *adder, const struct event *event, struct batch_plan *plan)
{
	const struct profile_options *options = &adder->profile->options;
	const struct event_profile *state = session_event_state(adder->session, event);

	*plan = (struct batch_plan){true, state->leaf_lookup};
	return origin_follows_thread(options) && !options->locations.addresses;
}

/* The key that find_stack() would make, from what is already known; or one whose `high` is 0. */
ALWAYS_INLINE struct stack_cache_entry peek_at_key(struct sample_adder *adder, uint64_t names,
						   const struct batch_sample *sample,
						   const struct dense_reference *reference)
{
	const struct event_profile *event = sample->state;
	const struct thread *thread = sample->thread;
	const struct cached_origin *origin = origin_slot(adder, thread);
	struct fingerprint callers = fingerprint_start(0);
	uint32_t location =
		location_cache_peek(&adder->locations, sample->place_id, event->expand_inlines);

	if (unlikely(location == NO_LOCATION || !event->stacks.sets ||
		     !holds_origin(origin, thread, thread->pid, event->thread_state)))
		return (struct stack_cache_entry){0};
	if (event->has_stacks && reference) {
		callers = callers_fingerprint(dense_chain_of(reference)->callers, names,
					      thread->process);
	} else if (event->has_stacks) {
		struct words chain = batch_body(sample).callchain;
		size_t leaf_index = chain_leaf_index(adder->session->options, chain,
						     sample->cpumode, sample->ip);

		if (unlikely(!leaf_index))
			return (struct stack_cache_entry){0};
		callers = callers_fingerprint(callchain_fingerprint(chain, leaf_index), names,
					      thread->process);
	}

	struct stack_cache_entry key = key_with_leaf(callers, origin->number, location);

	stack_cache_prefetch(&event->stacks, key);
	return key;
}

/* The loops are shorter where `has_references` is a constant. */
ALWAYS_INLINE void add_batch(struct sample_adder *adder, struct batch *batch, bool has_references)
{
	const uint64_t names = names_fingerprint(adder->session);

	batch_for_each(sample, batch)
		sample->stack = peek_at_key(adder, names, sample,
					    has_references ? batch_reference(sample) : NULL);
	batch_for_each(sample, batch) {
		const struct event_profile *event = sample->state;

		if (likely(stack_cache_find(&event->stacks, &sample->stack)))
			__builtin_prefetch(&event->totals->weights.items[sample->stack.number], 1);
		else
			sample->stack.high = 0;
	}
	batch_for_each(sample, batch) {
		const struct event_profile *event = sample->state;

		if (unlikely(!sample->stack.high || sample->place_id == NO_PLACE)) {
			batch_deliver(batch, sample);
			continue;
		}

		add_to_stack(event->totals, sample->stack,
			     weight_of_period(1, batch_period(sample, has_references)));
		stack_cache_count(adder->session, sample->stack, 1);
	}
}

void adder_add_batch(struct sample_adder *adder, struct batch *batch)
{
	if (batch->may_have_references)
		add_batch(adder, batch, true);
	else
		add_batch(adder, batch, false);

	/* A batch is in time order. */
	const struct batch_sample *last = batch->end - 1;

	while (last > batch->samples && last->record->time >= OFF_CPU_FIRST_TIME)
		last--;
	note_time(adder, batch->samples->record->time);
	note_time(adder, last->record->time);
}

void adder_free(struct sample_adder *adder)
{
	location_cache_free(&adder->locations);
	buffer_free(&adder->key);
	vector_free(&adder->frames);
}
