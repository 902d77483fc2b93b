#include "record/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/diag.h"

bool signal_is_ignored(int number)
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
	if (!signal_is_ignored(SIGHUP)) /* as under nohup */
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
	_exit(128 + number); /* pid 1 of a container ignores default actions */
}
