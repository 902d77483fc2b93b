#include "sys/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/io.h"

static int timer = -1;
static pid_t owner; /* a script may fork, and its children are no stage of the pipeline */
static _Atomic uint64_t first_signal_time;

static void take_stop_signal(int number)
{
	int saved_errno = errno;
	uint64_t now = monotonic_ns(), first = first_signal_time;

	/* One Ctrl-C may arrive twice, as sudo and timeout pass it on. */
	if (timer < 0 || getpid() != owner || (first && now - first >= NS_PER_SECOND)) {
		(void)signal(number, SIG_DFL);
		(void)raise(number);
	} else if (!first) {
		const struct itimerspec timeout = {.it_value.tv_sec = STOP_TIMEOUT_SECONDS};

		first_signal_time = now;
		(void)timerfd_settime(timer, 0, &timeout, NULL);
	}
	errno = saved_errno;
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that we run. */
static void do_nothing(int number)
{
	(void)number;
}

/* nohup, and a shell for its background jobs, ignore a signal on purpose. */
static void catch_unless_ignored(int number, void (*handler)(int))
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;

	if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		(void)sigaction(number, &action, NULL);
}

static bool is_pipe(const char *input)
{
	struct stat status;

	return (strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void stop_signals_catch(char *const *inputs, size_t count)
{
	bool reads_pipe = !count && is_pipe("-");

	for (size_t i = 0; i < count && !reads_pipe; i++)
		reads_pipe = is_pipe(inputs[i]);
	if (reads_pipe && timer < 0)
		timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	owner = getpid();
	catch_unless_ignored(SIGINT, take_stop_signal);
	catch_unless_ignored(SIGTERM, take_stop_signal);
	catch_unless_ignored(SIGHUP, take_stop_signal);
	catch_unless_ignored(SIGUSR2, do_nothing);
}

bool stop_was_signalled(void)
{
	return first_signal_time;
}

int stop_timer_fd(void)
{
	return timer;
}
