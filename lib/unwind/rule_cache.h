/*
 * The unwind rules of a stream's binaries, by file offset.
 *
 * File offsets stay valid across mmap, fork and ASLR. The keys are exact offsets, not ranges,
 * because libdw's row ranges can overlap. A rule comes from the stream's NOTE_UNWIND records or
 * else is compiled on first use. A function of JIT code counts as a binary of its own.
 * Equal rules are stored once, and last until the next stream.
 */
#pragma once

#include "sym/resolver.h"
#include "unwind/arch.h"

struct rule_cache;

struct rule_cache *rule_cache_create(struct resolver *resolver);
/* Must come before the resolver's end. */
void rule_cache_destroy(struct rule_cache *cache);
void rule_cache_begin_stream(struct rule_cache *cache);

#define RECENT_RULE_BITS 12

/* A recent result of rule_cache_find(). */
struct recent_rule {
	uint64_t address, space_version;
	const struct rule *rule;
	/*
	 * Nearly all rules say that the CFA is this far above the SP or the frame pointer, and that
	 * the return address and perhaps the frame pointer are saved at offsets from it. For any
	 * other rule, all of these are 0.
	 */
	uint32_t cfa_distance : 31, is_from_fp : 1;
	int16_t return_offset, fp_offset; /* the latter is 0 unless it is saved */
};

/* The same table for the cache's whole life. */
struct recent_rule *rule_cache_recent(struct rule_cache *cache);

static inline struct recent_rule *recent_rule_slot(struct recent_rule *table, uint64_t address)
{
	return &table[slot_of_key(address, RECENT_RULE_BITS)];
}

/* NULL unless it is there, and the mappings have not changed since. */
static inline const struct recent_rule *recent_rule_find(struct recent_rule *table,
							 uint64_t space_version, uint64_t address)
{
	const struct recent_rule *slot = recent_rule_slot(table, address);

	return slot->address == address && slot->space_version == space_version ? slot : NULL;
}

/* NULL if the rule is not embedded and the binary's file cannot be found. */
const struct rule *rule_cache_find(struct rule_cache *cache, const struct arch *arch,
				   const struct process *process, const struct mapping *mapping,
				   uint64_t address);

/* Takes the contents of a NOTE_UNWIND. False if they are malformed. */
bool rule_cache_read_note(struct rule_cache *cache, struct span note);
/* These work as resolver_embed_into() and resolver_embed_flush() do, for the rules found. */
void rule_cache_embed_into(struct rule_cache *cache, struct buffer *notes);
void rule_cache_embed_flush(struct rule_cache *cache);
