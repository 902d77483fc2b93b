/*
 * A question to a source of names (a symbol table, DWARF, kallsyms, a JIT file or the stream), and
 * its answer, from which the resolver makes a place.
 *
 * Names are not demangled yet. Every string lasts as long as the resolver, so its pointer can be a
 * key. The array of inline frames lasts until the next look-up.
 */
#pragma once

#include "elf/symtab.h"
#include "sym/types.h"

#define DEEPEST_INLINING 512

/* Reasons that several sources give. */
#define NO_SYMBOL_THERE "no symbol covers their addresses"
#define FILE_IS_DAMAGED "the file is damaged"

struct lookup_key {
	const struct binary *binary; /* NULL for JIT code, which goes by `pid` and `time` */
	int32_t pid;
	uint64_t time;
	uint64_t address;
	bool is_return;
	uint64_t started; /* of the process; what is older is about an earlier holder of the pid */
};

struct lookup_result {
	const char *symbol; /* or NULL */
	struct aliases aliases;
	uint64_t offset, size;
	/* Without a symbol: the link-time start of the FDE that `offset` and `size` refer to, or 0.
	 */
	uint64_t fde_start;
	uint8_t binding;
	uint32_t inline_count;
	const struct inline_frame *inlines; /* innermost first */
	struct source_line source;          /* the outermost call, if there are inlines */
	const char *reason;                 /* why there is no symbol, or NULL */
	struct valid_range valid;           /* the nearby addresses that differ only in `offset` */
};

static inline bool lookup_result_is_empty(const struct lookup_result *result)
{
	return !result->symbol && !result->inline_count && !result->source.file;
}
