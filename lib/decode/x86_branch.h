/* The x86 instructions that can branch: their kinds, sizes and targets. */
#pragma once

#include "base/common.h"

struct x86_branch {
	uint32_t flags; /* enum branch_flag */
	uint8_t size;
	bool is_relative;     /* the instruction holds its target */
	bool is_near;         /* a plain call or return, which PT's return compression follows */
	int32_t displacement; /* from the end of the instruction */
};

/* False if `code` starts with any other instruction, or ends too soon. `bits` is 16, 32 or 64. */
bool x86_branch_parse(struct span code, unsigned bits, struct x86_branch *branch);
