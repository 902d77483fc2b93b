/*
 * The records that every piece of a stream must open with, kept as they came: events, features,
 * tracing data, build ids, the kernel's mappings and generated code, cgroups.
 *
 * A later record about the same thing replaces the earlier one, and an unload removes it. For kinds
 * that have no unload record, the oldest are dropped once they pass a size limit. A zeroed
 * structure is empty.
 */
#pragma once

#include "base/map.h"
#include "stream/write/writer.h"

struct piece_preamble {
	struct kept_list {
		struct kept *first, *last;
		size_t size;
	} needed, evictable;
	struct map by_key;
};

/* Takes any record but a sample. */
void piece_preamble_learn(struct piece_preamble *preamble, const struct record *record);
void piece_preamble_write(const struct piece_preamble *preamble, struct writer *writer);
/* Leaves it empty and usable. */
void piece_preamble_free(struct piece_preamble *preamble);
