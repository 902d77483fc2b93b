/* XXH3 compiled a second time, with wider vectors. Only hash.c calls it, where the CPU has them. */
#include "base/hash.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

uint64_t hash_bytes_avx2(struct span bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
