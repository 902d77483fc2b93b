/* The two address indexes behind names, against a search through everything. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/address_ranges.h"
#include "base/text.h"
#include "sym/jit/code.h"

#define SPACE 100000

static uint64_t random_below(uint64_t *state, uint64_t bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 33) % bound;
}

static struct address_range random_range(uint64_t *state, uint64_t base)
{
	uint64_t start = base + random_below(state, SPACE / 16) * 16;

	return (struct address_range){
		.start = start, .end = start + random_below(state, 1u << random_below(state, 14))};
}

static void address_ranges_find_the_last_to_start(void **unused)
{
	(void)unused;
	for (uint64_t seed = 0; seed < 40; seed++) {
		uint64_t state = seed, base = seed % 2 ? 0xffffffff80000000 - SPACE / 2 : 0;
		struct address_range given[400];
		struct address_ranges ranges = {0};
		uint32_t count = (uint32_t)seed * 10;

		for (uint32_t i = 0; i < count; i++) {
			given[i] = random_range(&state, base);
			address_ranges_add(&ranges, given[i].start, given[i].end, &given[i], 0);
		}
		address_ranges_sort(&ranges);
		address_ranges_link(&ranges);
		for (uint64_t address = base; address < base + SPACE; address += 61) {
			const struct address_range *found = address_ranges_find(&ranges, address),
						   *best = NULL;

			for (uint32_t i = 0; i < count; i++) {
				if (given[i].start <= address && address < given[i].end &&
				    (!best || given[i].start >= best->start))
					best = &given[i];
			}
			assert_ptr_equal(found ? found->value : NULL, best);
		}
		address_ranges_free(&ranges);
	}
}

static void generated_code_takes_the_last_announcement(void **unused)
{
	uint64_t state = 1;
	struct address_range given[300];
	struct jit_code code = {0};
	struct buffer text = {0};

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		given[i] = random_range(&state, 0);
		text_format(&text, "%llx %llx %zu\n", (unsigned long long)given[i].start,
			    (unsigned long long)(given[i].end - given[i].start), i + 1);
	}
	assert_int_equal(jit_parse_map(&code, buffer_span(&text)), text.size);
	for (uint64_t address = 0; address < SPACE; address += 7) {
		const struct jit_function *found = jit_code_find(&code, address, 0, 0).function;
		size_t last = 0;

		for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
			if (given[i].start <= address && address < given[i].end)
				last = i + 1;
		}
		assert_int_equal(found ? strtoul(found->name, NULL, 10) : 0, last);
	}
	jit_code_free(&code);
	buffer_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(address_ranges_find_the_last_to_start),
		cmocka_unit_test(generated_code_takes_the_last_announcement),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
