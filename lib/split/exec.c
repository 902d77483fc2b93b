#include "split/exec.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/diag.h"
#include "base/intern.h"
#include "base/io.h"
#include "base/text.h"
#include "split/file.h"
#include "split/pattern.h"
#include "sys/signals.h"

/* Past this the splitting waits, or a command that hangs would let the pieces fill the disk. */
#define LONGEST_QUEUE 256
#define POLL_MS 100
#define FIRST_DELAY (100 * NS_PER_MS)
#define LONGEST_DELAY (300 * NS_PER_SECOND)
/* Once the input has ended, retries come faster, and stop when none has succeeded for a while. */
#define FINAL_DELAY (200 * NS_PER_MS)
#define FINAL_PATIENCE (5 * NS_PER_SECOND)
#define PATH_WORD "\"$1\""

/* Copies a command with PATH_WORD for each {}, stepping out of any quotes around it. */
static void substitute_path(struct buffer *script, const char *command)
{
	struct buffer closers = {0}; /* of the quotes and parentheses that are open */

	for (const char *at = command; *at; at++) {
		int closer = closers.size ? closers.data[closers.size - 1] : '\0';
		const char *quote = closer == '"' ? "\"" : closer == '\'' ? "'" : "";

		if (!strncmp(at, "{}", 2)) {
			text_format(script, "%s" PATH_WORD "%s", quote, quote);
			at++;
			continue;
		}
		if (*at == closer)
			closers.size--;
		else if (*at == '\\' && closer != '\'' && at[1])
			buffer_put_byte(script, (uint8_t)*at++);
		else if (*at == '(' && (!*quote || (closer == '"' && at[-1] == '$')))
			buffer_put_byte(&closers, ')');
		else if ((*at == '\'' || *at == '"') && !*quote)
			buffer_put_byte(&closers, (uint8_t)*at);
		buffer_put_byte(script, (uint8_t)*at);
	}
	buffer_free(&closers);
}

/* The path is never part of the script, so no character in it means anything to this shell. */
void exec_queue_init(struct exec_queue *queue, const char *command, bool retries)
{
	static const char *const uses[] = {"$1", "${1", "$@", "$*"};
	struct buffer script = {0};
	bool has_path = false;

	substitute_path(&script, command);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		has_path |= strstr(buffer_string(&script), uses[i]) != NULL;
	if (!has_path)
		buffer_put_string(&script, " " PATH_WORD);
	*queue = (struct exec_queue){.script = (char *)buffer_string(&script),
				     .retries = retries,
				     .longest_delay = LONGEST_DELAY};
}

static struct exec_job take_job(struct exec_job *jobs, size_t *count, size_t index)
{
	struct exec_job job = jobs[index];

	memmove(jobs + index, jobs + index + 1, (--*count - index) * sizeof(job));
	return job;
}

static uint64_t delay_after(const struct exec_queue *queue, unsigned failures)
{
	return min_u64(FIRST_DELAY << min_u64(failures - 1, 20), queue->longest_delay);
}

/* `failure` is NULL if the command succeeded. */
static void end_job(struct exec_queue *queue, const char *failure)
{
	struct exec_job *job = &queue->running;
	uint64_t now = monotonic_ns();

	queue->child = 0;
	if (failure && queue->retries) {
		job->not_before = now + delay_after(queue, ++job->failures);
		queue->paused_until = now + delay_after(queue, ++queue->failures_in_row);
		(job->failures == 1 ? diag_warn : diag_verbose)(
			"%s: the --exec command %s; it will be tried again", job->path, failure);
		vector_push(&queue->failed, *job);
		return;
	}
	if (failure)
		diag_fail("%s: the --exec command %s", job->path, failure);
	else if (queue->retries)
		piece_remove_mark(job->path);
	queue->failures_in_row = 0;
	queue->paused_until = 0;
	queue->last_success = now;
	free(job->path);
}

static void start_job(struct exec_queue *queue)
{
	char *arguments[] = {"sh", "-c", queue->script, "psplit", queue->running.path, NULL};
	posix_spawn_file_actions_t actions;

	queue->started_after_signal = stop_was_signalled();
	/* Standard input is the stream. */
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0)
		memory_exhausted();

	int error = posix_spawn(&queue->child, "/bin/sh", &actions, NULL, arguments, environ);

	(void)posix_spawn_file_actions_destroy(&actions);
	if (error) {
		char *failure = string_format("could not be run: %s", strerror(error));

		end_job(queue, failure);
		free(failure);
	}
}

/* Retention, or a run that overlapped this one, may have dealt with it. */
static bool is_still_unsent(const char *path)
{
	if (access(path, F_OK) != 0)
		piece_remove_mark(path);
	return piece_is_unsent(path);
}

static void start_next(struct exec_queue *queue)
{
	while (!queue->child && queue->fresh.count) {
		queue->running = take_job(queue->fresh.items, &queue->fresh.count, 0);
		start_job(queue);
	}

	uint64_t now = monotonic_ns();

	for (size_t i = 0; !queue->child && !queue->gave_up && now >= queue->paused_until &&
			   i < queue->failed.count;) {
		if (now < queue->failed.items[i].not_before) {
			i++;
			continue;
		}
		queue->running = take_job(queue->failed.items, &queue->failed.count, i);
		if (is_still_unsent(queue->running.path))
			start_job(queue);
		else
			free(queue->running.path);
	}
}

bool exec_queue_poll(struct exec_queue *queue)
{
	int status = 0;
	bool has_ended = queue->child && waitpid(queue->child, &status, WNOHANG) != 0;
	char failure[64];

	if (has_ended && status && stop_was_signalled() && !queue->started_after_signal) {
		start_job(queue);
		return false;
	}
	if (has_ended) {
		(void)snprintf(failure, sizeof(failure), "%s %d",
			       WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
			       WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
		end_job(queue, status ? failure : NULL);
	}
	start_next(queue);
	return has_ended;
}

/* Waits a moment for the command. After the stop timer, gives up all that wait for a first try. */
static void wait_a_moment(struct exec_queue *queue)
{
	struct pollfd stop = {.fd = stop_timer_fd(), .events = POLLIN};

	/* SIGCHLD interrupts the wait, unless it comes just before it. */
	if (exec_queue_poll(queue) || poll(&stop, 1, POLL_MS) <= 0)
		return;
	queue->gave_up = true;
	if (queue->child) {
		(void)kill(queue->child, SIGTERM);
		vector_push(&queue->fresh, queue->running);
		queue->child = 0;
	}
	vector_for_each(job, &queue->fresh) {
		diag_fail("%s: stopped before the --exec command had finished with it", job->path);
		free(job->path);
	}
	queue->fresh.count = 0;
}

void exec_queue_add(struct exec_queue *queue, const char *path)
{
	if (!queue->script)
		return;
	while (queue->fresh.count + 1 >= LONGEST_QUEUE)
		wait_a_moment(queue);
	vector_push(&queue->fresh, (struct exec_job){.path = string_copy(path)});
	start_next(queue);
}

struct unsent_search {
	struct exec_queue *queue;
	struct intern known;
};

static void add_if_unsent(void *context, const char *path, bool is_draft)
{
	struct unsent_search *search = context;
	struct stat status;

	if (is_draft || !piece_is_unsent(path) || exec_queue_holds(search->queue, path) ||
	    intern_find(&search->known, span_of_string(path)) != INTERN_ABSENT)
		return;

	int fd = piece_open_own(path, &status);

	if (fd >= 0 && close(fd) == 0)
		vector_push(&search->queue->failed, (struct exec_job){.path = string_copy(path)});
}

void exec_queue_add_unsent(struct exec_queue *queue, const char *pattern)
{
	struct unsent_search search = {.queue = queue};

	if (!queue->retries)
		return;
	vector_for_each(job, &queue->failed)
		intern_add(&search.known, span_of_string(job->path));
	pattern_each_file(pattern, add_if_unsent, &search);
	intern_free(&search.known);
}

bool exec_queue_holds(void *context, const char *path)
{
	const struct exec_queue *queue = context;

	vector_for_each(job, &queue->fresh) {
		if (!strcmp(job->path, path))
			return true;
	}
	return queue->child && !strcmp(queue->running.path, path);
}

static bool should_retry_more(const struct exec_queue *queue)
{
	if (stop_was_signalled())
		return !queue->failures_in_row;
	return monotonic_ns() - queue->last_success < FINAL_PATIENCE;
}

void exec_queue_finish(struct exec_queue *queue)
{
	size_t unsent = 0;

	queue->longest_delay = FINAL_DELAY;
	queue->last_success = monotonic_ns();
	queue->paused_until = 0;
	vector_for_each(job, &queue->failed)
		job->not_before = 0;
	while (queue->child || (queue->failed.count && !queue->gave_up)) {
		queue->gave_up |= !queue->child && !should_retry_more(queue);
		wait_a_moment(queue);
	}
	vector_for_each(job, &queue->failed) {
		unsent += is_still_unsent(job->path);
		free(job->path);
	}
	if (unsent)
		diag_fail("the --exec command has not succeeded on %zu piece%s; the next run with "
			  "--retry will try again",
			  unsent, unsent == 1 ? "" : "s");
	vector_free(&queue->fresh);
	vector_free(&queue->failed);
	free(queue->script);
	queue->script = NULL;
}
