/*
 * A 128-bit hash of words that is built one word at a time, for keys of caches.
 *
 * It is fast rather than strong: it tells apart the stacks of real programs, and is never stored.
 */
#pragma once

#include "base/common.h"

struct fingerprint {
	uint64_t high, low;
};

static inline struct fingerprint fingerprint_start(uint64_t seed)
{
	return (struct fingerprint){seed * 0xff51afd7ed558ccdULL, ~(seed * 0xff51afd7ed558ccdULL)};
}

static inline void fingerprint_add(struct fingerprint *hash, uint64_t word)
{
	hash->high = ((hash->high >> 32 | hash->high << 32) ^ word) * 0x9e3779b97f4a7c15ULL;
	hash->low += hash->high; /* of every step, so it differs even where the last ones agree */
}
