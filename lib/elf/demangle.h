/* C++, Rust and OCaml names as perf script prints them: without parameters or hashes. */
#pragma once

#include "base/buffer.h"

#define PLT_SUFFIX "@plt"

/* The demangled name, in `scratch`; or `name` itself if it is not mangled. */
const char *demangle(const char *name, struct buffer *scratch);
