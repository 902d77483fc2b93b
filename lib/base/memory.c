#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define HUGE_PAGE_SIZE (2 * MIB)
#define HUGE_BLOCK_SIZE (30 * MIB) /* glibc serves at most 32 MiB at once from the heap */
#define HUGE_HEAP_BLOCKS 3

/* Not through base/diag.h, which allocates. */
void memory_exhausted(void)
{
	(void)fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(EXIT_FAILURE);
}

static void *checked(void *block)
{
	if (!block)
		memory_exhausted();
	return block;
}

static bool prefers_huge_pages;

static void advise_huge_pages(uint8_t *block, size_t size)
{
	size_t skipped = -(uintptr_t)block % HUGE_PAGE_SIZE;

	(void)madvise(block + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
		      MADV_HUGEPAGE);
}

void *memory_alloc(size_t size)
{
	void *block = checked(malloc(size ? size : 1));

	if (unlikely(size >= 2 * HUGE_PAGE_SIZE) && prefers_huge_pages)
		advise_huge_pages(block, size);
	return block;
}

void *memory_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

/* The byte before the table is its distance from the start of its block. */
void *memory_zeroed_lines(size_t size)
{
	uint8_t *block = memory_zeroed(size + CACHE_LINE, 1);
	uint8_t *lines = block + (CACHE_LINE - (uintptr_t)block % CACHE_LINE);

	lines[-1] = (uint8_t)(lines - block);
	return lines;
}

void memory_free_lines(void *lines)
{
	if (lines)
		free((uint8_t *)lines - ((uint8_t *)lines)[-1]);
}

void *memory_resize(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *memory_copy(struct span bytes)
{
	char *copy = memory_alloc(bytes.size + 1);

	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	return copy;
}

char *string_copy(const char *text)
{
	return memory_copy(span_of_string(text));
}

char *string_vformat(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		memory_exhausted();
	return text;
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = string_vformat(format, arguments);
	va_end(arguments);
	return text;
}

bool memory_is_limited(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/*
 * With free page reporting, a guest gives free blocks of some order back to the hypervisor. Order 9
 * is a huge page of 512 small ones, which can then take the host milliseconds to supply again.
 */
static bool host_takes_free_huge_pages(void)
{
	int fd = open("/sys/module/page_reporting/parameters/page_reporting_order",
		      O_RDONLY | O_CLOEXEC);
	char order[3] = "";

	if (fd < 0)
		return false;

	bool is_huge = read(fd, order, sizeof(order) - 1) > 0 && !strcmp(order, "9\n");

	(void)close(fd);
	return is_huge;
}

void memory_prefer_huge_pages(void)
{
	if (memory_is_limited())
		return;
	prefers_huge_pages = !host_takes_free_huge_pages();
#ifdef M_MMAP_THRESHOLD
	void *blocks[HUGE_HEAP_BLOCKS];

	/* Grow the heap with blocks that are never touched; malloc keeps the room after free(). */
	if (!mallopt(M_MMAP_THRESHOLD, HUGE_BLOCK_SIZE + MIB) ||
	    !mallopt(M_TRIM_THRESHOLD, (HUGE_HEAP_BLOCKS + 1) * HUGE_BLOCK_SIZE) ||
	    !prefers_huge_pages)
		return;
	for (size_t i = 0; i < HUGE_HEAP_BLOCKS; i++) {
		if ((blocks[i] = malloc(HUGE_BLOCK_SIZE)))
			advise_huge_pages(blocks[i], HUGE_BLOCK_SIZE);
	}
	for (size_t i = 0; i < HUGE_HEAP_BLOCKS; i++)
		free(blocks[i]);
	(void)mallopt(M_MMAP_THRESHOLD, HUGE_BLOCK_SIZE / 4);
#endif
}
