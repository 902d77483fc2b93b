#include "store/export.h"

#include "base/diag.h"
#include "store/piece.h"
#include "store/row_binary.h"
#include "store/stacks.h"
#include "stream/sum.h"

#define BATCH_SIZE (8 * MIB)
#define MOST_SUMS 65536
#define MOST_REMEMBERED_STACKS 500000

struct event_state {
	struct buffer names; /* the columns `event` and `comm` of its last sample */
	size_t event_size;   /* of the first */
	uint64_t hash, comm_version;
	uint32_t names_number;
};

struct sum {
	uint64_t stack, period;
	struct sample_sum samples;
	int32_t pid, tid;
	uint32_t names;
};

struct exporter {
	struct consumer consumer;
	struct export_options options;
	struct session *session;
	struct store *store;
	struct piece piece;
	bool stream_refused, store_failed;

	uint64_t start; /* the time of day of the interval that `sums` are of */
	VECTOR(struct sum) sums;
	struct map sum_numbers; /* by a hash of the stack and thread; plus one */
	struct intern names;    /* as in struct event_state; of this stream */
	struct buffer rows;
	struct stack_rows stacks; /* of the day of `start` */
};

static struct exporter *exporter_of(struct consumer *consumer)
{
	return container_of(consumer, struct exporter, consumer);
}

static uint16_t current_day(const struct exporter *exporter)
{
	return (uint16_t)(exporter->start / NS_PER_DAY);
}

static void check(struct exporter *exporter, bool succeeded)
{
	if (succeeded)
		return;
	exporter->store_failed = true;
	session_stop(exporter->session);
}

static bool send_rows(struct exporter *exporter)
{
	return !exporter->store_failed &&
	       stack_rows_send(&exporter->stacks, exporter->store, current_day(exporter)) &&
	       store_insert(exporter->store, SAMPLES, &exporter->rows);
}

/* The squared deviations from the mean period. It is 0, and so compresses, if periods are equal. */
static float scatter_of(const struct sum *sum)
{
	double squares = sum->samples.period_squares;
	double scatter =
		squares - (double)sum->period * (double)sum->period / (double)sum->samples.count;

	return scatter > squares * 1e-9 ? (float)scatter : 0;
}

static void end_interval(struct exporter *exporter)
{
	const struct piece *piece = &exporter->piece;
	struct buffer *row = &exporter->rows;
	/* So that --since, given a time just before the recording, does not miss its first sums. */
	uint64_t time = max_u64(exporter->start, piece->span.first);

	vector_for_each(sum, &exporter->sums) {
		row_put_u16(row, current_day(exporter));
		row_put_u32(row, (uint32_t)(exporter->start / NS_PER_HOUR * 3600));
		row_put_u64(row, time);
		row_put_string(row, piece->host);
		row_put_u64(row, piece->label_set);
		row_put_u64(row, piece->upload);
		buffer_put_span(row, exporter->names.keys.items[sum->names]);
		row_put_u32(row, (uint32_t)sum->pid);
		row_put_u32(row, (uint32_t)sum->tid);
		row_put_u64(row, sum->stack);
		row_put_u64(row, sum->samples.count);
		row_put_u64(row, sum->period);
		row_put_float(row, scatter_of(sum));
	}
	exporter->sums.count = 0;
	if (exporter->sum_numbers.count)
		map_clear(&exporter->sum_numbers);
}

/* Ends the sums, sends or forgets what has outgrown its limit, and begins the given interval. */
static void begin_interval(struct exporter *exporter, uint64_t start)
{
	struct stack_rows *stacks = &exporter->stacks;
	bool starts_over = start / NS_PER_DAY != current_day(exporter) ||
			   stacks->stacks.added.count >= MOST_REMEMBERED_STACKS;

	end_interval(exporter);
	if (starts_over || exporter->rows.size + stacks->stacks.rows.size >= BATCH_SIZE)
		check(exporter, send_rows(exporter));
	if (starts_over)
		stack_rows_free(stacks);
	exporter->start = start;
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct event_state *state = memory;
	char *name =
		header_distinct_name(exporter_of(consumer)->session->header, event, event->name);

	row_put_string(&state->names, name);
	state->event_size = state->names.size;
	state->hash = hash_bytes(span_of_string(name));
	free(name);
}

static void free_event(struct consumer *consumer, void *state)
{
	(void)consumer;
	buffer_free(&((struct event_state *)state)->names);
}

static const struct event_state *event_and_comm(struct exporter *exporter, const struct step *step)
{
	struct event_state *state = session_event_state(exporter->session, step->record.event);

	if (state->comm_version != step->thread->comm_version + 1) {
		state->comm_version = step->thread->comm_version + 1;
		state->names.size = state->event_size;
		row_put_string(&state->names, step->thread->comm);
		state->names_number = intern_add(&exporter->names, buffer_span(&state->names));
	}
	return state;
}

/* A sample without a real time, such as one of perf's off-CPU totals, counts as the latest. */
static bool date_sample(struct exporter *exporter, const struct step *step, uint64_t *time)
{
	const struct stream_header *header = exporter->session->header;
	const char *problem = NULL;

	if (!header_is_dated(header))
		problem = UNDATED_REASON;
	else if (!event_has(step->record.event, PERF_SAMPLE_TIME))
		problem = "its samples have no time";
	else if (!header_time_of_day(header, step->sample.time, time))
		*time = exporter->piece.span.last
				?: header->clocks[SAMPLE_CLOCK].items->time_of_day;
	if (!problem && (*time < NS_PER_DAY || *time > LATEST_STORED_TIME))
		problem = "its time of day is not between 1970-01-02 and 2106";
	if (problem)
		diag_fail("%s: it cannot be stored: %s", header->input, problem);
	return !problem;
}

static struct sum *find_sum(struct exporter *exporter, struct sum wanted)
{
	uint64_t key = wanted.stack ^ ((uint64_t)(uint32_t)wanted.pid << 32 | (uint32_t)wanted.tid);
	uint64_t number = map_get_number(&exporter->sum_numbers, key);

	if (number && exporter->sums.items[number - 1].stack == wanted.stack)
		return &exporter->sums.items[number - 1];
	stack_rows_keep(&exporter->stacks, wanted.stack);
	vector_push(&exporter->sums, wanted);
	if (exporter->options.interval)
		map_put_number(&exporter->sum_numbers, key, exporter->sums.count);
	return &exporter->sums.items[exporter->sums.count - 1];
}

static void add_sample(struct consumer *consumer, const struct step *step)
{
	struct exporter *exporter = exporter_of(consumer);
	const struct sample *sample = &step->sample;
	uint64_t interval = exporter->options.interval, time;

	if (exporter->stream_refused || !date_sample(exporter, step, &time) ||
	    (!exporter->piece.host && !piece_begin(&exporter->piece, exporter->session->header,
						   exporter->options.host, interval))) {
		exporter->stream_refused = true;
		return;
	}
	if (time - exporter->start >= interval || exporter->sums.count == MOST_SUMS ||
	    exporter->stacks.stacks.rows.size >= BATCH_SIZE)
		begin_interval(exporter, interval ? time - time % interval : time);

	const struct event_state *event = event_and_comm(exporter, step);
	uint64_t stack = stack_rows_id(&exporter->stacks, buffer_span(&event->names),
				       session_stack_from_ip(exporter->session, STACK_ROWS_LOOKUP));
	struct sum *sum =
		find_sum(exporter, (struct sum){stack, .pid = sample->pid, .tid = sample->tid,
						.names = event->names_number});
	struct sample_sum samples = sample_sum(sample);

	sum->period += sample->period;
	sum->samples.count += samples.count;
	sum->samples.period_squares += samples.period_squares;
	piece_add(&exporter->piece, step, event->hash, time, samples.count);
}

static void warn_of_readings(struct consumer *consumer, const struct step *step)
{
	(void)step;
	diag_repeated("%s: counter readings are not stored, only samples",
		      exporter_of(consumer)->session->header->input);
}

static bool store_piece(struct exporter *exporter)
{
	const char *input = exporter->session->header->input;
	bool is_stored;

	if (!session_stream_is_whole(exporter->session) && !exporter->options.keep_damaged) {
		diag_damage("%s: none of it is stored, since a whole copy would then count twice; "
			    "if there is none, give --keep-damaged",
			    input);
		return true;
	}
	if (!piece_is_stored(&exporter->piece, exporter->store, &is_stored))
		return false;
	diag_verbose("%s: %s", input, is_stored ? "the store has it already" : "storing it");
	return is_stored || (send_rows(exporter) &&
			     piece_commit(&exporter->piece, exporter->store, exporter->session));
}

static void end_stream(struct consumer *consumer)
{
	struct exporter *exporter = exporter_of(consumer);

	end_interval(exporter);
	if (exporter->piece.host && !exporter->stream_refused && !exporter->store_failed)
		check(exporter, store_piece(exporter));
	/* Nothing refers to the rows that a skipped piece leaves. */
	if (exporter->rows.size)
		stack_rows_free(&exporter->stacks);
	exporter->rows.size = 0;
	exporter->stream_refused = false;
	intern_free(&exporter->names);
	piece_free(&exporter->piece);
}

static void finish(struct consumer *consumer)
{
	struct exporter *exporter = exporter_of(consumer);

	vector_free(&exporter->sums);
	map_free(&exporter->sum_numbers);
	buffer_free(&exporter->rows);
	stack_rows_free(&exporter->stacks);
	free(exporter);
}

struct consumer *exporter_create(struct session *session, struct store *store,
				 const struct export_options *options)
{
	struct exporter *exporter = memory_new(struct exporter);

	exporter->consumer = (struct consumer){.sample = add_sample,
					       .stat_round = warn_of_readings,
					       .end_stream = end_stream,
					       .finish = finish,
					       .event_state_size = sizeof(struct event_state),
					       .init_event = init_event,
					       .free_event = free_event};
	exporter->options = *options;
	exporter->session = session;
	exporter->store = store;
	stack_rows_init(&exporter->stacks);
	return &exporter->consumer;
}
