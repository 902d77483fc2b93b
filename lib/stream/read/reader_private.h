/*
 * The reader's state, which its two paths share.
 *
 * The slow path, in reader.c, takes a record through every stage. Whenever no stage holds anything
 * back, it opens a window on the verified bytes that follow. The fast path, in plain_samples.c,
 * cuts samples from that window until it meets any other record.
 */
#pragma once

#include "base/date.h"
#include "stream/read/deferred_chains.h"
#include "stream/read/inputs.h"
#include "stream/read/normalize.h"
#include "stream/read/pending_attrs.h"

struct reader {
	struct window window;
	size_t run_size;       /* 0 unless runs are allowed */
	uint64_t slow_records; /* so far; any of them may have changed the events */

	struct stream_header header;
	struct inputs inputs;
	struct pending_attrs pending;
	struct normalizer normalizer;
	struct deferred_chains deferred;
	bool in_stream;
	uint32_t size_to_map; /* of a sample */
	const uint8_t *nowhere;
	char *only_path;
	char *const *operands; /* those that are not yet among the inputs */
	size_t operand_count;
	struct time_range range;
};

bool reader_next_slowly(struct reader *reader, struct record *record);
