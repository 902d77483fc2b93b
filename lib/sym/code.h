/*
 * The machine code of a recorded process. Its files are found and checked as they are for names.
 *
 * The kernel patches its own code at run time, so vmlinux does not hold quite what ran. That is
 * good enough to show, but not to follow a hardware trace by.
 */
#pragma once

#include "sym/resolver.h"

/*
 * For user space only. The bytes from `address` to the end of its mapping or its file, or none.
 * They last as long as the resolver, and one byte of one file always has the same pointer.
 */
struct span resolver_code(struct resolver *resolver, const struct sample_context *context,
			  uint64_t address);

struct found_code {
	struct span bytes; /* empty if they are missing; valid until the next call */
	/* As objdump shows it. Without the file, the offset in it; without any, the one given. */
	uint64_t address;
	struct object *object; /* that has the bytes and their names, or NULL */
	unsigned machine;      /* ELF's EM_ number, if there is an object; else 0 */
};

/* Up to `size` bytes at an address, from a program, a library, vmlinux or a jitdump. */
struct found_code resolver_find_code(struct resolver *resolver,
				     const struct sample_context *context,
				     const struct mapping *mapping, uint64_t address, size_t size);
