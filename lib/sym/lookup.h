/*
 * What a source of names says about one address, before the resolver makes a place of it.
 *
 * Names are as the compiler wrote them, not demangled. Every string lasts as long as the resolver,
 * so that its pointer can serve as a key. The array of inline frames lasts until the next look-up.
 */
#pragma once

#include "elf/symtab.h"
#include "sym/resolver.h"

#define DEEPEST_INLINING 512

/* Reasons that several sources give. */
#define NO_SYMBOL_THERE "no symbol covers their addresses"
#define FILE_IS_DAMAGED "the file is damaged"
#define NOT_AMONG_EMBEDDED "the stream's embedded names lack them"

struct names {
	const char *symbol; /* or NULL */
	uint64_t offset, size;
	uint8_t binding;
	uint32_t inline_count;
	const struct inline_frame *inlines; /* innermost first */
	const void *inlined_call;  /* one pointer for all addresses with these inlines, or NULL */
	struct source_line source; /* the outermost call, if there are inlines */
	const char *reason;        /* why there is no symbol, or NULL */
	struct reach reach;        /* of all of the above but the offset */
};

/* How much to look up besides the symbol. */
struct detail {
	bool inlines, lines;
};

static inline struct detail detail_of(unsigned flags)
{
	return (struct detail){flags & LOOKUP_INLINES, flags & LOOKUP_LINES};
}

static inline bool names_are_empty(const struct names *names)
{
	return !names->symbol && !names->inline_count && !names->source.file;
}
