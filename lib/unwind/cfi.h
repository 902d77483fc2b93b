/*
 * Builds unwind rules from an object's .eh_frame, else its .debug_frame, else the instructions of a
 * PLT stub or the like. This is the only part of the unwinder that uses libdw. It is slow, so
 * callers cache the rules.
 */
#pragma once

#include "sym/object.h"
#include "unwind/arch.h"

/* A zeroed one is ready for use. Free it before its object. */
/*
 * With this bit, an offset is a return address. Its rule ends the stack if no call precedes it, and
 * is absent otherwise. Like any rule, that answer can be embedded in a stream.
 */
#define CFI_RETURN_SITE (1ULL << 63)

struct cfi {
	bool opened;
	Dwarf_CFI *eh_frame;
};

/* Appends the encoded rule for a file offset. If there is none, the rule has RULE_ABSENT. */
void cfi_compile(struct cfi *cfi, struct object *object, const struct arch *arch, uint64_t offset,
		 struct buffer *out);
/*
 * The same for generated code of `size` bytes, from the .eh_frame that follows it at the next
 * multiple of 8. Appends nothing if there is no rule.
 */
void cfi_compile_jit(struct span eh_frame, uint64_t size, const struct arch *arch, uint64_t offset,
		     struct buffer *out);
void cfi_free(struct cfi *cfi);
