/* The base layer, against the C library and naive models. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#define KEYS 300

static void check_number(uint64_t value, unsigned width)
{
	struct buffer ours = {0};
	char expected[256];

	text_decimal(&ours, value, width);
	text_signed(&ours, (int64_t)value, width);
	text_decimal_zeros(&ours, value, width);
	text_hex(&ours, value, width);
	(void)snprintf(expected, sizeof(expected), "%*llu%*lld%0*llu%*llx", width,
		       (unsigned long long)value, width, (long long)value, width,
		       (unsigned long long)value, width, (unsigned long long)value);
	assert_string_equal(buffer_string(&ours), expected);
	buffer_free(&ours);
}

static void numbers_print_as_printf_prints_them(void **state)
{
	(void)state;
	for (unsigned width = 0; width < 40; width += 3) {
		for (uint64_t i = 0, ten = 1; i < 64; i++, ten *= 10) {
			check_number(1ULL << i, width);
			check_number((1ULL << i) - 1, width);
			check_number(ten, width);
			check_number(ten - 1, width);
			check_number(-ten, width);
		}
	}
}

static void hostile_text_is_escaped_and_good_text_is_kept(void **state)
{
	const struct span text = span_of_string("a\n\033\"\xff\xc3\xa9\xc2\x9b</\xe2\x82");
	struct buffer out = {0};

	(void)state;
	text_escaped(&out, text);
	assert_string_equal(buffer_string(&out), "a\\n\\x1b\"\\xff\xc3\xa9\\xc2\\x9b</\\xe2\\x82");
	out.size = 0;
	text_json(&out, text);
	assert_string_equal(buffer_string(&out),
			    "\"a\\n\\u001b\\\"\\\\xff\xc3\xa9\\u009b\\u003c/\\\\xe2\\\\x82\"");
	buffer_free(&out);
}

static void a_map_agrees_with_an_array_through_puts_and_removals(void **state)
{
	uint64_t expected[KEYS] = {0};
	unsigned short seed[3] = {7, 8, 9};
	struct map map = {0};

	(void)state;
	for (int step = 0; step < 3000; step++) {
		uint64_t key = (uint64_t)nrand48(seed) % KEYS;
		size_t count = 0;

		expected[key] = (uint64_t)nrand48(seed) % 3;
		map_put_number(&map, key * key << 20, expected[key]);
		for (key = 0; key < KEYS; key++) {
			assert_int_equal(map_get_number(&map, key * key << 20), expected[key]);
			count += expected[key] != 0;
		}
		assert_int_equal(map.count, count);
	}
	map_free(&map);
}

static void a_cursor_stays_failed_and_inside_its_bytes(void **state)
{
	struct cursor cursor = cursor_over(span_of("\1\2\3\4\5", 5));

	(void)state;
	assert_int_equal(cursor_u8(&cursor), 1);
	assert_int_equal(cursor_array(&cursor, 1ULL << 63, 2).size, 0);
	assert_true(cursor.failed);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_string_equal(cursor_string(&cursor), "");
}

static void lists_sizes_and_times_parse_exactly_or_not_at_all(void **state)
{
	static const char *const bad_lists[] = {"",   "1,", ",1",   "7-4",
						"1-", "-1", "1 -2", "2147483648"};
	const char *time = "18446744072.123456789,";
	number_ranges ranges = {0};
	uint64_t value;

	(void)state;
	assert_true(parse_ranges("1,4-7", &ranges));
	assert_int_equal(ranges.count, 2);
	assert_memory_equal(ranges.items, ((struct number_range[]){{1, 1}, {4, 7}}),
			    2 * sizeof(*ranges.items));
	for (size_t i = 0; i < ARRAY_SIZE(bad_lists); i++)
		assert_false(parse_ranges(bad_lists[i], &ranges));
	vector_free(&ranges);
	assert_true(parse_size("1.5MB", &value) && value == 3 * MIB / 2);
	assert_false(parse_size("1e3", &value));
	assert_true(parse_duration("2min", &value) && value == 120 * NS_PER_SECOND);
	assert_true(parse_number("0x10", &value) && value == 16);
	assert_false(parse_number("18446744073709551616", &value));
	assert_true(scan_seconds(&time, &value) && value == 18446744072123456789ULL);
	assert_string_equal(time, ",");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_print_as_printf_prints_them),
		cmocka_unit_test(hostile_text_is_escaped_and_good_text_is_kept),
		cmocka_unit_test(a_map_agrees_with_an_array_through_puts_and_removals),
		cmocka_unit_test(a_cursor_stays_failed_and_inside_its_bytes),
		cmocka_unit_test(lists_sizes_and_times_parse_exactly_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
