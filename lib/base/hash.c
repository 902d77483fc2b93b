#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LONGEST_SCALAR_INPUT 240 /* XXH3 uses vectors only beyond this */

uint64_t hash_bytes(struct span bytes)
{
#ifdef __x86_64__
	if (bytes.size > LONGEST_SCALAR_INPUT && __builtin_cpu_supports("avx2"))
		return hash_bytes_avx2(bytes);
#endif
	return XXH3_64bits(bytes.data, bytes.size);
}

uint64_t hash_seeded(struct span bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}
