/*
 * Demangled names for people to read: template arguments and parameter lists become "...", and the
 * function's own name and scopes stay. Names of other languages pass unchanged.
 *
 *	std::vector<int, std::allocator<int> >::push_back	std::vector<...>::push_back
 *	<alloc::vec::Vec<u8> as Drop>::drop			<alloc::vec::Vec<...> as Drop>::drop
 */
#pragma once

#include "base/buffer.h"

#define FOLDED_ARGUMENTS "<...>"

/* The result is in `scratch`, which must not hold `name`. */
const char *short_name(const char *name, struct buffer *scratch);
