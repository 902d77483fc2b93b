/*
 * Machine instructions as text: x86 through Zydis, in AT&T syntax, and arm64 through Capstone.
 * Either works on any host. Machines are ELF's EM_ numbers.
 *
 * The code is untrusted. Bytes that are no known instruction become a directive such as ".byte",
 * so every call makes progress. One thread at a time may call these.
 */
#pragma once

#include "disasm/instruction.h"

/* Loads the library for the machine. Returns NULL, or why its code cannot be disassembled. */
const char *disasm_load(unsigned machine);
/* Decodes the start of `code`, which must not be empty, once disasm_load() has succeeded. */
void disasm_decode(unsigned machine, struct span code, uint64_t address,
		   struct instruction *instruction);
