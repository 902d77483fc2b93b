#include "split/exec.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/diag.h"
#include "base/text.h"
#include "sys/signals.h"

/* Past this the splitting waits, or a command that hangs would let the pieces fill the disk. */
#define LONGEST_QUEUE 256
#define POLL_MS 100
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
void exec_queue_init(struct exec_queue *queue, const char *command)
{
	static const char *const uses[] = {"$1", "${1", "$@", "$*"};
	struct buffer script = {0};
	bool has_path = false;

	substitute_path(&script, command);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		has_path |= strstr(buffer_string(&script), uses[i]) != NULL;
	if (!has_path)
		buffer_put_string(&script, " " PATH_WORD);
	*queue = (struct exec_queue){.script = (char *)buffer_string(&script)};
}

static void drop_first(struct exec_queue *queue)
{
	free(queue->paths.items[0]);
	memmove(queue->paths.items, queue->paths.items + 1, --queue->paths.count * sizeof(char *));
	queue->child = 0;
}

static void start_next(struct exec_queue *queue)
{
	while (!queue->child && queue->paths.count) {
		char *arguments[] = {"sh", "-c", queue->script, "psplit", queue->paths.items[0],
				     NULL};
		posix_spawn_file_actions_t actions;

		queue->started_after_signal = stop_was_signalled();
		/* Standard input is the stream. */
		if (posix_spawn_file_actions_init(&actions) != 0 ||
		    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY,
						     0) != 0)
			memory_exhausted();

		int error =
			posix_spawn(&queue->child, "/bin/sh", &actions, NULL, arguments, environ);

		(void)posix_spawn_file_actions_destroy(&actions);
		if (error) {
			diag_fail("%s: cannot run the --exec command: %s", queue->paths.items[0],
				  strerror(error));
			drop_first(queue);
		}
	}
}

bool exec_queue_poll(struct exec_queue *queue)
{
	int status = 0;

	if (!queue->child || waitpid(queue->child, &status, WNOHANG) == 0)
		return false;
	if (status && stop_was_signalled() && !queue->started_after_signal) {
		queue->child = 0;
		start_next(queue);
		return false;
	}
	if (WIFSIGNALED(status))
		diag_fail("%s: the --exec command was killed by signal %d", queue->paths.items[0],
			  WTERMSIG(status));
	else if (WEXITSTATUS(status))
		diag_fail("%s: the --exec command exited with status %d", queue->paths.items[0],
			  WEXITSTATUS(status));
	drop_first(queue);
	start_next(queue);
	return true;
}

/* Waits until at most `count` pieces are queued. After the stop timer, gives them all up. */
static void wait_for_commands(struct exec_queue *queue, size_t count)
{
	struct pollfd stop = {.fd = stop_timer_fd(), .events = POLLIN};

	/* SIGCHLD interrupts the wait, unless it comes just before it. */
	while (queue->paths.count > count) {
		if (exec_queue_poll(queue) || poll(&stop, 1, POLL_MS) <= 0)
			continue;
		(void)kill(queue->child, SIGTERM);
		while (queue->paths.count) {
			diag_fail("%s: stopped before the --exec command had finished with it",
				  queue->paths.items[0]);
			drop_first(queue);
		}
	}
}

void exec_queue_add(struct exec_queue *queue, const char *path)
{
	if (!queue->script)
		return;
	wait_for_commands(queue, LONGEST_QUEUE - 1);
	vector_push(&queue->paths, string_copy(path));
	start_next(queue);
}

bool exec_queue_holds(void *context, const char *path)
{
	const struct exec_queue *queue = context;

	vector_for_each(held, &queue->paths) {
		if (!strcmp(*held, path))
			return true;
	}
	return false;
}

void exec_queue_finish(struct exec_queue *queue)
{
	wait_for_commands(queue, 0);
	vector_free(&queue->paths);
	free(queue->script);
	queue->script = NULL;
}
