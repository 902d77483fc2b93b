/*
 * Allocation that cannot fail: when memory runs out the command says so and exits with 1, which
 * leaves its output stream unsealed. Sizes taken from input must be bounded before they get here.
 * Release everything with free(), unless it says otherwise.
 */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/common.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void memory_exhausted(void);
NEVER_NULL void *memory_alloc(size_t size);
NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *old, size_t count, size_t size);
/* The copy has a NUL after it, so it serves as a string too. */
NEVER_NULL void *memory_copy(struct span bytes);
NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *string_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Aligned to a line of the CPU's cache. */
NEVER_NULL void *memory_zeroed_lines(size_t size);
void memory_free_lines(void *lines);

/* Whether `ulimit -v` applies. Room that is only reserved then counts, and is missed elsewhere. */
bool memory_is_limited(void);

/*
 * For a command that will follow pointers all over some tens of megabytes: puts the start of the
 * heap on huge pages, where the system offers them cheaply, which saves page faults and TLB misses.
 */
void memory_prefer_huge_pages(void);

#define memory_new(type) ((type *)memory_zeroed(1, sizeof(type)))
