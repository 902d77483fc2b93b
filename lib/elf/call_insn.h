/*
 * Tells whether code may end in a call, so that the next address can be a return address.
 * Instructions cannot be decoded backwards reliably, so only "no" is certain.
 */
#pragma once

#include "base/common.h"

#define LONGEST_CALL 7

bool call_insn_is_supported(unsigned elf_machine);
bool call_insn_ends(unsigned elf_machine, const uint8_t code[LONGEST_CALL]);
