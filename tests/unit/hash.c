/* Stored checksums must not depend on which instructions computed them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_SCALAR
#include <xxhash.h>

static void every_length_and_alignment_matches_scalar_xxh3(void **state)
{
	uint8_t bytes[5000];

	(void)state;
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(i * i >> 3);
	for (size_t size = 0; size + 64 < sizeof(bytes); size++)
		assert_int_equal(hash_bytes(span_of(bytes + size % 64, size)),
				 XXH3_64bits(bytes + size % 64, size));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_and_alignment_matches_scalar_xxh3),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
