#include "store/replay.h"

#include "base/diag.h"
#include "store/addresses.h"
#include "store/preamble.h"
#include "stream/encode.h"
#include "stream/encode_sample.h"

struct replay {
	const struct answer *answer;
	const struct query *query;
	struct writer *writer;
	struct buffer out, chain, raw;
	/* These are about the current stream. */
	struct stored_events events;
	struct addresses addresses;
	struct intern comms;
	struct map processes; /* the pids that have forked */
	struct map threads; /* by tid: its pid in the high half, then its name's number plus one */
};

static const struct stored_stack *stack_of(const struct answer *answer,
					   const struct stored_sum *sum)
{
	return map_get(&answer->stacks, sum->stack);
}

static void keep_chosen_functions(struct answer *answer, const struct selection *selection)
{
	VECTOR(struct frame) frames = {0};
	struct selector selector;
	size_t kept = 0;

	selector_init(&selector, selection);
	vector_for_each(sum, &answer->sums) {
		const struct stored_stack *stack = stack_of(answer, sum);

		frames.count = 0;
		for (size_t i = 0; i < stack->depth; i++) {
			const struct stored_frame *frame =
				map_get(&answer->frames, stack->frames[i]);

			vector_push(&frames, (struct frame){.place = &frame->place});
		}
		if (selector_matches_frames(&selector, frames.items, frames.count))
			answer->sums.items[kept++] = *sum;
	}
	answer->sums.count = kept;
	selector_free(&selector);
	vector_free(&frames);
}

/* Sets the sample's thread, and describes that if it is new or has another name. */
static void put_thread(struct replay *replay, const struct stored_sum *sum, const char *comm,
		       struct sample *sample)
{
	const struct event *first = replay->addresses.first;
	uint32_t name = intern_add(&replay->comms, span_of_string(comm)) + 1;
	/* Reports know the idle task by its tid. */
	int32_t made_up = strcmp(comm, "swapper") != 0 ? (int32_t)(MAPPED_PID + name) : 0;
	int32_t pid = sample->pid = replay->query->by_thread ? sum->pid : made_up;
	int32_t tid = sample->tid = replay->query->by_thread ? sum->tid : made_up;
	uint64_t state = (uint64_t)(uint32_t)pid << 32 | name;
	size_t start = replay->out.size;

	if (map_get_number(&replay->threads, (uint32_t)tid) == state)
		return;
	if (!map_get_number(&replay->processes, (uint32_t)pid)) {
		encode_task(
			&replay->out, first, PERF_RECORD_FORK,
			&(struct task_record){pid, MAPPED_PID, pid, MAPPED_PID, .time = sum->time});
		map_put_number(&replay->processes, (uint32_t)pid, true);
		map_remove(&replay->threads, (uint32_t)pid);
	}
	encode_comm(&replay->out, first, &(struct comm_record){pid, tid, .name = comm});
	encode_set_time(&replay->out, start, first, sum->time);
	map_put_number(&replay->threads, (uint32_t)tid, state);
}

/* Its user part is marked as unwound; see session/callchain.h. */
static struct words chain_of(struct replay *replay, const struct stored_stack *stack)
{
	struct buffer *chain = &replay->chain;
	uint64_t context = 0;

	chain->size = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		uint64_t address = address_of(&replay->addresses, stack->frames[i]);
		uint64_t marker =
			address_is_in_kernel(address) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (marker != context)
			buffer_put_u64(chain, marker);
		if (marker != context && !address_is_in_kernel(address))
			buffer_put_u64(chain, marker);
		context = marker;
		buffer_put_u64(chain, address);
	}
	if (stack->cut)
		buffer_put_u64(chain, PERF_CONTEXT_USER);
	return (struct words){chain->data, chain->size / sizeof(uint64_t)};
}

static bool put_sample(struct replay *replay, const struct stored_sum *sum)
{
	const struct stored_stack *stack = stack_of(replay->answer, sum);
	const struct event *event = stored_event_named(&replay->events, stack->event);
	struct sample sample = {.ip = address_of(&replay->addresses, stack->frames[0]),
				.time = sum->time,
				.period = sum->period,
				.callchain = chain_of(replay, stack)};

	if (!event)
		return false;
	replay->raw.size = 0;
	sum_encode(&replay->raw, sum->samples);
	sample.raw = buffer_span(&replay->raw);
	sample.id = event->ids.items[0];
	sample.cpumode =
		address_is_in_kernel(sample.ip) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	put_thread(replay, sum, stack->comm, &sample);
	return encode_sample(&replay->out, event, &sample);
}

static void put_addresses(struct replay *replay, const struct stored_sum *sum,
			  const struct stored_sum *end)
{
	for (; sum < end; sum++) {
		const struct stored_stack *stack = stack_of(replay->answer, sum);

		for (size_t i = 0; i < stack->depth; i++) {
			if (!address_of(&replay->addresses, stack->frames[i]))
				addresses_add(&replay->addresses, stack->frames[i],
					      map_get(&replay->answer->frames, stack->frames[i]));
		}
	}
	addresses_flush(&replay->addresses);
}

static bool put_samples(struct replay *replay, const struct stored_sum *sum,
			const struct stored_sum *end)
{
	bool fits = true;

	addresses_init(&replay->addresses, replay->events.events.items[0], &replay->out);
	put_addresses(replay, sum, end);
	for (; fits && sum < end; sum++) {
		fits = put_sample(replay, sum);
		if (replay->out.size >= ROUND_PAIR_INTERVAL || sum + 1 == end) {
			encode_round_pair(&replay->out);
			writer_put_built(replay->writer, &replay->out);
		}
	}
	addresses_free(&replay->addresses);
	intern_free(&replay->comms);
	map_free(&replay->processes);
	map_free(&replay->threads);
	return fits;
}

static bool write_stream(struct replay *replay, const struct stored_sum *first,
			 const struct stored_sum *end)
{
	source_list sources = {0};

	vector_for_each(source, &replay->answer->sources) {
		if ((!replay->query->by_labels || source->label_set == first->label_set) &&
		    (!replay->query->by_host || !strcmp(source->host, first->host)))
			vector_push(&sources, source);
	}
	writer_begin(replay->writer, NULL);
	if (sources.count)
		preamble_of_sources(&replay->events, &sources, first->time, replay->writer);

	bool whole = sources.count && put_samples(replay, first, end);

	if (!whole)
		diag_fail(
			"the store has a sample of an event that no piece declares, or with a stack too deep for a record");
	writer_end(replay->writer, whole);
	stored_events_free(&replay->events);
	vector_free(&sources);
	return whole;
}

/* A stream without any event would be taken for one whose writer failed. */
static void write_empty_stream(struct replay *replay)
{
	const struct perf_event_attr dummy = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .sample_period = 1};

	writer_begin(replay->writer, NULL);
	encode_attr(&replay->out, span_of(&dummy, PERF_ATTR_SIZE_VER0), NULL, 0);
	writer_put_built(replay->writer, &replay->out);
	writer_end(replay->writer, true);
}

uint64_t answer_write(struct answer *answer, const struct query *query, struct writer *writer)
{
	struct replay replay = {answer, query, .writer = writer};

	if (names_given(&query->select.symbols))
		keep_chosen_functions(answer, &query->select);
	for (size_t first = 0, end = 0; first < answer->sums.count; first = end) {
		const struct stored_sum *sums = answer->sums.items;

		while (end < answer->sums.count && sums[end].label_set == sums[first].label_set &&
		       !strcmp(sums[end].host, sums[first].host))
			end++;
		if (!write_stream(&replay, sums + first, sums + end))
			break;
	}
	if (!answer->sums.count)
		write_empty_stream(&replay);
	buffer_free(&replay.out);
	buffer_free(&replay.chain);
	buffer_free(&replay.raw);
	return answer->sums.count;
}
