/*
 * The fields of a sample, and of the trailer that other kernel records carry.
 *
 * Parsing copies only the scalars; everything else is a view into the record. An absent field is
 * zero or empty, except that pid, tid and cpu are then -1 and the period is the event's fixed one.
 */
#pragma once

#include "base/fingerprint.h"
#include "stream/event.h"
#include "stream/record.h"

/* 64-bit words at any alignment. */
struct words {
	const uint8_t *data;
	size_t count;
};

static inline uint64_t words_at(struct words words, size_t index)
{
	return load_u64(words.data + index * sizeof(uint64_t));
}

static inline struct words cursor_words(struct cursor *cursor, uint64_t count, unsigned words_each)
{
	size_t item_size = words_each * sizeof(uint64_t);

	if (unlikely(count > cursor_left(cursor) / item_size)) {
		cursor_fail(cursor);
		count = 0;
	}
	cursor->at += count * item_size;
	return (struct words){cursor->at - count * item_size, count * words_each};
}

/* A sample with any other field after its scalars has `extras`. */
#define COMMON_VARIABLE_FIELDS ((uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW))

/* Those two fields. */
struct sample_body {
	struct words callchain; /* with PERF_CONTEXT_* markers; `data` is set even if absent */
	struct span raw;
};

ALWAYS_INLINE struct sample_body sample_body_parse(struct cursor *cursor, uint64_t fields)
{
	struct sample_body body = {.callchain.data = cursor->at};

	if (fields & PERF_SAMPLE_CALLCHAIN)
		body.callchain = cursor_words(cursor, cursor_u64(cursor), 1);
	if (fields & PERF_SAMPLE_RAW)
		body.raw = cursor_bytes(cursor, cursor_u32(cursor));
	return body;
}

struct sample_regs {
	uint64_t abi; /* 0: none were taken */
	uint64_t mask;
	struct words values; /* one for each bit of the mask */
};

/* Rare fields. They are set only if `sample.has_extras` is. */
struct sample_extras {
	struct span read;      /* see read_values_parse() */
	struct words branches; /* from, to and flags of each entry in turn */
	struct words branch_counters;
	uint64_t branch_hw_index;
	struct sample_regs user_regs, intr_regs;
	struct span stack;       /* the valid part of the user stack dump */
	uint64_t stack_capacity; /* the size that was dumped */
	struct span user_state;  /* the bytes that hold user_regs and stack, for cutting them out */
	uint64_t weight; /* with WEIGHT_STRUCT: bits 0-31, 32-47 and 48-63 are three weights */
	uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	struct span aux;
};

struct sample {
	uint64_t ip, time, addr, id, stream_id, period;
	int32_t pid, tid, cpu;
	uint8_t cpumode;
	bool has_extras; /* the event has a field beyond the scalars, the call chain and RAW */
	struct words callchain; /* with PERF_CONTEXT_* markers; `data` is set even if absent */
	struct span raw;
	struct sample_extras extras;
};

static inline bool callchain_is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static inline bool callchain_is_deferred(struct words chain)
{
	return chain.count >= 2 && words_at(chain, chain.count - 2) == CONTEXT_USER_DEFERRED;
}

/* Of all of a chain but the sampled address, which is at that index. */
static inline struct fingerprint callchain_fingerprint(struct words chain, size_t leaf_index)
{
	struct fingerprint hash = fingerprint_start(words_at(chain, 0) << 2 | leaf_index);

	for (size_t i = leaf_index + 1; i < chain.count; i++)
		fingerprint_add(&hash, words_at(chain, i));
	return hash;
}

#define WORDS_PER_BRANCH 3

struct branch {
	uint64_t from, to;
	bool mispredicted, predicted, in_transaction, aborted;
	uint16_t cycles;
	const char *kind; /* perf's name for its type; empty if that was not recorded */
};

static inline size_t branch_count(struct words branches)
{
	return branches.count / WORDS_PER_BRANCH;
}

struct branch branch_at(struct words branches, size_t index);

/* The addresses in a sample's branch stack: the source, then the target of each branch. */
static inline size_t sample_branch_end_count(const struct sample *sample)
{
	return sample->has_extras ? 2 * branch_count(sample->extras.branches) : 0;
}

static inline uint64_t sample_branch_end(const struct sample *sample, size_t index)
{
	return words_at(sample->extras.branches, index / 2 * WORDS_PER_BRANCH + index % 2);
}

/* For a sample. False if it is malformed, which a record from the reader never is. */
bool sample_parse(const struct record *record, struct sample *sample);
/* For any other record: fills in pid, tid, time, id, stream_id and cpu from its trailer. */
void trailer_parse(const struct record *record, struct sample *sample);

static inline bool sample_or_trailer_parse(const struct record *record, struct sample *sample)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return sample_parse(record, sample);
	trailer_parse(record, sample);
	return true;
}

/* 0 if the record has no time, and so no place in time order. */
static inline uint64_t record_time(const struct record *record)
{
	uint64_t time = 0;

	if (!record->event)
		return 0;

	const struct sample_layout *layout = &record->event->layout;

	if (likely(record->type == PERF_RECORD_SAMPLE)) {
		if (layout->time)
			time = load_u64(record->data + layout->time);
	} else if (layout->trailer_time) {
		time = load_u64(record->data + record->size - layout->trailer_time);
	}
	return time == UINT64_MAX ? 0 : time;
}

/* perf ends with a total that repeats the earlier LOST records, so it must not be added to them. */
static inline bool record_is_lost_total(const struct record *record)
{
	return record->type == PERF_RECORD_LOST_SAMPLES && !record_time(record);
}

/* The counter values of a sample or a READ record: one, or one for each member of a group. */
struct read_values {
	uint64_t time_enabled, time_running;
	size_t count;
	uint64_t format;
	struct words words;
};

struct read_value {
	uint64_t value, id, lost; /* running totals */
};

/* Reads one block of the given read_format; a short one fails the cursor. */
struct read_values read_values_parse(struct cursor *cursor, uint64_t format);
struct read_value read_values_at(const struct read_values *values, size_t index);
/* Which of the words holds the id of that value, if the format has ids. */
size_t read_values_id_index(const struct read_values *values, size_t index);
