/* What --itrace asks for. Its letters are those of perf; pdecode(1) lists them. */
#pragma once

#include "base/common.h"

#define ITRACE_LONGEST_STACK 1024

enum period_unit {
	PERIOD_NANOSECONDS,
	PERIOD_TICKS,
	PERIOD_INSTRUCTIONS
};

struct itrace {
	bool given;
	uint64_t letters; /* see itrace_has() */
	uint64_t period;  /* of i and y; at least 1 */
	enum period_unit unit;
	uint64_t chain_size, branch_stack_size; /* of g and G; of l and L */
	uint64_t skip;
	unsigned quick;         /* how many times q was given */
	unsigned hidden_errors; /* a bit for each enum trace_error_code */
};

static inline uint64_t itrace_bit(char letter)
{
	return 1ULL << (letter - 'A');
}

static inline bool itrace_has(const struct itrace *itrace, char letter)
{
	return itrace->letters & itrace_bit(letter);
}

/* Replaces a struct itrace. Returns NULL, or what is wrong with the text. */
const char *itrace_parse(void *itrace, const char *text);
