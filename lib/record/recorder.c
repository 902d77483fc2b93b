#include "record/recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "record/control.h"
#include "record/drain.h"
#include "record/stat.h"
#include "record/workload.h"

#define TICK (50 * NS_PER_MS)
#define REPEAT_INTERVAL (5 * NS_PER_MS)
#define SNAPSHOT_ACK_TIMEOUT (250 * NS_PER_MS)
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
	struct record_plan plan;
	struct counters counters;
	struct record_preamble preamble;
	ring_set rings;
	struct drain *drain; /* NULL when counting */
	struct queue *queue;

	/* Times after the start. */
	uint64_t started_at, end_time, next_reading, next_repeat;
	size_t toggles_done;
	size_t dead_threads; /* when counting: how many of the attached ones are known to be */
	bool snapshot_wanted;
	unsigned acks_owed; /* for snapshots that wait for room in the queue */

	enum ending ending;
	int workload_signal; /* the one to end it with */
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

static bool stream_is_on_standard_output(const struct output *output)
{
	struct stat stream, standard;

	return fstat(output->fd, &stream) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       stream.st_dev == standard.st_dev && stream.st_ino == standard.st_ino &&
	       (output->fd == STDOUT_FILENO || !S_ISCHR(stream.st_mode));
}

/* With -o >(COMMAND), a daemon that the workload left behind would keep that reader waiting. */
static void keep_stream_from_workload(const char *path)
{
	static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};

	for (size_t i = 0; path && i < ARRAY_SIZE(directories); i++) {
		size_t length = strlen(directories[i]);
		long fd = strncmp(path, directories[i], length) ? -1
								: strtol(path + length, NULL, 10);

		if (fd > STDERR_FILENO && !strchr(path + length, '/'))
			(void)fcntl((int)fd, F_SETFD, FD_CLOEXEC);
	}
}

static bool make_plan(struct recorder *recorder)
{
	number_set tids = {0};

	counters_target_threads(recorder->settings, &tids);

	bool made = plan_make(&recorder->plan, recorder->settings, max_u64(tids.count, 1));

	vector_free(&tids);
	return made;
}

/*
 * Among many busy tasks, a fair share of the CPU comes too seldom to keep the rings from
 * overflowing. This needs privilege, and a priority that the user chose is left alone.
 */
static void ask_for_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == 0)
		(void)setpriority(PRIO_PROCESS, 0, RECORDER_NICENESS);
}

static bool prepare(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;

	/* The output comes before the signals are held back, since opening a FIFO can block. */
	if (!control_open(&recorder->control, settings->control) ||
	    !output_open(&recorder->output, settings->output, OUTPUT_STREAM) ||
	    !signals_catch(&recorder->signals) || !make_plan(recorder))
		return false;
	recorder->output.reader_may_leave = true;
	keep_stream_from_workload(settings->output);
	if (settings->command &&
	    !workload_fork(&recorder->workload, settings->command, &recorder->signals,
			   stream_is_on_standard_output(&recorder->output)))
		return false;
	if (!counters_open(&recorder->counters, &recorder->plan, settings,
			   recorder->workload.pid) ||
	    !record_preamble_prepare(&recorder->preamble, &recorder->plan, &recorder->counters,
				     settings))
		return false;
	if (settings->sampling.counting)
		return true;
	if (!rings_map(&recorder->rings, &recorder->counters, settings->ring_pages))
		return false;
	recorder->drain = drain_create(&recorder->plan, &recorder->counters, &recorder->preamble,
				       &recorder->rings);
	return true;
}

/* A tracker that shares its event with samples must be on before the tasks are described. */
static bool has_tracker(const struct record_plan *plan)
{
	return plan->visible_count < plan->events.count ||
	       plan->events.items[plan->side_band].is_tracker;
}

static void enable_and_describe(struct recorder *recorder)
{
	const struct sampling *sampling = &recorder->settings->sampling;
	bool enables = !sampling->launches && !sampling->starts_disabled;
	bool early = !has_tracker(&recorder->plan);

	if (!sampling->launches && !sampling->attaches)
		counters_toggle_trackers(&recorder->counters, true);
	if (enables && early)
		counters_start(&recorder->counters);
	if (recorder->drain)
		drain_describe_tasks(recorder->drain, recorder->workload.pid);
	if (sampling->attaches && !recorder->drain)
		counters_read_baseline(&recorder->counters);
	else if (sampling->attaches && !early)
		drain_skip_samples(recorder->drain);
	if (enables && !early)
		counters_start(&recorder->counters);
}

/* Returns 0, or the exit status of a failure. */
static int start(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;

	enable_and_describe(recorder);
	ask_for_priority();
	recorder->started_at = monotonic_ns();

	int failure = settings->command ? workload_start(&recorder->workload) : 0;

	if (failure)
		return failure;
	output_publish_early(&recorder->output);
	recorder->queue =
		queue_create(&recorder->output, &recorder->preamble.header, settings->buffer_size,
			     record_preamble_write, &recorder->preamble);
	if (!recorder->queue)
		return STATUS_RECORDER_FAILED;
	if (recorder->drain) {
		drain_connect(recorder->drain, recorder->queue);
	} else {
		struct buffer records = {0};

		stat_write_config(&recorder->plan, &recorder->counters, settings->interval,
				  &records);
		queue_force_push(recorder->queue, &records);
		buffer_free(&records);
	}

	uint64_t delay = settings->toggles.count ? settings->toggles.items[0] : 0;

	recorder->end_time = settings->duration ? delay + settings->duration : NEVER;
	recorder->next_reading = settings->interval ? settings->interval : NEVER;
	return 0;
}

static void take_reading(struct recorder *recorder, bool final)
{
	struct buffer records = {0};

	stat_write_round(&recorder->plan, &recorder->counters, recorder->preamble.folds_ids, final,
			 elapsed(recorder), &records);
	queue_force_push(recorder->queue, &records);
	buffer_free(&records);
}

static void repeat_toggles(struct recorder *recorder)
{
	bool more = counters_repeat_toggles(&recorder->counters);

	recorder->next_repeat = more ? elapsed(recorder) + REPEAT_INTERVAL : NEVER;
}

static void toggle_events(struct recorder *recorder, const char *name, bool on)
{
	const struct record_plan *plan = &recorder->plan;

	if (!counters_toggle(&recorder->counters, name, on))
		diag_warn("--control: there is no event called %s", name);
	else if (!on && plan->off_cpu >= 0 &&
		 (!name || !strcmp(name, planned_evsel(&plan->events.items[plan->off_cpu])->name)))
		drain_interrupt(recorder->drain);
	/* Once at once, so that an acknowledgement is as good as true. */
	repeat_toggles(recorder);
	diag_verbose("%s %s", name ? name : "events", on ? "enabled" : "disabled");
}

/* While the queue is full, the samples are better off where they are. */
static void snapshot_if_wanted(struct recorder *recorder)
{
	if (!recorder->snapshot_wanted || queue_is_full(recorder->queue))
		return;
	recorder->snapshot_wanted = false;
	if (recorder->drain)
		drain_snapshot(recorder->drain);
	else
		take_reading(recorder, false);
	if (recorder->acks_owed)
		(void)queue_wait_until_written(recorder->queue, SNAPSHOT_ACK_TIMEOUT);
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
			(void)counters_toggle(&recorder->counters, NULL, false);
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

/* Does what is due, and returns the time until the next thing is. */
static uint64_t handle_timers(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	uint64_t now = elapsed(recorder), next = min_u64(now + TICK, recorder->end_time);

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
		if (!queue_is_full(recorder->queue))
			take_reading(recorder, false);
		recorder->next_reading = (now / settings->interval + 1) * settings->interval;
	}
	if (now >= recorder->next_repeat)
		repeat_toggles(recorder);
	return min_u64(next, min_u64(recorder->next_reading, recorder->next_repeat)) - now;
}

/* A descriptor hangs up when its thread and all that inherited from it have exited. */
static bool attached_tasks_are_gone(struct recorder *recorder)
{
	const number_set *tids = &recorder->counters.tids;
	number_set remaining = {0};

	vector_for_each(ring, &recorder->rings) {
		if (ring_descriptor(ring) >= 0)
			return false;
	}
	if (recorder->rings.count)
		return true;
	/* Without a ring it cannot be polled. */
	for (; recorder->dead_threads < tids->count; recorder->dead_threads++) {
		if (procfs_thread_is_alive(tids->items[recorder->dead_threads]))
			return false;
	}
	counters_target_threads(recorder->settings, &remaining);

	bool gone = true;

	for (size_t i = 0; gone && i < remaining.count; i++)
		gone = !procfs_thread_is_alive(remaining.items[i]);
	vector_free(&remaining);
	return gone;
}

static void poll_once(struct recorder *recorder, struct pollfd *watched, uint64_t timeout)
{
	ring_set *rings = &recorder->rings;

	watched[WATCH_SIGNALS] = (struct pollfd){.fd = recorder->signals.fd, .events = POLLIN};
	watched[WATCH_CONTROL] = (struct pollfd){.fd = recorder->control.fd, .events = POLLIN};
	watched[WATCH_OUTPUT] = (struct pollfd){.fd = recorder->output.fd};
	for (size_t i = 0; i < rings->count; i++)
		watched[WATCH_RINGS + i] =
			(struct pollfd){.fd = ring_descriptor(&rings->items[i]), .events = POLLIN};
	(void)ppoll(watched, WATCH_RINGS + rings->count, &(struct timespec){0, (long)timeout},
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

static void run(struct recorder *recorder)
{
	struct pollfd *watched =
		memory_zeroed(WATCH_RINGS + recorder->rings.count, sizeof(*watched));

	while (recorder->ending == RUNNING) {
		poll_once(recorder, watched, handle_timers(recorder));
		snapshot_if_wanted(recorder);
		if (recorder->drain && recorder->ending == RUNNING)
			drain_pass(recorder->drain);
		if (queue_has_failed(recorder->queue) || diag_status() == STATUS_FAILED)
			end(recorder, FAILED);
		if (recorder->settings->sampling.attaches && attached_tasks_are_gone(recorder))
			end(recorder, FINISHED);
	}
	free(watched);
}

/*
 * The reader may take as long as it likes. Only a repeated signal gives up on it, and not one that
 * follows at once: timeout(1), for one, sends its signal twice.
 */
static bool wait_for_reader(struct recorder *recorder)
{
	bool from_terminal;

	while (!queue_wait_until_written(recorder->queue, TICK)) {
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

static void finish(struct recorder *recorder)
{
	(void)counters_toggle(&recorder->counters, NULL, false);
	counters_toggle_trackers(&recorder->counters, false);
	if (recorder->drain)
		drain_finish(recorder->drain);
	else
		take_reading(recorder, !recorder->settings->interval);
	queue_close(recorder->queue, diag_status() != STATUS_FAILED);
	if (recorder->drain && recorder->ending != READER_LEFT && recorder->ending != FAILED)
		drain_report(recorder->drain);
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
	/* A shell stops its loop only for a command that SIGINT really killed. */
	return (struct outcome){.status = 128 + WTERMSIG(status),
				.signal = WTERMSIG(status) == SIGINT ? SIGINT : 0};
}

static void release_events(struct recorder *recorder)
{
	drain_destroy(recorder->drain);
	rings_unmap(&recorder->rings);
	counters_close(&recorder->counters);
	plan_free(&recorder->plan);
}

struct outcome recorder_run(const struct settings *settings)
{
	struct recorder recorder = {.settings = settings,
				    .signals.fd = -1,
				    .output.fd = -1,
				    .workload_signal = SIGTERM};
	int failure = prepare(&recorder) ? start(&recorder) : STATUS_RECORDER_FAILED;

	if (!failure) {
		run(&recorder);
		finish(&recorder);
	}
	workload_end(&recorder.workload, recorder.workload_signal);
	if (recorder.queue && !wait_for_reader(&recorder)) {
		release_events(&recorder);
		_exit(STATUS_RECORDER_FAILED); /* the writing thread is still in its write */
	}
	if (recorder.queue)
		queue_destroy(recorder.queue);

	/* The kernel is slow to release some events, and the reader need not wait for that. */
	bool on_standard_output = recorder.output.fd == STDOUT_FILENO;

	output_close(&recorder.output);
	if (on_standard_output)
		(void)close(STDOUT_FILENO);
	release_events(&recorder);
	record_preamble_free(&recorder.preamble);
	control_close(&recorder.control);
	if (recorder.signals.fd >= 0)
		(void)close(recorder.signals.fd);
	return failure ? (struct outcome){.status = failure} : outcome_of(&recorder);
}
