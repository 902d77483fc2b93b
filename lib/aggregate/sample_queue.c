#include "aggregate/sample_queue.h"

#include "stream/sum.h"

#define MIN_STACKS_TO_CACHE 256
#define MIN_SAMPLES_TO_CACHE 16384

static uint32_t origin_of(struct sample_queue *queue, const struct step *step,
			  enum wall_state state)
{
	struct profile *profile = queue->profile;
	const struct sample *sample = &step->sample;
	struct cached_origin *cached = &queue->origins[(uint32_t)sample->tid % ORIGIN_SLOTS];
	bool has_comm = cached->comm_version == step->thread->comm_version + 1;

	if (likely(has_comm && !profile->options.origin_fields &&
		   !profile->options.payload_key_count && cached->origin.state == state))
		return cached->number;

	struct sample_origin origin =
		origin_without_comm(&queue->stream, profile, queue->session, step);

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

static uint32_t intern_stack(struct sample_queue *queue, struct event_profile *event,
			     struct span key, struct stack_cache_entry entry)
{
	struct profile_event *totals = event->totals;

	entry.number = intern_add(&totals->stacks, key);
	vector_extend(&totals->weights, (size_t)entry.number + 1);
	/* The cache goes by places, so it cannot tell apart addresses that share one. */
	if ((totals->weights.count >= MIN_STACKS_TO_CACHE ||
	     totals->sum.samples >= MIN_SAMPLES_TO_CACHE) &&
	    !queue->profile->options.locations.addresses)
		stack_cache_add(&event->stacks, entry);
	return entry.number;
}

static uint32_t add_stack(struct sample_queue *queue, const struct queued_sample *sample,
			  const struct frame *frames)
{
	struct event_profile *event = sample->event;
	size_t first = event->thread_state != THREAD_RUNNING;
	size_t size = sizeof(struct profile_stack) + (first + sample->depth) * sizeof(uint32_t);
	struct profile_stack *key = (struct profile_stack *)buffer_reserve(&queue->key, size);

	key->origin = sample->origin;
	key->cut = sample->cut;
	if (first)
		key->locations[0] = locations_add_pseudo_frame(&queue->profile->locations,
							       event->thread_state == THREAD_BLOCKED
								       ? BLOCKED_FRAME_NAME
								       : RUNNABLE_FRAME_NAME);
	for (size_t i = 0; i < sample->depth; i++)
		key->locations[first + i] =
			location_of(&queue->locations, &frames[i], event->expand_inlines);
	return intern_stack(queue, event, span_of(key, size), sample->entry);
}

static inline uint32_t find_sibling(struct sample_queue *queue, struct event_profile *event,
				    uint32_t number, const struct frame *leaf)
{
	uint32_t location = location_of(&queue->locations, leaf, event->expand_inlines);
	struct stack_cache_entry entry = sibling_fingerprint(number, location);
	const struct stack_cache_entry *known = stack_cache_find(&event->stacks, entry);

	if (likely(known))
		return known->number;

	struct span model = event->totals->stacks.keys.items[number];
	struct profile_stack *key =
		memcpy(buffer_reserve(&queue->key, model.size), model.data, model.size);

	key->locations[event->thread_state != THREAD_RUNNING] = location;
	return intern_stack(queue, event, span_of(key, model.size), entry);
}

static inline uint32_t find_stack(struct sample_queue *queue, struct queued_sample *sample,
				  const struct frame *frames)
{
	struct stack_cache *cache = &sample->event->stacks;
	const struct stack_cache_entry *known = stack_cache_find(cache, sample->entry);

	sample->callers.number = likely(known) ? known->number : add_stack(queue, sample, frames);
	if (sample->callers.high)
		stack_cache_add(cache, sample->callers);
	return sample->callers.number;
}

/* It only peeks at the locations, as they must be made in the samples' order. */
static void prefetch_siblings(const struct sample_queue *queue)
{
	const struct frame *frames = queue->frames.items;

	for (size_t i = 0; i < queue->count; frames += queue->samples[i++].depth) {
		const struct queued_sample *sample = &queue->samples[i];
		bool expand = sample->event->expand_inlines;

		if (sample->has_sibling &&
		    frames->place->id < queue->locations.by_place[expand].count)
			stack_cache_prefetch(
				&sample->event->stacks,
				sibling_fingerprint(
					sample->entry.number,
					queue->locations.by_place[expand].items[frames->place->id] -
						1));
	}
}

void sample_queue_flush(struct sample_queue *queue)
{
	struct queued_sample *end = queue->samples + queue->count;
	const struct frame *frames = queue->frames.items;

	prefetch_siblings(queue);
	for (struct queued_sample *sample = queue->samples; sample < end; sample++) {
		sample->entry.number =
			sample->has_sibling
				? find_sibling(queue, sample->event, sample->entry.number, frames)
				: find_stack(queue, sample, frames);
		__builtin_prefetch(&sample->event->totals->weights.items[sample->entry.number], 1);
		frames += sample->depth;
	}
	for (const struct queued_sample *sample = queue->samples; sample < end; sample++) {
		struct profile_event *totals = sample->event->totals;

		weight_add(&totals->weights.items[sample->entry.number], sample->weight);
		weight_add(&totals->sum, sample->weight);
		if (unlikely(sample->time_of_day))
			profile_date_stack(totals, sample->entry.number, sample->time_of_day,
					   sample->weight.period);
		totals->cut_samples += sample->cut * sample->weight.samples;
	}
	queue->count = queue->frames.count = 0;
}

static void note_time(struct sample_queue *queue, uint64_t time)
{
	if (unlikely(!time || time >= OFF_CPU_FIRST_TIME))
		return;
	if (unlikely(!queue->first_time || time < queue->first_time))
		queue->first_time = time;
	queue->last_time = max_u64(queue->last_time, time);
}

/* False unless the sample's callers have been seen before. */
static inline bool queue_leaf(struct sample_queue *queue, const struct step *step,
			      struct queued_sample *queued)
{
	struct session *session = queue->session;
	const struct stack_cache *cache = &queued->event->stacks;
	struct stack_cache_entry callers =
		callers_fingerprint(queued->origin, step->sample.callchain,
				    resolver_versions(session->resolver, step->thread->process));

	stack_cache_prefetch(cache, callers);

	struct frame leaf = session_ip_frame(
		session, queue->lookup | (session->options->inlines ? LOOKUP_INLINES : 0));
	const struct stack_cache_entry *known = stack_cache_find(cache, callers);

	if (unlikely(!known)) {
		queued->callers = callers;
		return false;
	}
	__builtin_prefetch(leaf.place);
	vector_push(&queue->frames, leaf);
	queued->entry.number = known->number;
	queued->depth = 1;
	queued->cut = false;
	return true;
}

static void queue_frames(struct sample_queue *queue, struct queued_sample *queued)
{
	uint64_t before = unrepeatable_work(queue->session);
	const struct stack *stack = session_stack_from_ip(queue->session, queue->lookup);
	size_t used = queue->frames.count;

	if (unrepeatable_work(queue->session) != before)
		queued->callers.high = 0;
	queued->entry = stack_fingerprint(queued->origin, stack);
	queued->depth = (uint32_t)stack->count;
	queued->cut = stack->cut;
	stack_cache_prefetch(&queued->event->stacks, queued->entry);
	vector_reserve(&queue->frames, used + stack->count);
	memcpy(queue->frames.items + used, stack->frames, stack->count * sizeof(struct frame));
	queue->frames.count += stack->count;
	if (unlikely(queue->profile->options.locations.instructions)) {
		for (size_t i = used; i < queue->frames.count; i++)
			function_codes_add(&queue->profile->codes, &queue->locations,
					   queue->session, &queue->frames.items[i]);
	}
}

static inline void queue_weight(struct sample_queue *queue, const struct step *step,
				struct weight weight)
{
	struct event_profile *event = session_event_state(queue->session, step->record.event);
	struct queued_sample *queued = &queue->samples[queue->count++];

	queued->event = event;
	queued->weight = weight;
	queued->origin = origin_of(queue, step, event->thread_state);
	queued->time_of_day = queue->stream.time_of_day;
	queued->callers.high = 0;
	queued->has_sibling = event->stacks.sets &&
			      has_plain_chain(queue->session->options, &step->sample) &&
			      queue_leaf(queue, step, queued);
	if (!queued->has_sibling)
		queue_frames(queue, queued);
	if (queue->count == SAMPLE_QUEUE_SIZE)
		sample_queue_flush(queue);
	note_time(queue, step->sample.time);
}

/* Gives each interval of a time series its part of a wait, and the last one the sample. */
static void queue_wait(struct sample_queue *queue, const struct step *step)
{
	const struct time_range *when = &queue->session->options->select.when;
	const struct stream_header *header = queue->session->header;
	uint64_t left = step->sample.period, end;
	struct step part = *step;

	if (time_range_given(when) && header_time_of_day(header, step->sample.time, &end))
		left = min_u64(left, end - when->since + 1);
	do {
		uint64_t length =
			wait_in_last_interval(queue->profile, header, part.sample.time, left);

		queue_weight(queue, &part,
			     (struct weight){part.sample.time == step->sample.time, length,
					     (double)length * (double)length, length});
		part.sample.time -= length;
		left -= length;
	} while (left);
}

void sample_queue_add(struct sample_queue *queue, const struct step *step)
{
	struct sample_sum sum = sample_sum(&step->sample);

	if (unlikely(queue->profile->options.interval) && sum.count == 1 &&
	    event_is_off_cpu(step->record.event))
		queue_wait(queue, step);
	else
		queue_weight(
			queue, step,
			(struct weight){sum.count, step->sample.period, sum.period_squares,
					sum.count == 1 ? step->sample.period : LONGEST_UNKNOWN});
}

void sample_queue_free(struct sample_queue *queue)
{
	location_cache_free(&queue->locations);
	vector_free(&queue->frames);
	buffer_free(&queue->key);
}
