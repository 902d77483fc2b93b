/* C++, Rust and OCaml names as perf script prints them: without parameters or hashes. */
#pragma once

#include "base/buffer.h"

#define PLT_SUFFIX "@plt"

static inline bool is_plt_stub(const char *name)
{
	const char *suffix = strrchr(name, '@');

	return suffix && strcmp(suffix, PLT_SUFFIX) == 0;
}

/* The demangled name, in `scratch`; or `name` itself if it is not mangled. */
const char *demangle(const char *name, struct buffer *scratch);

/* "fclose" for fclose@@GLIBC_2.2.5. A PLT stub is another function, so its suffix stays. */
static inline struct span without_version(struct span symbol)
{
	const uint8_t *at = memchr(symbol.data, '@', symbol.size);
	size_t length = at ? (size_t)(at - symbol.data) : symbol.size;

	return span_equal(span_of(at, symbol.size - length), span_of_string(PLT_SUFFIX))
		       ? symbol
		       : span_of(symbol.data, length);
}
