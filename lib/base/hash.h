/*
 * XXH3, for hash tables and for checksums. Its values are part of the stored formats, so they are
 * the same on every host, whichever instructions compute them.
 */
#pragma once

#include "base/common.h"

uint64_t hash_bytes(struct span bytes);
uint64_t hash_seeded(struct span bytes, uint64_t seed);

/* Only for hash.c. */
uint64_t hash_bytes_avx2(struct span bytes);
