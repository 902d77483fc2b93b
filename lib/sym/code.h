/*
 * The machine code of a recorded process. Its files are found and checked as they are for names.
 *
 * Only user space has code here: the kernel patches its own at run time, so vmlinux does not hold
 * what ran.
 */
#pragma once

#include "sym/resolver.h"

/*
 * The bytes from `address` to the end of its mapping or its file, or none. They last as long as the
 * resolver, and one byte of one file always has the same pointer.
 */
struct span resolver_code(struct resolver *resolver, const struct sample_context *context,
			  uint64_t address);
