/*
 * An unwind rule: how to get from a frame, stopped at one address, to its caller's registers.
 *
 * It is a row of DWARF call frame information, reduced to what walking needs and independent of
 * libdw. A rule starts life as bytes, which perfpipe-stream(5) specifies, whether those were just
 * compiled from a file or came embedded in a stream. So rule_decode() trusts nothing, and whatever
 * it returns is safe to follow. Registers have their DWARF numbers.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define REGISTER_LIMIT 32
#define EXPRESSION_LIMIT 64 /* operations */

enum cfi_location_kind {
	CFI_UNDEFINED,
	CFI_SAVED,    /* in memory, at the CFA plus `offset` */
	CFI_REGISTER, /* the value of `base` plus `offset` */
	CFI_SAVED_AT_EXPRESSION,
	CFI_EXPRESSION,
};

/* The operand of a jump is the index of the operation that it leads to. */
struct dwarf_op {
	uint8_t code; /* DW_OP_... */
	uint64_t first, second;
};

struct cfi_location {
	uint8_t kind;
	uint8_t target; /* the caller's register that this recovers, in a rule's `saved` */
	uint8_t base;
	uint8_t operation_count;
	int32_t offset;
	const struct dwarf_op *operations;
};

enum rule_flag {
	RULE_SIGNAL = 1,   /* the caller was interrupted, so its address is exact */
	RULE_AT_START = 2, /* read off the code, so valid only at the start of an instruction */
	RULE_ABSENT = 4,   /* the object says nothing of this address */
};

struct rule {
	struct cfi_location cfa, return_address;
	uint8_t flags;
	uint8_t saved_count;
	const struct cfi_location
		*saved; /* otherwise the stack pointer is the CFA, the rest unchanged */
	struct span bytes;
};

void rule_encode(const struct rule *rule, struct buffer *out);
/* NULL if the bytes are malformed. They must last as long as the rule. */
const struct rule *rule_decode(struct span bytes, struct arena *arena);

static inline const struct cfi_location *rule_saved(const struct rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].target == number)
			return &rule->saved[i];
	}
	return NULL;
}
