/*
 * C++, Rust and OCaml names in the form that perf script prints: no parameters and no hashes.
 */
#pragma once

#include "base/buffer.h"

#define PLT_SUFFIX "@plt"

/* The readable form, in `scratch`, or else `name` itself. */
const char *demangle(const char *name, struct buffer *scratch);
