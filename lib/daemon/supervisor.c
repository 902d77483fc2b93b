#include "daemon/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "daemon/base_dir.h"
#include "daemon/pipeline.h"

#define POLL_INTERVAL (500 * NS_PER_MS)
#define SETTLE_TIME (100 * NS_PER_MS)
#define FIRST_RESTART_DELAY (125 * NS_PER_MS)
#define LONGEST_RESTART_DELAY (64 * NS_PER_SECOND)
#define HEALTHY_RUN (5 * NS_PER_SECOND) /* a failure after this long starts the delays over */

struct supervised {
	struct session_config config;
	struct pipeline pipeline;
	char *directory, *log;
	bool is_wanted;       /* the configuration in force has it */
	uint64_t start_at;    /* when to start it next, or 0 */
	uint64_t snapshot_at; /* when to ask for the next periodic snapshot */
	uint64_t started_at, restart_delay, restarts;
};

struct supervisor {
	const struct supervisor_options *options;
	VECTOR(struct supervised) sessions;
	uint64_t started_at;
	bool stopping, status_changed;

	struct buffer text;       /* of the configuration file, as last read */
	uint64_t text_changed_at; /* 0 once that text has been loaded */
	char *configured_base;    /* as the file had it at the start, or NULL */
	char *problem;            /* with the text, or NULL */
};

static void PRINTF_LIKE(2, 3) announce(void (*say)(const char *, ...), const char *format, ...)
{
	char when[32], text[2048];
	time_t now = time(NULL);
	struct tm local;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	(void)strftime(when, sizeof(when), "%F %T", localtime_r(&now, &local));
	say("%s %s", when, text);
}

static struct supervised *find_session(struct supervisor *supervisor, const char *name)
{
	vector_for_each(session, &supervisor->sessions) {
		if (!strcmp(session->config.name, name))
			return session;
	}
	return NULL;
}

static bool is_unchanged(const struct supervised *session, const struct session_config *config)
{
	return session && session->is_wanted && session_config_equal(&session->config, config);
}

/* What is wrong with the configuration, to be freed; or NULL. */
static char *find_problem(struct supervisor *supervisor, const struct daemon_config *config)
{
	const char *path = supervisor->options->config, *base = supervisor->configured_base;

	if (config->problem)
		return string_format("%s: line %u: %s", path, config->problem_line,
				     config->problem);
	if (base && (!config->base || strcmp(config->base, base) != 0))
		return string_format("%s: the base must stay %s while the daemon runs", path, base);
	vector_for_each(session, &config->sessions) {
		char *refusal = is_unchanged(find_session(supervisor, session->name), session)
					? NULL
					: pipeline_check(session);

		if (refusal) {
			char *problem =
				string_format("%s: line %u: %s", path, session->line, refusal);

			free(refusal);
			return problem;
		}
	}
	return NULL;
}

/* Takes the contents of `config` over. */
static void configure_session(struct supervisor *supervisor, struct session_config *config)
{
	struct supervised *session = find_session(supervisor, config->name);

	if (!session) {
		char *directory = base_dir_session_path(supervisor->options->base, config->name);

		vector_push(
			&supervisor->sessions,
			(struct supervised){.directory = directory,
					    .log = string_format("%s/" OUTPUT_FILE, directory)});
		session = &supervisor->sessions.items[supervisor->sessions.count - 1];
	}
	if (!is_unchanged(session, config)) {
		pipeline_stop(&session->pipeline);
		session->start_at = monotonic_ns();
		session->restart_delay = session->restarts = 0;
	}
	session_config_free(&session->config);
	session->config = *config;
	session->is_wanted = true;
	*config = (struct session_config){0};
}

static void apply_config(struct supervisor *supervisor, struct daemon_config *config)
{
	vector_for_each(session, &supervisor->sessions) {
		bool is_listed = false;

		vector_for_each(listed, &config->sessions)
			is_listed |= !strcmp(listed->name, session->config.name);
		session->is_wanted &= is_listed;
	}
	vector_for_each(listed, &config->sessions)
		configure_session(supervisor, listed);
}

/* Puts the text in force, or else sets `problem`. */
static void load_config(struct supervisor *supervisor)
{
	struct daemon_config config = daemon_config_parse(buffer_span(&supervisor->text));

	free(supervisor->problem);
	supervisor->problem = find_problem(supervisor, &config);
	if (!supervisor->problem)
		apply_config(supervisor, &config);
	if (!supervisor->started_at && config.base)
		supervisor->configured_base = string_copy(config.base);
	supervisor->text_changed_at = 0;
	supervisor->status_changed = true;
	daemon_config_free(&config);
}

/*
 * Reading the small file each time sees every way of changing it, such as a rename or a new target
 * of a link. A new text must stay for a moment, or we could load what an editor has half written.
 */
static void watch_config(struct supervisor *supervisor)
{
	struct buffer text = {0};

	if (!daemon_config_read(supervisor->options->config, &text)) {
		buffer_free(&text);
		supervisor->text_changed_at = supervisor->text_changed_at ? monotonic_ns() : 0;
		return;
	}
	if (!span_equal(buffer_span(&text), buffer_span(&supervisor->text)))
		supervisor->text_changed_at = monotonic_ns();
	buffer_free(&supervisor->text);
	supervisor->text = text;
	if (!supervisor->text_changed_at ||
	    monotonic_ns() - supervisor->text_changed_at < SETTLE_TIME)
		return;
	load_config(supervisor);
	if (supervisor->problem)
		announce(diag_alert, "%s; the old configuration stays in force",
			 supervisor->problem);
	else
		announce(diag_verbose, "%s: reloaded", supervisor->options->config);
}

static void schedule_restart(struct supervised *session)
{
	uint64_t now = monotonic_ns();

	if (!session->restart_delay || now - session->started_at >= HEALTHY_RUN)
		session->restart_delay = FIRST_RESTART_DELAY;
	else
		session->restart_delay = min_u64(2 * session->restart_delay, LONGEST_RESTART_DELAY);
	session->start_at = now + session->restart_delay;
	session->restarts++;
	announce(diag_alert, "session %s: %s; see %s; restarting in %g s", session->config.name,
		 session->pipeline.failure, session->log,
		 (double)session->restart_delay / NS_PER_SECOND);
}

/* Returns whether its status has changed. */
static bool supervise(struct supervised *session)
{
	struct pipeline *pipeline = &session->pipeline;
	const struct pipeline before = *pipeline;
	bool starts = session->is_wanted && !pipeline->group && session->start_at &&
		      monotonic_ns() >= session->start_at;

	if (starts) {
		session->start_at = 0;
		session->started_at = monotonic_ns();
		session->snapshot_at = session->started_at +
				       max_u64(session->config.snapshot_interval, NS_PER_SECOND);
		pipeline_start(pipeline, &session->config, session->directory);
		announce(diag_verbose, "session %s: started", session->config.name);
	}
	if (!session->is_wanted)
		pipeline_stop(pipeline);
	if (session->config.snapshot_interval && monotonic_ns() >= session->snapshot_at) {
		session->snapshot_at = max_u64(
			session->snapshot_at + session->config.snapshot_interval, monotonic_ns());
		pipeline_snapshot(pipeline);
	}
	pipeline_poll(pipeline);
	log_rotate(session->log);

	bool has_ended = (before.group || starts) && !pipeline->group;

	if (has_ended && *pipeline->failure && session->is_wanted && !session->start_at)
		schedule_restart(session);
	else if (has_ended)
		announce(diag_verbose, "session %s: ended", session->config.name);
	return starts || has_ended || before.stopping_since != pipeline->stopping_since;
}

static char *state_of(const struct supervised *session)
{
	if (session->pipeline.group)
		return session->pipeline.stopping_since ? "stopping" : "running";
	return session->start_at ? "restarting" : "finished";
}

static void write_status(struct supervisor *supervisor)
{
	struct daemon_status status = {getpid(), supervisor->started_at,
				       .problem = supervisor->problem};

	vector_for_each(session, &supervisor->sessions)
		vector_push(&status.sessions,
			    (struct session_status){session->config.name, session->config.run,
						    state_of(session),
						    session->pipeline.pids[STAGE_RECORD],
						    session->started_at, session->restarts});
	daemon_status_write(supervisor->options->base, &status);
	vector_free(&status.sessions);
	supervisor->status_changed = false;
}

static void supervised_free(struct supervised *session)
{
	session_config_free(&session->config);
	free(session->directory);
	free(session->log);
}

/* Returns the time until it should run again, unless a signal comes. */
static uint64_t supervise_all(struct supervisor *supervisor)
{
	uint64_t delay = supervisor->text_changed_at ? SETTLE_TIME : POLL_INTERVAL;
	size_t kept = 0;

	vector_for_each(session, &supervisor->sessions) {
		session->is_wanted &= !supervisor->stopping;
		supervisor->status_changed |= supervise(session);
		if (!session->is_wanted && !session->pipeline.group) {
			supervised_free(session);
			supervisor->status_changed = true;
			continue;
		}

		uint64_t now = monotonic_ns();

		if (session->start_at && !session->pipeline.group)
			delay = min_u64(delay, max_u64(session->start_at, now) - now);
		supervisor->sessions.items[kept++] = *session;
	}
	supervisor->sessions.count = kept;
	if (supervisor->status_changed)
		write_status(supervisor);
	return delay;
}

/* Returns true in the daemon, which must write to `*ready` once it runs. */
static bool detach(int *ready)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	char byte;

	if (child < 0) {
		diag_fail("cannot start in the background: %s", strerror(errno));
		return false;
	}
	(void)close(ends[child ? 1 : 0]);
	if (!child) {
		*ready = ends[1];
		return setsid() > 0;
	}
	/* A daemon that fails has said why. */
	if (read(ends[0], &byte, 1) != 1)
		_exit(STATUS_FAILED);
	(void)close(ends[0]);
	return false;
}

static bool redirect_to_log(const char *path)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC), log = log_open(path);
	bool redirected = null >= 0 && log >= 0 && chdir("/") == 0 &&
			  dup2(null, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
			  dup2(log, STDERR_FILENO) >= 0;

	if (!redirected)
		diag_fail("%s: cannot send the daemon's messages there", path);
	(void)close(null);
	(void)close(log);
	return redirected;
}

static void run(struct supervisor *supervisor, int ready, const char *log)
{
	static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR2, SIGPIPE};
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&signals, handled[i]);
	(void)sigprocmask(SIG_BLOCK, &signals, NULL);
	(void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, exit statuses would be lost */
	supervisor->started_at = monotonic_ns();

	uint64_t delay = supervise_all(supervisor);

	if (ready >= 0 && (write(ready, "", 1) != 1 || close(ready) != 0))
		supervisor->stopping = true;
	while (!supervisor->stopping || supervisor->sessions.count) {
		int number = sigtimedwait(&signals, NULL, &(struct timespec){0, (long)delay});

		supervisor->stopping |= number == SIGINT || number == SIGTERM;
		if (number == SIGHUP)
			supervisor->text_changed_at = monotonic_ns();
		if (!supervisor->stopping)
			watch_config(supervisor);
		delay = supervise_all(supervisor);
		log_rotate(log);
	}
}

bool supervisor_run(const struct supervisor_options *options)
{
	struct supervisor supervisor = {.options = options};
	char *log = string_format("%s/" OUTPUT_FILE, options->base);
	pid_t caller = getpid();
	int ready = -1;

	if (!daemon_config_read(options->config, &supervisor.text)) {
		diag_fail("%s: cannot read it: %s", options->config, open_error_text(errno));
	} else if (pipeline_find_commands()) {
		load_config(&supervisor);
		if (supervisor.problem)
			diag_fail("%s", supervisor.problem);
		else if ((options->in_foreground || detach(&ready)) &&
			 base_dir_lock(options->base) &&
			 (options->in_foreground || redirect_to_log(log)))
			run(&supervisor, ready, log);
	}
	vector_for_each(session, &supervisor.sessions)
		supervised_free(session);
	vector_free(&supervisor.sessions);
	buffer_free(&supervisor.text);
	free(supervisor.configured_base);
	free(supervisor.problem);
	free(log);
	return !options->in_foreground && getpid() == caller && diag_status() == STATUS_OK;
}
