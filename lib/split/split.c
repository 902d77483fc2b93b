#include "split/split.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "split/recover.h"
#include "split/writer.h"

/* How long a cut waits for the input to release what time ordering still holds. */
#define CUT_DELAY (250 * NS_PER_MS)
/* A signal that comes just before a wait does not interrupt it, so waits are kept short. */
#define WAKE_MS 300

struct splitter {
	struct consumer consumer;
	const struct split_options *options;
	struct piece_writer pieces;
	uint64_t piece_time;   /* the recording's time at the piece's first event, or 0 */
	uint64_t round_time;   /* of the last STAT_ROUND */
	bool mid_round;        /* between STAT records and their STAT_ROUND */
	uint64_t period_start; /* by the monotonic clock */
	uint64_t cut_due;      /* since when a cut has been due, by that clock; or 0 */
	bool cut_was_asked;    /* by a signal, not by the clock */
	bool releasing;        /* the records that time ordering still held, ahead of a cut */
};

static volatile sig_atomic_t cut_signalled;

/* SIGCHLD only has to interrupt a wait. */
static void note_signal(int number)
{
	if (number != SIGCHLD)
		cut_signalled = true;
}

static void catch_signals(void)
{
	static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGCHLD};
	const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		(void)sigaction(numbers[i], &action, NULL);
}

static void cut(struct splitter *splitter)
{
	piece_writer_cut(&splitter->pieces);
	splitter->piece_time = splitter->cut_due = 0;
	splitter->cut_was_asked = false;
	splitter->period_start = monotonic_ns();
}

/* `by_clock` is for when the recording's own time cannot be relied on to end the piece. */
static uint64_t check_clock_and_signals(struct splitter *splitter, bool by_clock)
{
	uint64_t now = monotonic_ns(), period = splitter->options->time;

	piece_writer_poll(&splitter->pieces, now);
	if (cut_signalled) {
		cut_signalled = false;
		splitter->cut_was_asked = true;
	}
	if (!splitter->cut_due && (splitter->cut_was_asked ||
				   (by_clock && period && now - splitter->period_start >= period)))
		splitter->cut_due = now;
	if (splitter->pieces.file.output.failed)
		session_stop(splitter->pieces.session);
	return now;
}

static uint64_t time_of(struct splitter *splitter, const struct record *record)
{
	struct cursor body = record_body(record);

	if (likely(record_is_from_kernel(record))) {
		uint64_t time = record_time(record);

		return time < OFF_CPU_FIRST_TIME ? time : 0;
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
	return options->size && splitter->pieces.has_activity &&
	       piece_writer_is_full(&splitter->pieces, record->size + record->payload.size,
				    options->size);
}

/* A FINISHED_ROUND ends what has been released, all of which came before the cut was due. */
static bool is_time_to_cut(const struct splitter *splitter, const struct record *record)
{
	return splitter->pieces.has_activity && !splitter->mid_round && !splitter->releasing &&
	       (record->type == RECORD_FINISHED_ROUND ||
		monotonic_ns() - splitter->cut_due >= CUT_DELAY);
}

/* The link is replaced in one step, and its time is that at which the snapshot began. */
static void link_snapshot(const char *link, const char *piece, uint64_t began)
{
	const struct timespec time = {(time_t)(began / NS_PER_SECOND),
				      (long)(began % NS_PER_SECOND)};
	char *temporary = string_format("%s.new", link), *absolute = realpath(piece, NULL);

	(void)unlink(temporary);
	if (symlink(absolute ?: piece, temporary) != 0 ||
	    utimensat(AT_FDCWD, temporary, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW) !=
		    0 ||
	    rename(temporary, link) != 0)
		diag_fail("%s: cannot make the link: %s", link, strerror(errno));
	free(absolute);
	free(temporary);
}

/* Whether the record marks the end of a snapshot. Such notes stay out of the pieces. */
static bool take_snapshot_note(struct splitter *splitter, const struct record *record)
{
	const char *link = splitter->options->snapshot_link;
	struct span contents;

	if (!record_note(record, NOTE_SNAPSHOT, &contents))
		return false;

	struct cursor note = cursor_over(contents);
	const char *piece = link && cursor_u64(&note) == SNAPSHOT_NOTE_VERSION
				    ? piece_writer_cut_always(&splitter->pieces)
				    : NULL;

	if (piece) {
		link_snapshot(link, piece, cursor_u64(&note));
		cut(splitter);
	}
	return true;
}

static void take(struct consumer *consumer, const struct step *step)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);
	const struct record *record = &step->record;
	uint64_t time = record_is_activity(record) ? time_of(splitter, record) : 0;

	if (unlikely(record->type == RECORD_EVENT_UPDATE) && take_snapshot_note(splitter, record))
		return;
	if (unlikely(cut_signalled))
		check_clock_and_signals(splitter, !splitter->piece_time);
	if (!piece_tasks_continues(&splitter->pieces.tasks, record, record_is_activity(record)) &&
	    !splitter->mid_round && is_over_limit(splitter, record, time))
		cut(splitter);
	if (unlikely(!splitter->piece_time) && time) {
		splitter->piece_time = time;
		splitter->period_start = monotonic_ns();
		splitter->cut_due = splitter->cut_was_asked ? splitter->cut_due : 0;
	}
	if (record->type == RECORD_STAT || record->type == RECORD_STAT_ROUND)
		splitter->mid_round = record->type == RECORD_STAT;
	piece_writer_put(&splitter->pieces, step);
	if (unlikely(splitter->cut_due) && is_time_to_cut(splitter, record))
		cut(splitter);
}

static int tick(struct consumer *consumer, bool idle)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);
	struct session *session = splitter->pieces.session;
	bool in_stream = session->machine;
	uint64_t now =
		check_clock_and_signals(splitter, in_stream && (idle || !splitter->piece_time));

	if (!idle || !in_stream)
		return WAKE_MS;
	if (splitter->cut_due && now - splitter->cut_due >= CUT_DELAY && !splitter->mid_round) {
		splitter->releasing = true;
		session_release_pending(session);
		splitter->releasing = false;
		cut(splitter);
	}
	piece_writer_flush(&splitter->pieces);
	return splitter->cut_due || splitter->pieces.commands.failed.count ? WAKE_MS / 6 : WAKE_MS;
}

static void begin_stream(struct consumer *consumer)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);

	splitter->piece_time = splitter->round_time = splitter->cut_due = 0;
	splitter->mid_round = false;
	splitter->period_start = monotonic_ns();
	piece_writer_begin_stream(&splitter->pieces);
	(void)check_clock_and_signals(splitter, false);
}

static void end_stream(struct consumer *consumer)
{
	struct splitter *splitter = container_of(consumer, struct splitter, consumer);

	piece_writer_end_stream(&splitter->pieces);
	(void)check_clock_and_signals(splitter, false);
}

void split_run(const struct split_options *options, struct reader *reader)
{
	const struct session_options reading = {.names.proven_files_only = true, .as_filter = true};
	struct splitter splitter = {.consumer = {.begin_stream = begin_stream,
						 .sample = take,
						 .other = take,
						 .end_stream = end_stream,
						 .tick = tick},
				    .options = options};

	catch_signals();

	struct session *session = session_create(reader, &reading);

	piece_writer_init(&splitter.pieces, session, options);
	if (options->recover)
		recover_drafts(options);
	session_run(session, &splitter.consumer);
	session_destroy(session);
	piece_writer_finish(&splitter.pieces);
}
