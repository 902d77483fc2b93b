/* The signals that control the recorder. They are blocked and read from a signalfd. */
#pragma once

#include <signal.h>

#include "base/common.h"

struct signals {
	int fd; /* SIGINT, SIGTERM, SIGHUP, SIGUSR2 and SIGCHLD arrive here */
	sigset_t inherited_mask;
	bool children_were_ignored;
};

/* Also blocks SIGPIPE and SIGXFSZ, so that a write fails instead. Reports its own failure. */
bool signals_catch(struct signals *signals);
/* The next pending signal, or 0. `from_terminal` means that the whole foreground job got it. */
int signals_next(const struct signals *signals, bool *from_terminal);
/* Ends the program as the signal's default action would. */
_Noreturn void signals_die(int number);
bool signal_is_ignored(int number);
