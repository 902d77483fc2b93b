/*
 * The unwind rules of a stream's binaries, by file offset.
 *
 * Such keys need no invalidation when a process maps, forks or is laid out at random. They are
 * exact offsets because the ranges that libdw gives for its rows can overlap. A rule comes from
 * the stream's NOTE_UNWIND records or else, on first use, from the binary's object. Equal rules
 * are stored once, and last until the next stream begins.
 */
#pragma once

#include "sym/resolver.h"
#include "unwind/arch.h"

struct rulebook;

struct rulebook *rulebook_create(struct resolver *resolver);
/* Must come before the resolver's end. */
void rulebook_destroy(struct rulebook *book);
void rulebook_begin_stream(struct rulebook *book);

/* What rulebook_find() lately gave for the address, if the mappings are still the same. Or NULL. */
const struct rule *rulebook_recall(struct rulebook *book, const struct process *process,
				   uint64_t address);
/* NULL if there is no object to ask. */
const struct rule *rulebook_find(struct rulebook *book, const struct arch *arch,
				 const struct process *process, const struct mapping *mapping,
				 uint64_t address);

/* Takes the contents of a NOTE_UNWIND. False if they are malformed. */
bool rulebook_learn(struct rulebook *book, struct span note);
/* These work as resolver_embed_into() and resolver_embed_flush() do, for the rules found. */
void rulebook_embed_into(struct rulebook *book, struct buffer *notes);
void rulebook_embed_flush(struct rulebook *book);
