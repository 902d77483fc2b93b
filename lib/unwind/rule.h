/*
 * An unwind rule: how to compute the caller's registers from a frame stopped at one address.
 *
 * It is a row of DWARF call frame information in a form that does not need libdw. Every rule is
 * decoded from the bytes that perfpipe-stream(5) specifies, whether they were compiled from a file
 * or embedded in a stream. rule_decode() validates them, so its result is safe to follow. Registers
 * have their DWARF numbers.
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
	RULE_AT_START = 2, /* derived from the code; valid only if the PC is exact */
	RULE_ABSENT = 4,   /* the object has no rule for this address */
};

struct rule {
	struct cfi_location cfa, return_address;
	uint8_t flags;
	uint8_t saved_count;
	/* Registers not listed are unchanged, except that SP becomes the CFA. */
	const struct cfi_location *saved;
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
