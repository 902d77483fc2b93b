/*
 * Bump allocation for many small things that die together. A zeroed arena is empty. What it hands
 * out is aligned to 8 bytes and never moves.
 */
#pragma once

#include "base/memory.h"

struct arena {
	struct arena_block *blocks;
	uint8_t *next;
	size_t room;
	size_t size; /* bytes taken from malloc so far */
};

NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_zeroed(struct arena *arena, size_t size);
/* Zeroed, and aligned to a line of the CPU's cache. */
NEVER_NULL void *arena_cache_lines(struct arena *arena, size_t size);
/* The copy has a NUL after it, so it serves as a string too. */
NEVER_NULL void *arena_copy(struct arena *arena, struct span bytes);
NEVER_NULL char *arena_text(struct arena *arena, const char *text, size_t size);
NEVER_NULL char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
