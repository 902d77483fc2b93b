#include "session/session.h"

#include <inttypes.h>

#include "base/diag.h"
#include "session/session_private.h"

#define STEPS_BETWEEN_TICKS 256
#define LEAST_DUMP_SIZE (2 * KIB)

struct session *session_create(struct reader *reader, const struct session_options *options)
{
	struct session_private *run = memory_new(struct session_private);
	struct session *session = memory_new(struct session);

	run->session = session;
	session->run = run;
	session->options = options;
	session->reader = reader;
	session->header = reader_header(reader);
	session->resolver = resolver_create(&options->names);
	session->stacks.resolver = session->resolver;
	chain_builder_init(&session->stacks.chains, session->resolver);
	selector_init(&run->selector, &options->select);
	if (!options->select.invert)
		reader_limit_time(reader, options->select.when);
	return session;
}

void session_destroy(struct session *session)
{
	selector_free(&session->run->selector);
	vector_free(&session->event_states);
	vector_free(&session->run->batched);
	chain_builder_free(&session->stacks.chains);
	vector_free(&session->stacks.frames);
	resolver_destroy(session->resolver);
	free(session->run);
	free(session);
}

void session_stop(struct session *session)
{
	session->run->stopped = true;
	reader_stop(session->reader);
}

bool session_stream_is_whole(const struct session *session)
{
	const struct session_private *run = session->run;

	return reader_stream_is_whole(session->reader) && !run->selector.field_missing &&
	       !(run->order && order_failed(run->order));
}

/* This runs inside a read, which is about to fill in the step's record. */
void session_release_pending(struct session *session)
{
	struct session_private *run = session->run;
	const struct record being_read = run->step.record;

	while (run->order && !run->stopped && order_drain(run->order, &run->step.record))
		session_take_record(run);
	run->step.record = being_read;
}

static inline void stop_if_output_failed(struct session_private *run)
{
	if (unlikely(run->consumer->output->failed))
		session_stop(run->session);
}

static void flush_output(struct session_private *run)
{
	if (run->consumer->output) {
		output_flush(run->consumer->output);
		stop_if_output_failed(run);
	}
}

static int on_idle(void *context)
{
	struct session_private *run = context;
	struct consumer *consumer = run->consumer;
	int timeout = consumer->tick ? consumer->tick(consumer, true) : -1;

	flush_output(run);
	return timeout;
}

static void open_stream(struct session_private *run)
{
	struct session *session = run->session;

	session->stream_number++;
	session->machine = machine_create();
	resolver_begin_stream(session->resolver, session->header, session->machine);
	unwinder_begin_stream(&session->stacks.chains.unwinder, session->header, session->machine);
	selector_begin_stream(&run->selector);

	struct order_options order = session->options->order;

	/* A mapped file may change after it is checked. A filter takes that risk only for dumps. */
	order.lasting = reader_allow_mapping(session->reader,
					     session->options->as_filter ? LEAST_DUMP_SIZE : 0);
	if (!session->options->unordered)
		run->order = order_create(&order, session->reader, NULL, NULL);
}

static void close_stream(struct session_private *run)
{
	struct session *session = run->session;

	selector_end_stream(&run->selector, session->header);
	session_forget_events(run);
	order_report(run->order);
	order_destroy(run->order);
	run->order = NULL;
	if (!session->options->as_filter)
		loss_report(&session->loss, session->header);
	loss_free(&session->loss);
	if (run->tracepoints.release)
		run->tracepoints.release(&run->tracepoints);
	resolver_end_stream(session->resolver);
	machine_destroy(session->machine);
	session->machine = NULL;
	map_free(&run->guests_seen);
	counter_totals_free(&run->totals);
	stat_rounds_free(&session->stat);
	session->stat = (struct stat_rounds){0};
}

static inline bool read_record(struct session_private *run)
{
	struct record *record = &run->step.record;

	return run->order ? order_next(run->order, record)
			  : reader_next(run->session->reader, record);
}

static inline void after_steps(struct session_private *run, size_t count)
{
	struct consumer *consumer = run->consumer;

	run->steps_since_tick += count;
	if (unlikely(run->steps_since_tick >= STEPS_BETWEEN_TICKS)) {
		run->steps_since_tick = 0;
		if (consumer->tick)
			(void)consumer->tick(consumer, false);
	}
	if (!consumer->output)
		return;
	output_flush_if_full(consumer->output);
	stop_if_output_failed(run);
	/* A write may have waited for long, as for a pager. */
	if (unlikely(consumer->output->written != run->written_at_check)) {
		run->written_at_check = consumer->output->written;
		run->input_changed = !reader_check_mapping(run->session->reader);
	}
}

/* The unwinder will read the registers and the innermost frames, which no cache has yet. */
ALWAYS_INLINE void prefetch_dump(const struct timed_record *record)
{
	for (size_t at = 0; at < KIB; at += CACHE_LINE)
		__builtin_prefetch(record->data + at, 0, 2);
	__builtin_prefetch(record->data + record->size - 1);
}

static void take_singly(struct session_private *run, const struct timed_record *record)
{
	uint64_t left_out = run->tested - run->selected;

	/* A mapped file that was truncated reads as zeros, and will be reported. */
	if (unlikely(!load_u32(record->data)) && record->type != RECORD_SAMPLE_REFERENCE)
		return;
	order_view(run->order, run->session->header, record, &run->step.record);
	session_take_record(run);
	if (run->consumer->plan && run->step.record.type == PERF_RECORD_SAMPLE)
		batch_plan_event(run, run->sampled_event, run->tested - run->selected == left_out);
}

static void take_ordered(struct session_private *run, const struct timed_record *const *records,
			 size_t count)
{
	for (size_t taken; count && !run->stopped && !run->input_changed;
	     records += taken, count -= taken) {
		taken = batch_may_start(run, *records) ? batch_fill(run, records, count) : 0;
		if (!taken) {
			if (count > 2 && records[2]->size >= LEAST_DUMP_SIZE)
				prefetch_dump(records[2]);
			take_singly(run, *records);
			taken = 1;
		} else if (run->batch.end > run->batch.samples) {
			run->consumer->samples(run->consumer, &run->batch);
		}
		after_steps(run, taken);
	}
}

static void run_stream(struct session_private *run)
{
	struct consumer *consumer = run->consumer;

	if (consumer->begin_stream)
		consumer->begin_stream(consumer);
	run->input_changed = false;
	while (!run->stopped && !run->input_changed) {
		const struct timed_record *const *records;
		size_t count = run->order ? order_next_batch(run->order, &records) : 0;

		if (count) {
			take_ordered(run, records, count);
		} else if (read_record(run) && !run->stopped) {
			session_take_record(run);
			after_steps(run, 1);
		} else {
			break;
		}
	}
	(void)reader_check_mapping(run->session->reader);
	if (consumer->end_stream)
		consumer->end_stream(consumer);
	/* The output comes before the closing messages, for those who read both on one screen. */
	flush_output(run);
}

void session_read(struct session *session, struct consumer *consumer)
{
	struct session_private *run = session->run;

	run->consumer = consumer;
	if (consumer->takes_references)
		reader_allow_references(session->reader);
	reader_on_idle(session->reader, on_idle, run);
	while (!run->stopped && reader_next_stream(session->reader)) {
		open_stream(run);
		run_stream(run);
		close_stream(run);
	}
	reader_on_idle(session->reader, NULL, NULL);
}

void session_run(struct session *session, struct consumer *consumer)
{
	struct session_private *run = session->run;
	struct output *output = consumer->output;

	session_read(session, consumer);
	/* A filter's output is right even if it is empty, but a report's would mislead. */
	selector_report(&run->selector, !session->options->as_filter);
	if (run->selector.is_active)
		diag_verbose("kept %" PRIu64 " of %" PRIu64 " samples", run->selected, run->tested);
	if (consumer->finish)
		consumer->finish(consumer);
	if (output)
		output_flush(output);
	chain_builder_report(&session->stacks.chains);
	resolver_report(session->resolver);
}
