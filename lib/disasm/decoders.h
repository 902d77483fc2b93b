/*
 * The decoder of each architecture, private to disasm/. Each loads its library once, and returns
 * NULL or why it cannot. Decoding fills a zeroed instruction, and is false for unknown bytes.
 */
#pragma once

#include "disasm/instruction.h"

const char *x86_load(void);
bool x86_decode(bool is_64_bit, struct span code, uint64_t address,
		struct instruction *instruction);

const char *arm64_load(void);
bool arm64_decode(struct span code, uint64_t address, struct instruction *instruction);
