/*
 * Makes unwind rules out of an object: from .eh_frame, else from .debug_frame, else from the code
 * itself where that is a PLT stub or the like. This is the only part of the unwinder that uses
 * libdw, and it is slow: callers keep what it makes.
 */
#pragma once

#include "sym/object.h"
#include "unwind/arch.h"

/* A zeroed one is ready. Free it before the object goes. */
struct cfi {
	bool opened;
	Dwarf_CFI *eh_frame;
};

/* Appends the encoded rule for a file offset, which has RULE_ABSENT if there is none. */
void cfi_compile(struct cfi *cfi, struct object *object, const struct arch *arch, uint64_t offset,
		 struct buffer *out);
void cfi_free(struct cfi *cfi);
