#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"

void memory_exhausted(void)
{
	diag_fail("out of memory");
	_exit(STATUS_FAILED);
}

static void *checked(void *block)
{
	if (!block)
		memory_exhausted();
	return block;
}

void *memory_alloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *memory_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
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

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		memory_exhausted();
	va_end(arguments);
	return text;
}
