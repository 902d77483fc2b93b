#include "record/workload.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sys/procfs.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define FIRST_GRACE NS_PER_SECOND
#define LAST_GRACE (3 * NS_PER_SECOND)

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signals_catch(struct signals *signals)
{
	sigset_t caught, blocked;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGUSR2);
	sigaddset(&caught, SIGCHLD);
	if (!is_ignored(SIGHUP)) /* as under nohup */
		sigaddset(&caught, SIGHUP);
	blocked = caught;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	(void)sigprocmask(SIG_BLOCK, &blocked, &signals->inherited_mask);
	/* While SIGCHLD is ignored, the kernel throws a child's exit status away. */
	signals->children_were_ignored = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	signals->fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals->fd < 0)
		diag_fail("cannot wait for signals: %s", strerror(errno));
	return signals->fd >= 0;
}

int signals_next(const struct signals *signals, bool *from_terminal)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	*from_terminal = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
	return (int)info.ssi_signo;
}

void signals_die(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	(void)signal(number, SIG_DFL);
	(void)sigprocmask(SIG_UNBLOCK, &one, NULL);
	(void)raise(number);
	_exit(128 + number); /* the first process of a container is immune */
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
		   bool divert_output)
{
	int ends[2] = {-1, -1};
	int pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid < 0)
		diag_fail("%s: cannot start a process: %s", command[0], strerror(errno));
	if (pid <= 0)
		(void)close(ends[0]);
	if (pid == 0)
		run_child(ends[1], command, signals, divert_output);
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

/* Descriptors stay true to their processes, whereas a pid may be reused while we wait. */
static void hold_descendants(int ancestor, number_set *handles)
{
	number_set pids = {0}, parents = {0}, family = {0};

	procfs_processes(&pids);
	vector_for_each(pid, &pids)
		vector_push(&parents, procfs_parent_of(*pid));
	vector_push(&family, ancestor);
	for (size_t next = 0; next < family.count; next++) {
		for (size_t i = 0; i < parents.count; i++) {
			if (parents.items[i] != family.items[next])
				continue;
			parents.items[i] = 0;
			vector_push(&family, pids.items[i]);
			vector_push(handles, (int)syscall(SYS_pidfd_open, pids.items[i], 0));
		}
	}
	vector_free(&pids);
	vector_free(&parents);
	vector_free(&family);
}

static bool ends_by(struct workload *workload, int number, uint64_t grace)
{
	if (number) {
		(void)kill(workload->pid, number);
		(void)kill(workload->pid, SIGCONT); /* a stopped process acts on nothing else */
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
	bool gentle = first_signal != SIGTERM && !(first_signal && is_ignored(first_signal));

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
