/* What psplit's command line asks for; psplit(1) explains each. */
#pragma once

#include "split/retention.h"

struct split_options {
	const char *pattern;
	uint64_t time, size; /* of a piece; 0: no limit */
	uint64_t level;      /* of compression; 0: none */
	struct retention keep;
	const char *command;       /* or NULL */
	const char *snapshot_link; /* or NULL */
	bool retry, recover;
};
