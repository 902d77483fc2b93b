#include "split/split.h"

#include <signal.h>

#include "base/io.h"
#include "split/writer.h"
#include "stream/write/pack.h"

/* How long a cut waits for the input to release what time ordering still holds. */
#define PATIENCE (250 * NS_PER_MS)
/* After SIGINT or SIGTERM, which the recorder has most likely got too: its time to finish. */
#define STOP_GRACE (2 * NS_PER_SECOND)
/* A signal that comes just before a wait does not end it, so no wait is long. */
#define WAKE_MS 100
#define INVENTED_TIMES 0xffffffff00000000ULL /* perf's, for off-CPU totals */

struct splitter {
	struct consumer consumer;
	const struct split_options *options;
	struct pieces pieces;
	uint64_t piece_time; /* the recording's time at the piece's first event, or 0 */
	uint64_t round_time; /* of the last STAT_ROUND */
	bool mid_round;      /* between STAT records and their STAT_ROUND */
	/* By the clock, or 0: the start of the current period, and since when each has been due. */
	uint64_t period_start, cut_due, stop_due;
	bool cut_was_asked; /* by a signal, not by the clock */
	bool releasing;     /* the records that time ordering still held, ahead of a cut */
	bool stopped;
};

static volatile sig_atomic_t cut_signalled, stop_signal, child_ended;

static void note_signal(int number)
{
	if (number == SIGCHLD)
		child_ended = true;
	else if (number == SIGINT || number == SIGTERM)
		stop_signal = number;
	else
		cut_signalled = true;
}

static void catch_signals(void)
{
	static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGCHLD, SIGINT, SIGTERM};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, old;

		/* A shell keeps its background jobs from the terminal's interrupt this way. */
		if (numbers[i] == SIGINT && !sigaction(SIGINT, NULL, &old) &&
		    old.sa_handler == SIG_IGN)
			continue;
		(void)sigaction(numbers[i], &action, NULL);
	}
}

static void cut(struct splitter *splitter)
{
	pieces_cut(&splitter->pieces);
	splitter->piece_time = splitter->cut_due = 0;
	splitter->cut_was_asked = false;
	splitter->period_start = monotonic_ns();
}

/* `by_clock` is for when the recording's own time cannot be relied on to end the piece. */
static uint64_t look_around(struct splitter *splitter, bool by_clock)
{
	uint64_t now = monotonic_ns(), period = splitter->options->time;

	if (child_ended) {
		child_ended = false;
		pieces_poll_command(&splitter->pieces);
	}
	if (cut_signalled) {
		cut_signalled = false;
		splitter->cut_was_asked = true;
	}
	if (!splitter->cut_due && (splitter->cut_was_asked ||
				   (by_clock && period && now - splitter->period_start >= period)))
		splitter->cut_due = now;
	if (stop_signal && !splitter->stop_due)
		splitter->stop_due = now;
	if (splitter->stop_due && now - splitter->stop_due >= STOP_GRACE)
		splitter->stopped = true;
	if (splitter->stopped)
		reader_stop(splitter->pieces.session->reader);
	if (splitter->pieces.file.output.failed)
		session_stop(splitter->pieces.session);
	return now;
}

static uint64_t time_of(struct splitter *splitter, const struct record *record)
{
	struct cursor body = record_body(record);

	if (likely(record_is_from_kernel(record))) {
		uint64_t time = record_time(record);

		return time < INVENTED_TIMES ? time : 0;
	}
	if (record->type == RECORD_STAT_ROUND) {
		cursor_skip(&body, sizeof(uint64_t));
		splitter->round_time = cursor_u64(&body);
	}
	return record->type == RECORD_STAT ? splitter->round_time + 1 : 0;
}

static bool is_over_limit(struct splitter *splitter, const struct record *record, uint64_t time)
{
	const struct split_options *options = splitter->options;

	if (options->time && splitter->piece_time && time > splitter->piece_time &&
	    time - splitter->piece_time >= options->time)
		return true;
	return options->size && splitter->pieces.has_events &&
	       pieces_is_full(&splitter->pieces, record->size + record->payload.size,
			      options->size);
}

/* A FINISHED_ROUND ends what has been released, all of which came before the cut was due. */
static bool is_time_to_cut(const struct splitter *splitter, const struct record *record)
{
	return splitter->pieces.has_events && !splitter->mid_round && !splitter->releasing &&
	       (record->type == RECORD_FINISHED_ROUND ||
		monotonic_ns() - splitter->cut_due >= PATIENCE);
}

static void take(struct consumer *consumer, const struct step *step)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);
	const struct record *record = &step->record;
	uint64_t time = record_is_event(record) ? time_of(splitter, record) : 0;

	if (unlikely(cut_signalled))
		look_around(splitter, !splitter->piece_time);
	if (!splitter->mid_round && is_over_limit(splitter, record, time))
		cut(splitter);
	if (unlikely(!splitter->piece_time) && time) {
		splitter->piece_time = time;
		splitter->period_start = monotonic_ns();
		splitter->cut_due = splitter->cut_was_asked ? splitter->cut_due : 0;
	}
	if (record->type == RECORD_STAT || record->type == RECORD_STAT_ROUND)
		splitter->mid_round = record->type == RECORD_STAT;
	pieces_put(&splitter->pieces, step);
	if (unlikely(splitter->cut_due) && is_time_to_cut(splitter, record))
		cut(splitter);
}

static int tick(struct consumer *consumer, bool idle)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);
	struct session *session = splitter->pieces.session;
	bool in_stream = session->machine;
	uint64_t now = look_around(splitter, in_stream && (idle || !splitter->piece_time));

	if (!idle || !in_stream)
		return WAKE_MS;
	if (splitter->cut_due && now - splitter->cut_due >= PATIENCE && !splitter->mid_round) {
		splitter->releasing = true;
		session_release_pending(session);
		splitter->releasing = false;
		cut(splitter);
	}
	pieces_flush(&splitter->pieces);
	return WAKE_MS;
}

static void begin_stream(struct consumer *consumer)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);

	splitter->piece_time = splitter->round_time = splitter->cut_due = 0;
	splitter->mid_round = false;
	splitter->period_start = monotonic_ns();
	pieces_begin_stream(&splitter->pieces);
	(void)look_around(splitter, false);
}

static void end_stream(struct consumer *consumer)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);

	pieces_end_stream(&splitter->pieces);
	(void)look_around(splitter, false);
}

int split_run(const struct split_options *options, struct reader *reader)
{
	const struct session_options reading = {.names.proven_files_only = true, .as_filter = true};
	const struct pack_options packing = {.level = (int)options->level};
	struct splitter splitter = {.consumer = {.begin_stream = begin_stream,
						 .sample = take,
						 .other = take,
						 .end_stream = end_stream,
						 .tick = tick},
				    .options = options};

	catch_signals();

	struct session *session = session_create(reader, &reading);

	pieces_init(&splitter.pieces, session, options->pattern,
		    options->level ? zstd_packer_create(&packing) : NULL, options->command);
	splitter.pieces.retention = options->keep;
	session_run(session, &splitter.consumer);
	session_destroy(session);
	pieces_finish(&splitter.pieces);
	return splitter.stopped ? stop_signal : 0;
}
