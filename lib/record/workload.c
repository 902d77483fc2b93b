#include "record/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sys/kernel_abi.h"
#include "sys/procfs.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define FIRST_GRACE NS_PER_SECOND
#define LAST_GRACE (3 * NS_PER_SECOND)

static bool stream_is_on_standard_output(const struct output *output)
{
	struct stat stream, standard;

	return fstat(output->fd, &stream) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       stream.st_dev == standard.st_dev && stream.st_ino == standard.st_ino &&
	       (output->fd == STDOUT_FILENO || !S_ISCHR(stream.st_mode));
}

/* With -o >(COMMAND), a daemon that inherited the pipe would keep COMMAND from seeing its end. */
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

static _Noreturn void run_child(int start_fd, char *const *command, const struct signals *signals,
				bool divert_output)
{
	char go;

	if (read(start_fd, &go, 1) != 1)
		_exit(STATUS_RECORDER_FAILED);
	if (signals->children_were_ignored)
		(void)signal(SIGCHLD, SIG_IGN);
	(void)sigprocmask(SIG_SETMASK, &signals->inherited_mask, NULL);
	if (!divert_output || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		execvp(command[0], command);

	int cause = errno;

	(void)write_all(start_fd, span_of(&cause, sizeof(cause)));
	_exit(STATUS_CANNOT_RUN);
}

bool workload_fork(struct workload *workload, char *const *command, const struct signals *signals,
		   const struct output *output, const char *output_path)
{
	keep_stream_from_workload(output_path);

	int ends[2] = {-1, -1};
	int pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid < 0)
		diag_fail("%s: cannot start a process: %s", command[0], strerror(errno));
	if (pid <= 0)
		(void)close(ends[0]);
	if (pid == 0)
		run_child(ends[1], command, signals, stream_is_on_standard_output(output));
	(void)close(ends[1]);
	if (pid > 0)
		*workload = (struct workload){.pid = pid, .name = command[0], .start_fd = ends[0]};
	return pid > 0;
}

static void close_start_fd(struct workload *workload)
{
	(void)close(workload->start_fd);
	workload->start_fd = -1;
}

static bool reap(struct workload *workload, int flags)
{
	if (workload->pid && waitpid(workload->pid, &workload->status, flags) != 0)
		workload->pid = 0;
	return !workload->pid;
}

int workload_start(struct workload *workload)
{
	int cause;
	bool failed = write_all(workload->start_fd, span_of("", 1)) &&
		      read(workload->start_fd, &cause, sizeof(cause)) == sizeof(cause);

	close_start_fd(workload);
	if (!failed)
		return 0;
	(void)reap(workload, 0);
	diag_fail("%s: cannot run it: %s", workload->name, strerror(cause));
	return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool workload_has_ended(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

static bool ends_within(struct workload *workload, uint64_t nanoseconds)
{
	uint64_t deadline = monotonic_ns() + nanoseconds;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while (!workload_has_ended(workload) && monotonic_ns() < deadline)
		(void)sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 50 * NS_PER_MS});
	return !workload->pid;
}

/* Opens a pidfd for each descendant, because a pid could be reused while we wait. */
static void hold_descendants(int ancestor, number_set *handles)
{
	number_set pids = {0};

	procfs_descendants(&(number_set){.items = &ancestor, .count = 1}, &pids);
	vector_for_each(pid, &pids)
		vector_push(handles, (int)syscall(SYS_pidfd_open, *pid, 0));
	vector_free(&pids);
}

static bool ends_by(struct workload *workload, int number, uint64_t grace)
{
	if (number) {
		(void)kill(workload->pid, number);
		(void)kill(workload->pid, SIGCONT); /* in case it is stopped */
	}
	return ends_within(workload, grace);
}

void workload_end(struct workload *workload, int first_signal)
{
	number_set descendants = {0};

	if (workload->pid && workload->start_fd >= 0) {
		close_start_fd(workload);
		(void)reap(workload, 0);
	}
	if (workload_has_ended(workload))
		return;
	hold_descendants(workload->pid, &descendants);

	/* A shell starts background jobs with SIGINT ignored, and the workload inherited that. */
	bool gentle = first_signal != SIGTERM && !(first_signal && signal_is_ignored(first_signal));

	if (!(gentle && ends_by(workload, first_signal, FIRST_GRACE)) &&
	    !ends_by(workload, SIGTERM, LAST_GRACE)) {
		diag_warn("%s did not end on SIGTERM, so it is killed", workload->name);
		(void)kill(workload->pid, SIGKILL);
		(void)reap(workload, 0);
	}
	vector_for_each(handle, &descendants) {
		if (*handle < 0)
			continue;
		(void)syscall(SYS_pidfd_send_signal, *handle, SIGTERM, NULL, 0);
		(void)close(*handle);
	}
	vector_free(&descendants);
}
