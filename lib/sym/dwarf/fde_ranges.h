/*
 * The address ranges of the FDEs in .eh_frame. Compilers emit one FDE for each function, and strip
 * leaves the section in place, so these are the bounds of functions that have no symbol.
 */
#pragma once

#include <libelf.h>

#include "base/address_ranges.h"

/* Fills an empty set with link-time addresses. What cannot be read is left out. */
void fde_ranges_read(struct address_ranges *ranges, Elf *elf);
