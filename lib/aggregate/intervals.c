#include "aggregate/intervals.h"

#include "aggregate/payloads.h"

#define MOST_HELD 65536
#define LONGEST_SAMPLE_WRITE_NS 100000

void intervals_init(struct intervals *intervals, struct session *session, struct output *output,
		    const struct collector_options *options, const char *name, const char *noun)
{
	intervals->consumer.output = output;
	intervals->options = *options;
	intervals->session = session;
	intervals->profile = profile_create(&options->profile);
	intervals->event = profile_event_named(&intervals->profile->events, name, 0);
	intervals->event->in_nanoseconds = true;
	intervals->event->noun = noun;
	intervals->locations.locations = &intervals->profile->locations;
	intervals->nowhere = locations_add_pseudo_frame(&intervals->profile->locations, NULL);
	intervals->held = memory_zeroed(MOST_HELD, sizeof(*intervals->held));
}

struct sample_origin intervals_origin(struct intervals *intervals, const struct step *step)
{
	struct cached_comm *comm = &intervals->comms[(uint32_t)step->sample.tid % CACHED_COMMS];
	struct sample_origin origin = origin_without_comm(&intervals->stream, intervals->profile,
							  intervals->session, step);

	if (unlikely(comm->version != step->thread->comm_version + 1))
		*comm = (struct cached_comm){
			step->thread->comm_version + 1,
			locations_add_string(&intervals->profile->locations, step->thread->comm)};
	origin.comm = comm->string;
	return origin;
}

/* `key` holds the stack. */
static uint32_t add_stack(struct intervals *intervals, const struct sample_origin *origin)
{
	struct profile_event *event = intervals->event;

	((struct profile_stack *)intervals->key.data)->origin =
		intern_add(&intervals->profile->origins, span_of(origin, sizeof(*origin)));

	uint32_t number = intern_add(&event->stacks, buffer_span(&intervals->key));

	vector_extend(&event->weights, (size_t)number + 1);
	vector_extend(&event->latencies, (size_t)number + 1);
	return number;
}

uint32_t intervals_stack(struct intervals *intervals, const struct sample_origin *origin)
{
	const struct location_options *wanted = &intervals->profile->options.locations;

	intervals->key.size = 0;
	buffer_fill(&intervals->key, 0, sizeof(struct profile_stack));
	if (!intervals->options.needs_frames) {
		buffer_put_u32(&intervals->key, intervals->nowhere);
		return add_stack(intervals, origin);
	}

	const struct stack *stack = session_stack_from_ip(
		intervals->session, LOOKUP_FUNCTIONS | (wanted->lines ? LOOKUP_LINES : 0) |
					    (wanted->split_unknown ? LOOKUP_SPLIT_UNKNOWN : 0));

	for (size_t i = 0; i < stack->count; i++)
		buffer_put_u32(&intervals->key,
			       location_of(&intervals->locations, &stack->frames[i], true));
	return add_stack(intervals, origin);
}

uint32_t intervals_complete(struct intervals *intervals, uint32_t stack, const struct step *step)
{
	struct profile *profile = intervals->profile;

	if (likely(!profile->options.payload_key_count))
		return stack;

	struct sample_origin origin =
		*origin_at(profile, stack_at(intervals->event, stack)->origin);

	origin.payload = payload_of(profile, intervals->session, step, &origin.payload);
	intervals->key.size = 0;
	buffer_put_span(&intervals->key, intervals->event->stacks.keys.items[stack]);
	return add_stack(intervals, &origin);
}

static void release_oldest(struct intervals *intervals)
{
	const struct interval *interval = &intervals->held[intervals->first_held++ % MOST_HELD];
	struct profile_event *event = intervals->event;
	struct latency *latency = &event->latencies.items[interval->stack];
	struct weight weight = {.samples = 1, .period = interval->length};

	intervals->held_count--;
	if (interval->kind == INTERVAL_RUN) {
		latency->run_ns += interval->length;
		return;
	}
	if (interval->kind == INTERVAL_TIMED)
		histogram_add(&latency->times, interval->length);
	latency->errors += interval->failed;
	weight_add(&event->weights.items[interval->stack], weight);
	weight_add(&event->sum, weight);
}

static struct interval *held_at(struct intervals *intervals, size_t index)
{
	return &intervals->held[(intervals->first_held + index) % MOST_HELD];
}

void intervals_add(struct intervals *intervals, struct interval interval)
{
	if (intervals->held_count == MOST_HELD)
		release_oldest(intervals);
	*held_at(intervals, intervals->held_count++) = interval;
}

/*
 * The kernel writes LOST ahead of the first sample that fits again, but stamps it a moment later
 * than that sample. So in time order, the sample that ends the gap may come first.
 */
static uint64_t start_of_gap(struct sample_times times, uint64_t lost_at)
{
	uint64_t moment = min_u64(times.last - times.before_last, LONGEST_SAMPLE_WRITE_NS);

	return lost_at - times.last < moment ? times.before_last : times.last;
}

void intervals_apply(struct intervals *intervals, const struct step *step)
{
	const struct record *record = &step->record;

	stream_origins_apply(&intervals->stream, intervals->profile, record);
	if ((record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES) ||
	    record_is_lost_total(record) || record_is_lost_side_band(record))
		return;

	uint64_t gap_start = start_of_gap(
		intervals->cpus[(uint32_t)step->sample.cpu % TRACKED_CPUS], step->sample.time);

	intervals->losses++;
	while (intervals->held_count &&
	       held_at(intervals, intervals->held_count - 1)->end > gap_start)
		intervals->event->unpaired +=
			held_at(intervals, --intervals->held_count)->kind != INTERVAL_RUN;
}

static void withdraw_overlapping(struct intervals *intervals, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < intervals->held_count; i++) {
		struct interval interval = *held_at(intervals, i);

		if (time < interval.end && interval.end - time <= interval.length)
			intervals->event->unpaired += interval.kind != INTERVAL_RUN;
		else
			*held_at(intervals, kept++) = interval;
	}
	intervals->held_count = kept;
}

/*
 * A ring that is never written to again gets no LOST record, so in a recording by perf only the
 * closing total tells of its gap. That gap may follow the last sample of any CPU.
 */
static void apply_closing_total(struct intervals *intervals)
{
	const struct loss *loss = &intervals->session->loss;

	for (size_t cpu = 0; cpu < TRACKED_CPUS && loss->closing_total > loss->ring_drops; cpu++) {
		if (intervals->cpus[cpu].last)
			withdraw_overlapping(intervals, intervals->cpus[cpu].last);
	}
}

void intervals_end_stream(struct intervals *intervals)
{
	apply_closing_total(intervals);
	/* The consumer has not yet been told of an event without samples. */
	vector_for_each(event, &intervals->session->header->events)
		(void)session_event_state(intervals->session, *event);
	while (intervals->held_count)
		release_oldest(intervals);
	intervals->event->loss.samples += loss_total(&intervals->session->loss);
	intervals->losses = 0;
	memset(intervals->cpus, 0, sizeof(intervals->cpus));
	stream_origins_free(&intervals->stream);
}

void intervals_finish(struct intervals *intervals, bool has_answer)
{
	if (has_answer)
		intervals->options.write(intervals->consumer.output, intervals->profile,
					 intervals->options.context);
	profile_destroy(intervals->profile);
	location_cache_free(&intervals->locations);
	buffer_free(&intervals->key);
	free(intervals->held);
}

const struct tracepoint *intervals_find_tracepoint(struct session *session, const char *system,
						   const char *name)
{
	vector_for_each(event, &session->header->events) {
		const struct tracepoint *tracepoint = session_tracepoint(session, *event);

		if (tracepoint && !strcmp(tracepoint->system, system) &&
		    !strcmp(tracepoint->name, name) && session_selects_event(session, *event))
			return tracepoint;
	}
	return NULL;
}
