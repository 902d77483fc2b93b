#include "aggregate/collector.h"

#include "aggregate/stack_cache.h"
#include "report/meaning.h"
#include "select/events.h"
#include "stream/stat.h"

#define CONTEXT_SLOTS 256
#define BATCH_SIZE 32
#define FEW_STACKS 256 /* too few to be worth a memo */

/* What is known of one of the current stream's events. */
struct source {
	struct profile_event *target; /* NULL until it is needed */
	bool use_stacks, expand_inlines;
	struct memo memo;
	uint64_t lost_samples, throttles, throttled_ns; /* already in the profile */
};

struct context_slot {
	uint64_t comm_version; /* 0: empty */
	struct context key;
	uint32_t number;
};

/* Samples are added in batches, so that their waits for memory overlap. */
struct pending {
	struct memo_entry entry;
	uint64_t period;
	uint32_t source, context, depth;
	bool cut;
};

typedef VECTOR(uint32_t) place_cache; /* by place id: its location plus one */

struct collector {
	struct profile *profile;
	profile_events *events;
	struct session *session;
	struct event_choice choice;
	struct stat_rounds counts;
	VECTOR(struct source) sources; /* by event index */
	place_cache places[2];         /* without and with inline frames */
	struct map whole_functions;    /* by symbol: module id, then location plus one */
	struct context_slot contexts[CONTEXT_SLOTS];
	struct pending pending[BATCH_SIZE];
	size_t pending_count;
	VECTOR(struct frame) pending_frames;
	struct buffer key;
	uint64_t max_stack;
	uint64_t first_time, last_time;
};

struct collector *collector_create(struct profile *profile, profile_events *events,
				   struct session *session)
{
	struct collector *collector = memory_new(struct collector);

	collector->profile = profile;
	collector->events = events;
	collector->session = session;
	collector->choice.wanted = profile->options.events;
	collector->max_stack = profile->options.max_stack ? profile->options.max_stack : UINT64_MAX;
	return collector;
}

void collector_destroy(struct collector *collector)
{
	event_choice_finish(&collector->choice);
	stat_rounds_free(&collector->counts);
	vector_free(&collector->sources);
	vector_free(&collector->places[0]);
	vector_free(&collector->places[1]);
	map_free(&collector->whole_functions);
	vector_free(&collector->pending_frames);
	buffer_free(&collector->key);
	free(collector);
}

/* Events of one stream that share a name still count different things: "cycles", "cycles #2". */
static char *distinct_name(const struct stream_header *header, const struct event *event)
{
	unsigned ordinal = 1;

	for (uint32_t i = 0; i < event->index; i++)
		ordinal += !strcmp(header->events.items[i]->name, event->name);
	return ordinal == 1 ? string_copy(event->name)
			    : string_format("%s #%u", event->name, ordinal);
}

static void bind_source(struct collector *collector, struct source *source,
			const struct event *event)
{
	const struct profile_options *options = &collector->profile->options;
	char *name = distinct_name(collector->session->header, event);

	source->target = profile_event_named(collector->events, name,
					     (uint64_t)collector->session->stream_number << 32 |
						     event->index);
	source->use_stacks = !options->ip_only && event_has_stacks(event);
	source->expand_inlines = source->use_stacks || options->always_inlines;
	source->target->has_call_chains |= source->use_stacks;
	source->target->in_nanoseconds = event_is_clock(event) || event_is_off_cpu(event);
	free(name);
}

static inline struct source *source_of(struct collector *collector, const struct event *event)
{
	vector_extend(&collector->sources, (size_t)event->index + 1);

	struct source *source = &collector->sources.items[event->index];

	if (unlikely(!source->target))
		bind_source(collector, source, event);
	return source;
}

static uint32_t context_of(struct collector *collector, const struct step *step)
{
	struct profile *profile = collector->profile;
	const struct sample *sample = &step->sample;
	struct context_slot *slot = &collector->contexts[(uint32_t)sample->tid % CONTEXT_SLOTS];
	struct context key = {.pid = profile->options.by_pid ? sample->pid : 0,
			      .tid = profile->options.by_tid ? sample->tid : 0,
			      .cpu = profile->options.by_cpu ? sample->cpu : 0};

	if (likely(slot->comm_version == step->thread->comm_version + 1 &&
		   key.pid == slot->key.pid && key.tid == slot->key.tid &&
		   key.cpu == slot->key.cpu))
		return slot->number;
	key.comm = locations_add_string(&profile->locations, step->thread->comm);
	*slot = (struct context_slot){step->thread->comm_version + 1, key,
				      intern_add(&profile->contexts, span_of(&key, sizeof(key)))};
	return slot->number;
}

/* Where a function is one location, its many places need not each have their names looked up. */
static uint32_t new_location(struct collector *collector, const struct frame *frame, bool expand)
{
	struct locations *locations = &collector->profile->locations;
	const struct place *place = frame->place;

	if (locations->options.lines || locations->options.addresses ||
	    (expand && place->inline_count))
		return locations_add(locations, place, frame->address, expand);

	uint64_t known = map_get_number(&collector->whole_functions, (uintptr_t)place->symbol);

	/* Modules may share a symbol's text, so the entry also says whose it is. */
	if (!known || known >> 32 != place->dso->id) {
		known = (uint64_t)place->dso->id << 32 |
			(locations_add(locations, place, 0, false) + 1);
		map_put_number(&collector->whole_functions, (uintptr_t)place->symbol, known);
	}
	return (uint32_t)known - 1;
}

static inline uint32_t cached_location(struct collector *collector, const struct frame *frame,
				       bool expand)
{
	place_cache *cache = &collector->places[expand];
	struct locations *locations = &collector->profile->locations;

	vector_extend(cache, (size_t)frame->place->id + 1);

	uint32_t *known = &cache->items[frame->place->id];

	if (unlikely(!*known)) {
		*known = new_location(collector, frame, expand) + 1;
	} else if (unlikely(locations->options.addresses)) {
		uint64_t address = location_at(locations, *known - 1)->address;

		/* A place that stands for many addresses goes on without any. */
		if (address && address != frame->address)
			*known = locations_add(locations, frame->place, 0, expand) + 1;
	}
	return *known - 1;
}

static uint32_t add_stack(struct collector *collector, const struct source *source,
			  uint32_t context, const struct stack *stack)
{
	size_t size = sizeof(struct profile_stack) + stack->count * sizeof(uint32_t);
	struct profile_stack *key = (struct profile_stack *)buffer_reserve(&collector->key, size);

	key->context = context;
	key->cut = stack->cut;
	for (size_t i = 0; i < stack->count; i++)
		key->locations[i] =
			cached_location(collector, &stack->frames[i], source->expand_inlines);

	uint32_t number = intern_add(&source->target->stacks, span_of(key, size));

	vector_extend(&source->target->weights, (size_t)number + 1);
	return number;
}

static void find_stack(struct collector *collector, struct pending *sample,
		       const struct frame *frames)
{
	struct source *source = &collector->sources.items[sample->source];
	const struct memo_entry *known = memo_find(&source->memo, sample->entry);
	const struct stack stack = {.frames = frames, .count = sample->depth, .cut = sample->cut};

	if (likely(known)) {
		sample->entry.number = known->number;
		return;
	}
	sample->entry.number = add_stack(collector, source, sample->context, &stack);
	/* One place can stand for many addresses, which the memo would not tell apart. */
	if (source->target->weights.count >= FEW_STACKS &&
	    !collector->profile->options.locations.addresses)
		memo_add(&source->memo, sample->entry);
}

static void add_pending(struct collector *collector)
{
	struct pending *end = collector->pending + collector->pending_count;
	const struct frame *frames = collector->pending_frames.items;

	for (struct pending *sample = collector->pending; sample < end; sample++) {
		find_stack(collector, sample, frames);
		frames += sample->depth;
	}
	for (const struct pending *sample = collector->pending; sample < end; sample++) {
		struct profile_event *event = collector->sources.items[sample->source].target;
		double period = (double)sample->period;
		struct weight weight = {1, sample->period, period * period};

		weight_add(&event->weights.items[sample->entry.number], weight);
		weight_add(&event->sum, weight);
		event->cut_samples += sample->cut;
	}
	collector->pending_count = collector->pending_frames.count = 0;
}

static inline void queue_sample(struct collector *collector, const struct step *step,
				const struct source *source, const struct stack *stack)
{
	uint32_t context = context_of(collector, step);
	size_t depth = min_u64(stack->count, collector->max_stack),
	       used = collector->pending_frames.count;
	struct memo_entry entry = memo_fingerprint(context, stack);

	memo_prefetch(&source->memo, entry);
	vector_reserve(&collector->pending_frames, used + depth);
	memcpy(collector->pending_frames.items + used, stack->frames, depth * sizeof(struct frame));
	collector->pending_frames.count += depth;
	collector->pending[collector->pending_count++] =
		(struct pending){entry,   step->sample.period, step->record.event->index,
				 context, (uint32_t)depth,     stack->cut};
	if (collector->pending_count == BATCH_SIZE)
		add_pending(collector);
}

static void add_sample(struct collector *collector, const struct step *step)
{
	const struct source *source = source_of(collector, step->record.event);

	if (source->use_stacks) {
		queue_sample(collector, step, source, session_stack(collector->session, 0));
	} else {
		struct frame ip = session_ip_frame(collector->session, 0);

		queue_sample(collector, step, source, &(struct stack){.frames = &ip, .count = 1});
	}
}

static void unbind_sources(struct collector *collector)
{
	add_pending(collector);
	event_choice_forget(&collector->choice);
	vector_for_each(source, &collector->sources) {
		memo_free(&source->memo);
		source->target = NULL;
	}
}

static void note_time(struct collector *collector, uint64_t time)
{
	if (unlikely(!time || time >= FIRST_INVENTED_TIME))
		return;
	if (unlikely(!collector->first_time || time < collector->first_time))
		collector->first_time = time;
	collector->last_time = max_u64(collector->last_time, time);
}

static void add_readings(struct collector *collector)
{
	vector_for_each(count, &collector->counts.round) {
		const struct event *counted = count->event;

		if (!event_choice_takes(&collector->choice, counted))
			continue;

		struct profile_event *event = source_of(collector, counted)->target;

		if (!event->has_readings && counted->unit && *counted->unit)
			event->unit = string_copy(counted->unit);
		event->has_readings = true;
		event->reading +=
			(double)stat_reading_scaled(count) * (event->unit ? counted->scale : 1);
	}
}

void collector_step(struct collector *collector, const struct step *step)
{
	if (likely(step->record.type == PERF_RECORD_SAMPLE)) {
		if (event_choice_takes(&collector->choice, step->record.event)) {
			add_sample(collector, step);
			note_time(collector, step->sample.time);
		}
	} else if (stat_rounds_apply(&collector->counts, collector->session->header,
				     &step->record)) {
		add_readings(collector);
	} else if (record_may_rename_events(&step->record)) {
		unbind_sources(collector);
	}
}

static void carry_over(uint64_t *total, uint64_t *carried, uint64_t now)
{
	*total += now - *carried;
	*carried = now;
}

void collector_settle(struct collector *collector)
{
	struct session *session = collector->session;

	add_pending(collector);
	vector_for_each(entry, &session->header->events) {
		const struct event *event = *entry;
		uint64_t lost = loss_of_event(&session->loss, event);
		const struct event_loss *loss = loss_of(&session->loss, event);

		if ((!lost && !loss->throttles) || !event_choice_takes(&collector->choice, event))
			continue;

		struct source *source = source_of(collector, event);

		carry_over(&source->target->lost_samples, &source->lost_samples, lost);
		carry_over(&source->target->throttles, &source->throttles, loss->throttles);
		carry_over(&source->target->throttled_ns, &source->throttled_ns,
			   loss->throttled_ns);
	}
}

void collector_end_stream(struct collector *collector)
{
	collector_settle(collector);
	event_choice_end_stream(&collector->choice, collector->session->header);
	if (collector->events == &collector->profile->events)
		collector->profile->duration_ns += collector->last_time - collector->first_time;
	collector->first_time = collector->last_time = 0;
	unbind_sources(collector);
	collector->sources.count = 0;
	stat_rounds_free(&collector->counts);
	collector->counts = (struct stat_rounds){0};
}

void collect_baseline(struct profile *profile, const char *path,
		      const struct session_options *options)
{
	char *paths[] = {(char *)path};
	struct reader *reader = reader_create(paths, 1);
	struct session *session = session_create(reader, options);
	struct collector *collector = collector_create(profile, &profile->baseline, session);
	const struct step *step;

	while (session_next_stream(session)) {
		while ((step = session_next(session)))
			collector_step(collector, step);
		collector_end_stream(collector);
	}
	collector_destroy(collector);
	session_destroy(session);
	reader_destroy(reader);
}
