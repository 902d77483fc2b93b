/*
 * The records that every piece of a stream must open with, kept as they came: events, features,
 * tracing data, build ids, the kernel's mappings and generated code, cgroups.
 *
 * A later record of the same thing replaces the earlier, and one that withdraws it removes it. Of
 * the kinds that nothing ever withdraws, the oldest go once they pass a budget. A zeroed structure
 * is empty.
 */
#pragma once

#include "base/map.h"
#include "stream/write/writer.h"

struct preamble {
	struct kept_list {
		struct kept *first, *last;
		size_t size;
	} needed, evictable;
	struct map by_key;
};

/* Takes any record but a sample. */
void preamble_learn(struct preamble *preamble, const struct record *record);
void preamble_write(const struct preamble *preamble, struct writer *writer);
/* Leaves it empty and usable. */
void preamble_free(struct preamble *preamble);
