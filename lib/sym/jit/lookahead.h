/*
 * What a stream says later on: when its processes exit, and names that were embedded after their
 * samples. Either is learnt by reading the input a second time, at most once for each stream, and
 * only when JIT code calls for it. A pipe cannot be read twice, and tells nothing.
 */
#pragma once

#include "stream/header.h"

/* A zeroed one is ready for use. */
struct lookahead {
	const char *input; /* of the last stream, to count the streams of one input */
	size_t stream_index;
	bool has_exits;
	struct map exits; /* by pid: a vector of times */
};

void lookahead_begin_stream(struct lookahead *lookahead, const struct stream_header *header);
void lookahead_end_stream(struct lookahead *lookahead);
/* The time of the pid's first exit after `time`, or 0. Only pids with a map file are known. */
uint64_t lookahead_exit(struct lookahead *lookahead, const struct stream_header *header,
			int32_t pid, uint64_t time);
/* Visits every record of the stream but its samples. False if the input is not a file. */
bool lookahead_read(const struct lookahead *lookahead, const struct stream_header *header,
		    void (*visit)(void *context, const struct record *record), void *context);
