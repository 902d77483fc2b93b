/*
 * The answer to a query, parsed from the server's rows, which are untrusted.
 *
 * A source is one event of the pieces that share a host and labels. A sum refers to its stack by
 * id, and a stack to its frames. Each parser is declared with the columns that it takes, adds to
 * the answer, and returns false for malformed rows. A zeroed answer is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "stream/labels.h"
#include "stream/sum.h"
#include "stream/time_span.h"
#include "sym/lookup.h"

struct stored_source {
	const char *host, *event;
	uint64_t label_set;
	label_list labels;
	uint32_t position, type; /* of the event */
	uint64_t config, frequency, period;
	bool has_stacks;
	uint64_t samples, lost, throttles, throttled_ns;
	uint64_t interval; /* the longest over which its samples were added up */
	struct time_span span;
};

/* What the query does not keep apart is empty or 0. */
struct stored_sum {
	const char *host;
	uint64_t label_set, time, stack, period;
	int32_t pid, tid;
	struct sample_sum samples;
};

struct stored_stack {
	const char *event, *comm;
	bool cut;
	size_t depth; /* never 0 */
	uint64_t frames[];
};

struct stored_frame {
	struct place
		place;  /* its `symbol` is NULL if unknown; its id is its number in the answer */
	struct dso dso; /* its `path` is empty if nothing was mapped */
	struct aliases aliases;
	uint64_t fde_start;
};

struct answer {
	VECTOR(struct stored_source) sources;
	VECTOR(struct stored_sum) sums;
	struct map stacks, frames; /* by id */
	struct arena storage;
};

#define SOURCE_KEYS "host, label_set, labels.key, labels.value, e.name"
#define SOURCE_COLUMNS                                                                             \
	SOURCE_KEYS                                                                                \
	", toUInt32(min(position)), min(e.type), argMin(e.config, e.type), max(e.frequency), "     \
	"max(e.period), max(e.has_stacks), sum(e.samples), sum(e.lost), sum(e.throttles), "        \
	"sum(e.throttled_ns), max(interval_ns), min(first_ns), max(last_ns)"
bool answer_parse_sources(struct answer *answer, struct cursor rows);

/* They follow a host, a label set, a time, a pid and a tid. */
#define SUM_COLUMNS                                                                                \
	"stack, sum(samples), sum(period), sum(period_scatter + toFloat64(period) * period / samples)"
bool answer_parse_sums(struct answer *answer, struct cursor rows);

#define STACK_COLUMNS "id, event, comm, cut, frames"
bool answer_parse_stacks(struct answer *answer, struct cursor rows);

#define FRAME_COLUMNS "id, function, inlined, aliases, fde_start, dso, build_id, in_kernel"
bool answer_parse_frames(struct answer *answer, struct cursor rows);

void answer_free(struct answer *answer);
