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

/* A recent result of rule_cache_find(), if the mappings have not changed since; or NULL. */
const struct rule *rule_cache_recent(struct rule_cache *cache, const struct process *process,
				     uint64_t address);
/* NULL if the rule is not embedded and the binary's file cannot be found. */
const struct rule *rule_cache_find(struct rule_cache *cache, const struct arch *arch,
				   const struct process *process, const struct mapping *mapping,
				   uint64_t address);

/* Takes the contents of a NOTE_UNWIND. False if they are malformed. */
bool rule_cache_read_note(struct rule_cache *cache, struct span note);
/* These work as resolver_embed_into() and resolver_embed_flush() do, for the rules found. */
void rule_cache_embed_into(struct rule_cache *cache, struct buffer *notes);
void rule_cache_embed_flush(struct rule_cache *cache);
