/*
 * How far a function without a size reaches, as its machine code shows.
 *
 * The function goes on until an instruction from which control does not pass to the next one,
 * unless a conditional branch has led beyond that. A call counts as such, since it may never
 * return. Only the instructions that are usual in hand-written routines are known; any other ends
 * the function.
 */
#pragma once

#include "base/cursor.h"

/* `code` runs from the function's start to the next symbol. 0 on other than x86-64 and arm64. */
size_t code_extent(unsigned elf_machine, struct span code);
