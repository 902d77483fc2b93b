#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define SMALLEST_BLOCK KIB
#define LARGEST_BLOCK (256 * KIB)

struct arena_block {
	struct arena_block *older;
	uint64_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = round_up_8(size ? size : 1);
	if (size > arena->room) {
		size_t usual = min_u64(max_u64(arena->size, SMALLEST_BLOCK), LARGEST_BLOCK);
		size_t room = max_u64(size, usual);
		struct arena_block *block = memory_alloc(sizeof(*block) + room);

		block->older = arena->blocks;
		arena->blocks = block;
		arena->next = (uint8_t *)block->bytes;
		arena->room = room;
		arena->size += room;
	}
	arena->next += size;
	arena->room -= size;
	return arena->next - size;
}

void *arena_zeroed(struct arena *arena, size_t size)
{
	return memset(arena_alloc(arena, size), 0, size);
}

void *arena_cache_lines(struct arena *arena, size_t size)
{
	uint8_t *room = arena_alloc(arena, size + CACHE_LINE);

	return memset(room + -(uintptr_t)room % CACHE_LINE, 0, size);
}

void *arena_copy(struct arena *arena, struct span bytes)
{
	char *copy = arena_alloc(arena, bytes.size + 1);

	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	return copy;
}

char *arena_text(struct arena *arena, const char *text, size_t size)
{
	return arena_copy(arena, span_of(text, size));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = string_vformat(format, arguments);
	va_end(arguments);

	char *kept = arena_text(arena, text, strlen(text));

	free(text);
	return kept;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct arena){0};
}
