/*
 * psplit's loop: decides when to cut a recording into pieces.
 *
 * Cuts fall between records in time order, so that no sample is parted from a mapping that it
 * needs. A piece's age is measured in the recording's time and, so that a piece does not stay open
 * while the input is idle, by the clock as well. This takes over the process's signals.
 */
#pragma once

#include "split/retention.h"
#include "stream/read/reader.h"

struct split_options {
	const char *pattern;
	uint64_t time, size; /* of a piece; 0: no limit */
	uint64_t level;      /* of compression; 0: none */
	struct retention keep;
	const char *command; /* or NULL */
};

/* Returns the signal that ended the run before its input did, or 0. */
int split_run(const struct split_options *options, struct reader *reader);
