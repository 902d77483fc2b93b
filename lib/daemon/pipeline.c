#include "daemon/pipeline.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "daemon/base_dir.h"

#define OWN_NAME "pdaemon"
#define PIECE_PATTERN "%Y%m%d-%H%M%S.pz"
/* Wake-ups are most of a slow session's cost. A killed stage loses up to three such intervals. */
#define FLUSH_INTERVAL "250ms"
/* After SIGTERM, a stage takes ten more seconds at most; see sys/signals.h. */
#define TERMINATE_AFTER (10 * NS_PER_SECOND)
#define KILL_AFTER (25 * NS_PER_SECOND)

static const char *const stage_names[STAGE_COUNT] = {"pcap-record", "pinject", "psplit"};
/* Our own path without "pdaemon", so it includes any prefix that the commands were installed with.
 */
static char command_prefix[PATH_MAX];

bool pipeline_find_commands(void)
{
	const size_t own_length = strlen(OWN_NAME);

	if (!realpath("/proc/self/exe", command_prefix)) {
		diag_fail("cannot find the other commands without /proc: %s", strerror(errno));
		return false;
	}

	char *name = strrchr(command_prefix, '/') + 1, *end = strchr(name, '\0');
	char *path = string_format("%s:%.*s", getenv("PATH") ?: "/usr/bin:/bin",
				   (int)(name - command_prefix), command_prefix);

	if (setenv("PATH", path, true) != 0)
		memory_exhausted();
	free(path);
	if ((size_t)(end - name) >= own_length && !strcmp(end - own_length, OWN_NAME))
		name = end - own_length;
	*name = '\0';
	return true;
}

static strlist command_line(enum stage stage, const char *const *fixed, const strlist *more)
{
	strlist words = {0};

	vector_push(&words, string_format("%s%s", command_prefix, stage_names[stage]));
	for (; *fixed; fixed++)
		vector_push(&words, string_copy(*fixed));
	for (size_t i = 0; more && i < more->count; i++)
		vector_push(&words, string_copy(more->items[i]));
	vector_push(&words, NULL);
	return words;
}

/* Frees `words`. `fds` become the standard input, output and error. Returns -1 on failure. */
static pid_t spawn(strlist words, const int fds[3], const char *directory, pid_t group)
{
	pid_t parent = getpid(), child = fork();

	if (child) {
		/* Both sides set the group, so that it exists before either goes on. */
		if (child > 0)
			(void)setpgid(child, group);
		strlist_free(&words);
		return child;
	}

	sigset_t none;

	(void)setpgid(0, group);
	sigemptyset(&none);
	(void)signal(SIGTERM, SIG_DFL);
	(void)sigprocmask(SIG_SETMASK, &none, NULL);
	if (dup2(fds[0], STDIN_FILENO) >= 0 && dup2(fds[1], STDOUT_FILENO) >= 0 &&
	    dup2(fds[2], STDERR_FILENO) >= 0 && chdir(directory) == 0 &&
	    prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent)
		execv(words.items[0], words.items);
	diag_fail("%s: cannot run it: %s", words.items[0], strerror(errno));
	_exit(127);
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		(void)close(fd);
}

char *pipeline_check(const struct session_config *config)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC), messages[2] = {-1, -1}, status = 0;
	char text[1024] = "";
	pid_t child = -1;

	if (null >= 0 && pipe2(messages, O_CLOEXEC) == 0)
		child = spawn(command_line(STAGE_RECORD, (const char *[]){"-q", "--dry-run", NULL},
					   &config->record),
			      (int[]){null, null, messages[1]}, "/", 0);
	close_if_open(null);
	close_if_open(messages[1]);
	/* Each message is one write, and the first says what is wrong. */
	if (child > 0 && read(messages[0], text, sizeof(text) - 1) > 0)
		*strchrnul(text, '\n') = '\0';
	close_if_open(messages[0]);
	if (child > 0)
		(void)waitpid(child, &status, 0);
	return status ? string_copy(*text ? text : "pcap-record refuses these options") : NULL;
}

static bool make_fifo(const char *directory, const char *name)
{
	char *path = string_format("%s/%s", directory, name);
	bool made = (unlink(path) == 0 || errno == ENOENT) && mkfifo(path, 0600) == 0;

	free(path);
	return made;
}

/* The pattern is absolute, so that the --exec command gets a path that works anywhere. */
static char *output_option(const char *directory)
{
	struct buffer option = {0};

	buffer_put_string(&option, "--output=");
	for (; *directory; directory++)
		buffer_fill(&option, (uint8_t)*directory, *directory == '%' ? 2 : 1);
	buffer_put_string(&option, "/" PIECE_PATTERN);
	return (char *)buffer_string(&option);
}

static strlist stage_command(enum stage stage, const struct session_config *config,
			     const char *directory)
{
	if (stage == STAGE_RECORD)
		return command_line(stage,
				    (const char *[]){"--control=fifo:" CONTROL_FIFO "," ACK_FIFO,
						     "--flush-interval=" FLUSH_INTERVAL, NULL},
				    &config->record);
	if (stage == STAGE_INJECT)
		return command_line(stage, (const char *[]){"--unwind", "--symbols", NULL}, NULL);

	char *output = output_option(directory);
	strlist words = command_line(stage,
				     (const char *[]){"--verbose", "--compress", "--recover",
						      "--snapshots", SNAPSHOT_LINK, output, NULL},
				     &config->split);

	free(output);
	return words;
}

/* Reads from `*input`, which it replaces by the next stage's. */
static bool start_stage(struct pipeline *pipeline, enum stage stage, strlist words, int *input,
			int log, const char *directory)
{
	int ends[2] = {-1, -1};
	bool is_last = stage == STAGE_SPLIT;

	if (!is_last && pipe2(ends, O_CLOEXEC) != 0) {
		strlist_free(&words);
		return false;
	}

	pid_t child = spawn(words, (int[]){*input, is_last ? log : ends[1], log}, directory,
			    pipeline->group);

	close_if_open(*input);
	close_if_open(ends[1]);
	*input = ends[0];
	if (child < 0)
		return false;
	pipeline->pids[stage] = child;
	pipeline->group = pipeline->group ?: child;
	return true;
}

void pipeline_start(struct pipeline *pipeline, const struct session_config *config,
		    const char *directory)
{
	char *log_path = string_format("%s/" OUTPUT_FILE, directory);
	int log = -1, input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	bool started = input >= 0 && (mkdir(directory, 0700) == 0 || errno == EEXIST) &&
		       make_fifo(directory, CONTROL_FIFO) && make_fifo(directory, ACK_FIFO) &&
		       (log = log_open(log_path)) >= 0;

	*pipeline = (struct pipeline){0};
	for (enum stage stage = 0; started && stage < STAGE_COUNT; stage++)
		started = start_stage(pipeline, stage, stage_command(stage, config, directory),
				      &input, log, directory);
	if (!started) {
		(void)snprintf(pipeline->failure, sizeof(pipeline->failure), "cannot start: %s",
			       strerror(errno));
		pipeline_stop(pipeline);
	}
	close_if_open(input);
	close_if_open(log);
	free(log_path);
}

void pipeline_stop(struct pipeline *pipeline)
{
	if (pipeline->stopping_since)
		return;
	pipeline->stopping_since = monotonic_ns();
	if (pipeline->pids[STAGE_RECORD])
		(void)kill(pipeline->pids[STAGE_RECORD], SIGTERM);
}

void pipeline_snapshot(const struct pipeline *pipeline)
{
	if (pipeline->pids[STAGE_RECORD] && !pipeline->stopping_since)
		(void)kill(pipeline->pids[STAGE_RECORD], SIGUSR2);
}

static void note_exit(struct pipeline *pipeline, enum stage stage, int status)
{
	pipeline->pids[stage] = 0;
	if (status && !pipeline->stopping_since)
		(void)snprintf(pipeline->failure, sizeof(pipeline->failure), "%s %s %d",
			       stage_names[stage],
			       WIFEXITED(status) ? "exited with status" : "was killed by signal",
			       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	/* The recorder closes its output a moment before it exits, so a later stage may end first.
	 */
	if (status || stage == STAGE_RECORD)
		pipeline_stop(pipeline);
	/* psplit has all its input now. This tells it not to wait for an upload that keeps failing.
	 */
	if (stage == STAGE_INJECT && pipeline->stopping_since && pipeline->pids[STAGE_SPLIT])
		(void)kill(pipeline->pids[STAGE_SPLIT], SIGTERM);
}

void pipeline_poll(struct pipeline *pipeline)
{
	bool any_alive = false;
	int status;

	if (!pipeline->group)
		return;
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		if (pipeline->pids[stage] && waitpid(pipeline->pids[stage], &status, WNOHANG) > 0)
			note_exit(pipeline, stage, status);
		any_alive |= pipeline->pids[stage] != 0;
	}

	uint64_t waited = pipeline->stopping_since ? monotonic_ns() - pipeline->stopping_since : 0;

	/* A killed stage leaves its workload or its --exec command behind in the group. */
	if (waited >= KILL_AFTER || (!any_alive && *pipeline->failure)) {
		(void)kill(-pipeline->group, SIGKILL);
	} else if (waited >= TERMINATE_AFTER && !pipeline->all_signalled) {
		(void)kill(-pipeline->group, SIGTERM);
		pipeline->all_signalled = true;
	}
	if (!any_alive)
		pipeline->group = 0;
}
