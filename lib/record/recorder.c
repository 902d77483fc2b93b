#include "record/recorder.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/date.h"
#include "base/diag.h"
#include "base/io.h"
#include "record/control.h"
#include "record/planner.h"
#include "record/recording.h"
#include "record/wall_clock.h"
#include "record/workload.h"

#define TICK (50 * NS_PER_MS)
#define REPEAT_INTERVAL (5 * NS_PER_MS)
#define SNAPSHOT_ACK_TIMEOUT (250 * NS_PER_MS)
/* Readers hold records from forward rings back for two more rounds, which take this long at most.
 */
#define SNAPSHOT_ROUNDS_TIME (250 * NS_PER_MS)
#define RECORDER_NICENESS (-19)
#define NEVER UINT64_MAX

enum ending {
	RUNNING,
	WORKLOAD_ENDED,
	FINISHED, /* time is up, a stop command came, or the attached tasks are gone */
	SIGNALLED,
	READER_LEFT,
	FAILED
};

enum watched {
	WATCH_SIGNALS,
	WATCH_CONTROL,
	WATCH_OUTPUT,
	WATCH_RINGS
};

struct recorder {
	const struct settings *settings;
	struct signals signals;
	struct output output;
	struct control control;
	struct workload workload;
	struct recording recording;
	struct wall_clock wall_clock;

	/* All but `started_at` are nanoseconds since the start. */
	uint64_t started_at, end_time, next_reading, next_repeat;
	size_t toggles_done;
	bool snapshot_wanted;
	uint64_t snapshot_ends_at;
	uint64_t snapshot_began; /* the time of day, until its end has been marked; or 0 */
	unsigned acks_owed;      /* for snapshots that wait for room in the queue */

	enum ending ending;
	int workload_signal; /* the first signal for workload_end() */
	uint64_t signalled_at;
};

static uint64_t elapsed(const struct recorder *recorder)
{
	return monotonic_ns() - recorder->started_at;
}

static void end(struct recorder *recorder, enum ending ending)
{
	if (recorder->ending == RUNNING)
		recorder->ending = ending;
}

/*
 * Among many busy tasks, the recorder runs too seldom to keep the rings from overflowing. Raising
 * its priority needs privilege. A nice value that the user set is left alone.
 */
static void ask_for_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == 0)
		(void)setpriority(PRIO_PROCESS, 0, RECORDER_NICENESS);
}

/* Returns 0, or the exit status of a failure. */
static int start(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	struct recording *recording = &recorder->recording;
	uint64_t delay = settings->toggles.count ? settings->toggles.items[0] : 0;

	/* Opening a FIFO can block, so the output is opened while signals can still end us. */
	if (!control_open(&recorder->control, settings->control) ||
	    !output_open(&recorder->output, settings->output, OUTPUT_STREAM) ||
	    !signals_catch(&recorder->signals) || !planner_run(&recording->plan, settings))
		return STATUS_RECORDER_FAILED;
	recorder->output.reader_may_leave = true;
	if ((settings->command &&
	     !workload_fork(&recorder->workload, settings->command, &recorder->signals,
			    &recorder->output, settings->output)) ||
	    !recording_open(recording, recorder->workload.pid))
		return STATUS_RECORDER_FAILED;
	recording_enable(recording, recorder->workload.pid);
	ask_for_priority();
	recorder->started_at = monotonic_ns();
	recorder->end_time = settings->duration ? delay + settings->duration : NEVER;
	recorder->next_reading = settings->interval ? settings->interval : NEVER;

	int failure = settings->command ? workload_start(&recorder->workload) : 0;

	if (failure)
		return failure;
	recorder->wall_clock = (struct wall_clock){.sampling = &settings->sampling,
						   .started_at = recorder->started_at};
	wall_clock_check(&recorder->wall_clock, &recording->preamble.notes);
	encode_labels_note(&recording->preamble.notes, &settings->labels);
	return recording_start_writing(recording, &recorder->output) ? 0 : STATUS_RECORDER_FAILED;
}

static void repeat_toggles(struct recorder *recorder)
{
	bool more = counters_repeat_toggles(&recorder->recording.counters);

	recorder->next_repeat = more ? elapsed(recorder) + REPEAT_INTERVAL : NEVER;
}

static void toggle_events(struct recorder *recorder, const char *name, bool on)
{
	recording_toggle(&recorder->recording, name, on);
	/* Repeat it now, so that it has almost surely reached every thread before the ack. */
	repeat_toggles(recorder);
	diag_verbose("%s %s", name ? name : "events", on ? "enabled" : "disabled");
}

static void end_snapshot_if_due(struct recorder *recorder)
{
	if (!recorder->snapshot_began || elapsed(recorder) < recorder->snapshot_ends_at)
		return;
	recording_end_snapshot(&recorder->recording, recorder->snapshot_began);
	recorder->snapshot_began = 0;
}

/* While the queue is full the snapshot waits, and the samples stay in the rings. */
static void snapshot_if_wanted(struct recorder *recorder)
{
	if (!recorder->snapshot_wanted || queue_is_full(recorder->recording.queue))
		return;
	recorder->snapshot_wanted = false;
	recorder->snapshot_began = time_of_day_now();
	recording_snapshot(&recorder->recording, elapsed(recorder));
	recorder->snapshot_ends_at =
		elapsed(recorder) +
		(recorder->settings->sampling.overwrite ? 0 : SNAPSHOT_ROUNDS_TIME);
	end_snapshot_if_due(recorder);
	if (recorder->acks_owed)
		(void)queue_wait_until_written(recorder->recording.queue, SNAPSHOT_ACK_TIMEOUT);
	for (; recorder->acks_owed; recorder->acks_owed--)
		control_acknowledge(&recorder->control);
}

static void handle_commands(struct recorder *recorder)
{
	struct control_command command;

	control_receive(&recorder->control);
	while (recorder->ending == RUNNING && control_next(&recorder->control, &command)) {
		if (command.kind == CONTROL_SNAPSHOT) {
			recorder->snapshot_wanted = true;
			recorder->acks_owed++;
			snapshot_if_wanted(recorder);
			continue;
		}
		if (command.kind == CONTROL_ENABLE || command.kind == CONTROL_DISABLE)
			toggle_events(recorder, command.event, command.kind == CONTROL_ENABLE);
		if (command.kind == CONTROL_STOP) {
			(void)counters_toggle(&recorder->recording.counters, NULL, false);
			end(recorder, FINISHED);
		}
		control_acknowledge(&recorder->control);
	}
}

static bool asks_to_stop(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void handle_signals(struct recorder *recorder)
{
	bool from_terminal;

	for (int signal; (signal = signals_next(&recorder->signals, &from_terminal));) {
		if (signal == SIGUSR2) {
			recorder->snapshot_wanted = true;
		} else if (asks_to_stop(signal) && !recorder->signalled_at) {
			recorder->signalled_at = monotonic_ns();
			recorder->workload_signal = from_terminal ? 0 : signal;
			end(recorder, SIGNALLED);
		} else if (recorder->workload.pid && workload_has_ended(&recorder->workload)) {
			end(recorder, WORKLOAD_ENDED);
		}
	}
}

/* Runs the timers that are due, and returns the time until the next one. */
static uint64_t handle_timers(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	uint64_t tick = recorder->snapshot_began ? TICK : settings->flush_interval ?: TICK;
	uint64_t now = elapsed(recorder), next = min_u64(now + tick, recorder->end_time);

	for (; recorder->toggles_done < settings->toggles.count; recorder->toggles_done++) {
		uint64_t time = settings->toggles.items[recorder->toggles_done];

		if (time > now) {
			next = min_u64(next, time);
			break;
		}
		toggle_events(recorder, NULL, recorder->toggles_done % 2 == 0);
	}
	if (now >= recorder->end_time) {
		end(recorder, FINISHED);
		return 0;
	}
	if (now >= recorder->next_reading) {
		/* Readings are running totals, so one that is skipped loses no count. */
		if (!queue_is_full(recorder->recording.queue))
			recording_snapshot(&recorder->recording, elapsed(recorder));
		recorder->next_reading = (now / settings->interval + 1) * settings->interval;
	}
	if (now >= recorder->next_repeat)
		repeat_toggles(recorder);
	return min_u64(next, min_u64(recorder->next_reading, recorder->next_repeat)) - now;
}

static void poll_once(struct recorder *recorder, struct pollfd *watched, uint64_t timeout)
{
	ring_set *rings = &recorder->recording.rings;

	watched[WATCH_SIGNALS] = (struct pollfd){.fd = recorder->signals.fd, .events = POLLIN};
	watched[WATCH_CONTROL] = (struct pollfd){.fd = recorder->control.fd, .events = POLLIN};
	watched[WATCH_OUTPUT] = (struct pollfd){.fd = recorder->output.fd};
	for (size_t i = 0; i < rings->count; i++)
		watched[WATCH_RINGS + i] =
			(struct pollfd){.fd = ring_descriptor(&rings->items[i]), .events = POLLIN};
	(void)ppoll(watched, WATCH_RINGS + rings->count,
		    &(struct timespec){(time_t)(timeout / NS_PER_SECOND),
				       (long)(timeout % NS_PER_SECOND)},
		    NULL);
	for (size_t i = 0; i < rings->count; i++)
		rings->items[i].hung_up +=
			!!(watched[WATCH_RINGS + i].revents & (POLLHUP | POLLERR));
	if (watched[WATCH_SIGNALS].revents)
		handle_signals(recorder);
	if (watched[WATCH_CONTROL].revents)
		handle_commands(recorder);
	if (watched[WATCH_OUTPUT].revents)
		end(recorder, READER_LEFT);
}

static void renew_clock_note(struct recorder *recorder)
{
	struct buffer note = {0};

	wall_clock_check(&recorder->wall_clock, &note);
	if (note.size)
		queue_force_push(recorder->recording.queue, &note);
	buffer_free(&note);
}

static void run(struct recorder *recorder)
{
	struct recording *recording = &recorder->recording;
	struct pollfd *watched =
		memory_zeroed(WATCH_RINGS + recording->rings.count, sizeof(*watched));

	while (recorder->ending == RUNNING) {
		poll_once(recorder, watched, handle_timers(recorder));
		renew_clock_note(recorder);
		snapshot_if_wanted(recorder);
		recording_reopen_if_due(recording);
		if (recording->drain && recorder->ending == RUNNING)
			drain_pass(recording->drain);
		end_snapshot_if_due(recorder);
		if (queue_has_failed(recording->queue) || diag_status() == STATUS_FAILED)
			end(recorder, FAILED);
		if (recorder->settings->sampling.attaches && recording_tasks_have_exited(recording))
			end(recorder, FINISHED);
	}
	free(watched);
	recording_finish(recording, elapsed(recorder));
	queue_close(recording->queue, diag_status() != STATUS_FAILED);
	if (recording->drain && recorder->ending != READER_LEFT && recorder->ending != FAILED)
		drain_report(recording->drain);
}

/*
 * Waits for the reader with no time limit. A second signal gives up, but only a second or more
 * after the first, because timeout(1) sends its signal twice.
 */
static bool wait_for_reader(struct recorder *recorder)
{
	bool from_terminal;

	while (!queue_wait_until_written(recorder->recording.queue, TICK)) {
		if (!asks_to_stop(signals_next(&recorder->signals, &from_terminal)))
			continue;
		if (!recorder->signalled_at)
			recorder->signalled_at = monotonic_ns();
		if (monotonic_ns() - recorder->signalled_at > NS_PER_SECOND) {
			diag_fail("%s: gave up waiting for the reader, so the stream is cut short",
				  recorder->output.name);
			return false;
		}
		diag_warn("waiting for the reader to take the rest; signal again to give up");
	}
	return true;
}

/* A dropped link shows as a closed pipe, a failed write or a hangup. */
static bool leaves_workload(const struct recorder *recorder)
{
	return recorder->settings->keep_running &&
	       (recorder->ending == READER_LEFT || recorder->ending == FAILED ||
		recorder->workload_signal == SIGHUP);
}

static struct outcome outcome_of(const struct recorder *recorder)
{
	int status = recorder->workload.status;

	if (diag_status() == STATUS_FAILED)
		return (struct outcome){.status = STATUS_RECORDER_FAILED};
	if (recorder->ending == READER_LEFT || recorder->output.failed)
		return (struct outcome){.signal = SIGPIPE};
	if (recorder->ending == FINISHED)
		return (struct outcome){0};
	if (WIFEXITED(status))
		return (struct outcome){.status = WEXITSTATUS(status)};
	/* A shell breaks out of a loop only if the command died of SIGINT. */
	return (struct outcome){.status = 128 + WTERMSIG(status),
				.signal = WTERMSIG(status) == SIGINT ? SIGINT : 0};
}

struct outcome recorder_run(const struct settings *settings)
{
	struct recorder recorder = {.settings = settings,
				    .recording.settings = settings,
				    .signals.fd = -1,
				    .output.fd = -1,
				    .workload_signal = SIGTERM};
	int failure = start(&recorder);

	if (!failure)
		run(&recorder);
	if (failure || !leaves_workload(&recorder))
		workload_end(&recorder.workload, recorder.workload_signal);
	if (recorder.recording.queue && !wait_for_reader(&recorder)) {
		recording_close_events(&recorder.recording);
		_exit(STATUS_RECORDER_FAILED); /* the writing thread is still in its write */
	}
	if (recorder.recording.queue)
		queue_destroy(recorder.recording.queue);

	/* The kernel is slow to release some events, and the reader need not wait for that. */
	bool on_standard_output = recorder.output.fd == STDOUT_FILENO;

	output_close(&recorder.output, diag_status());
	if (on_standard_output)
		(void)close(STDOUT_FILENO);
	recording_close_events(&recorder.recording);
	record_preamble_free(&recorder.recording.preamble);
	control_close(&recorder.control);
	if (recorder.signals.fd >= 0)
		(void)close(recorder.signals.fd);
	return failure ? (struct outcome){.status = failure} : outcome_of(&recorder);
}
