/* What is being recorded, in which markers are looked for. A zeroed one is nothing. */
#pragma once

#include "sys/procfs.h"

struct probe_targets {
	char *const *command;          /* or NULL */
	const number_set *pids, *tids; /* or NULL */
};
