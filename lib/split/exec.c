#include "split/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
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
void runner_init(struct runner *runner, const char *command)
{
	static const char *const uses[] = {"$1", "${1", "$@", "$*"};
	struct buffer script = {0};
	bool has_path = false;

	substitute_path(&script, command);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		has_path |= strstr(buffer_string(&script), uses[i]) != NULL;
	if (!has_path)
		buffer_put_string(&script, " " PATH_WORD);
	*runner = (struct runner){.script = (char *)buffer_string(&script)};
}

static void drop_first(struct runner *runner)
{
	free(runner->paths.items[0]);
	memmove(runner->paths.items, runner->paths.items + 1,
		--runner->paths.count * sizeof(char *));
	runner->child = 0;
}

static void start_next(struct runner *runner)
{
	while (!runner->child && runner->paths.count) {
		char *arguments[] = {"sh", "-c", runner->script, "psplit", runner->paths.items[0],
				     NULL};
		posix_spawn_file_actions_t actions;

		/* Standard input is the stream. */
		if (posix_spawn_file_actions_init(&actions) != 0 ||
		    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY,
						     0) != 0)
			memory_exhausted();

		int error =
			posix_spawn(&runner->child, "/bin/sh", &actions, NULL, arguments, environ);

		(void)posix_spawn_file_actions_destroy(&actions);
		if (error) {
			diag_fail("%s: cannot run the --exec command: %s", runner->paths.items[0],
				  strerror(error));
			drop_first(runner);
		}
	}
}

static bool collect(struct runner *runner, int wait_flags)
{
	int status = 0;

	if (!runner->child)
		return false;

	pid_t ended = waitpid(runner->child, &status, wait_flags);

	if (ended == 0 || (ended < 0 && errno == EINTR))
		return false;
	if (WIFSIGNALED(status))
		diag_fail("%s: the --exec command was killed by signal %d", runner->paths.items[0],
			  WTERMSIG(status));
	else if (WEXITSTATUS(status))
		diag_fail("%s: the --exec command exited with status %d", runner->paths.items[0],
			  WEXITSTATUS(status));
	drop_first(runner);
	start_next(runner);
	return true;
}

void runner_add(struct runner *runner, const char *path)
{
	if (!runner->script)
		return;
	while (runner->paths.count >= LONGEST_QUEUE)
		(void)collect(runner, 0);
	vector_push(&runner->paths, string_copy(path));
	start_next(runner);
}

bool runner_poll(struct runner *runner)
{
	return collect(runner, WNOHANG);
}

bool runner_holds(void *context, const char *path)
{
	const struct runner *runner = context;

	vector_for_each(held, &runner->paths) {
		if (!strcmp(*held, path))
			return true;
	}
	return false;
}

void runner_finish(struct runner *runner)
{
	struct pollfd stop = {.fd = stop_timer_fd(), .events = POLLIN};

	/* SIGCHLD interrupts the wait, unless it comes just before it. */
	while (runner->child && (collect(runner, WNOHANG) || poll(&stop, 1, POLL_MS) <= 0))
		continue;
	while (runner->paths.count) {
		diag_fail("%s: stopped before the --exec command had finished with it",
			  runner->paths.items[0]);
		drop_first(runner);
	}
	vector_free(&runner->paths);
	free(runner->script);
	runner->script = NULL;
}
