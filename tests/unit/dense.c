/* The dense decoder on blocks written out by hand from perfpipe-stream(5). */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "stream/dense/decoder.h"
#include "stream/dense/format.h"

#define BYTES(...) span_of((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define WHOLE (PIECE_STARTS_SEGMENT | PIECE_ENDS_BLOCK)
#define NEW SYMBOL_NEGATIVE

static struct dense_table_sets sets;
static struct dense_decoder *decoder;
static struct buffer block;
static struct span records;

static void store_block(size_t size, const struct span columns[COLUMN_COUNT])
{
	block.size = 0;
	buffer_put_byte(&block, METHOD_STORED);
	buffer_put_varint(&block, size);
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		buffer_put_varint(&block, columns[i].size);
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		buffer_put_span(&block, columns[i]);
}

static enum dense_result feed_part(unsigned version, unsigned flags, unsigned sequence, size_t from,
				   size_t to)
{
	struct buffer piece = {0};

	buffer_put_span(&piece, BYTES(version, flags, sequence, 0));
	buffer_put(&piece, block.data + from, to - from);

	enum dense_result result = dense_decode(decoder, buffer_span(&piece), &records);

	buffer_free(&piece);
	return result;
}

static enum dense_result feed(unsigned flags, unsigned sequence)
{
	return feed_part(DENSE_VERSION, flags, sequence, 0, block.size);
}

/* Its block holds one record, whose size reads the same in either byte order. */
static int start(void **state)
{
	static const uint8_t record[0x101] = {[6] = 1, [7] = 1};

	(void)state;
	decoder = dense_decoder_create(&sets, false);
	store_block(sizeof(record),
		    (struct span[COLUMN_COUNT]){[COLUMN_CONTROL] = BYTES(CONTROL_VERBATIM),
						[COLUMN_VERBATIM] = {record, sizeof(record)}});
	return 0;
}

static int stop(void **state)
{
	(void)state;
	dense_decoder_destroy(decoder);
	dense_tables_free(&sets);
	sets = (struct dense_table_sets){0};
	buffer_free(&block);
	return 0;
}

static void a_big_endian_segment_decodes_only_in_a_big_endian_stream(void **state)
{
	const uint8_t expected[][8] = {
		{0, 0, 0, 9, 0, 2, 0, 56},        {0, 0, 0, 0, 0, 0, 0x71, 0x23}, /* header, ip */
		{0, 0, 0, 0, 0, 0, 0, 105},       {0, 0, 0, 0, 0, 0, 0, 2},       /* time, count */
		{0, 0, 0, 0, 0, 0, 0x71, 0x23},   {0, 0, 0, 0, 0, 0, 0, 0},       /* frames */
		{0, 0, 0, 4, 'd', 'a', 't', 'a'},
	};
	const struct span columns[COLUMN_COUNT] = {
		[COLUMN_BITS] = BYTES(0x23, 0x01),
		[COLUMN_CONTROL] = BYTES(15),
		[COLUMN_SHAPE] = BYTES(NEW),
		[COLUMN_TIME] = BYTES(5),
		[COLUMN_IP] = BYTES(NEW),
		[COLUMN_PAGE] = BYTES(NEW),
		[COLUMN_CHAIN] = BYTES(NEW),
		[COLUMN_FRAME] = BYTES(0, NEW + 1),
		[COLUMN_PAYLOAD] = BYTES(NEW),
		[COLUMN_LENGTH] = BYTES(2, 4),
		[COLUMN_NEW_PAGES] = BYTES(7),
		[COLUMN_NEW_SHAPES] = BYTES(24, PART_CHAIN | PART_PAYLOAD, 16, 0, 0, 8, 0, 0, 0, 9,
					    0, 2, [30] = 100, 0),
		[COLUMN_BYTES] = BYTES('d', 'a', 't', 'a'),
	};

	(void)state;
	store_block(sizeof(expected), columns);
	assert_int_equal(feed(WHOLE | PIECE_BIG_ENDIAN, 0), DENSE_DAMAGED);
	dense_decoder_destroy(decoder);
	decoder = dense_decoder_create(&sets, true);
	assert_int_equal(feed(WHOLE, 0), DENSE_DAMAGED);
	assert_int_equal(feed(WHOLE | PIECE_BIG_ENDIAN, 0), DENSE_RECORDS);
	assert_int_equal(records.size, sizeof(expected));
	assert_memory_equal(records.data, expected, sizeof(expected));
}

static void a_block_may_come_in_pieces(void **state)
{
	(void)state;
	assert_int_equal(feed_part(DENSE_VERSION, PIECE_STARTS_SEGMENT, 0, 0, 5), DENSE_MORE);
	assert_true(dense_decoder_is_mid_block(decoder));
	assert_int_equal(feed_part(DENSE_VERSION, PIECE_ENDS_BLOCK, 1, 5, block.size),
			 DENSE_RECORDS);
	assert_false(dense_decoder_is_mid_block(decoder));
	assert_int_equal(records.size, 0x101);
}

static void a_missing_piece_costs_the_rest_of_its_segment(void **state)
{
	(void)state;
	assert_int_equal(feed(WHOLE, 0), DENSE_RECORDS);
	assert_int_equal(feed(PIECE_ENDS_BLOCK, 2), DENSE_DAMAGED);
	assert_int_equal(feed(PIECE_ENDS_BLOCK, 3), DENSE_MORE);
	assert_int_equal(feed(WHOLE, 0), DENSE_RECORDS);
}

static void a_stream_must_open_with_a_segment(void **state)
{
	(void)state;
	assert_int_equal(feed(PIECE_ENDS_BLOCK, 0), DENSE_DAMAGED);
}

static void a_later_version_is_told_from_damage(void **state)
{
	(void)state;
	assert_int_equal(feed_part(DENSE_VERSION + 1, WHOLE, 0, 0, block.size), DENSE_TOO_NEW);
	assert_int_equal(feed_part(0, WHOLE, 0, 0, block.size), DENSE_DAMAGED);
}

static void a_block_that_is_short_or_long_is_damaged(void **state)
{
	(void)state;
	for (size_t size = 0; size < block.size; size++)
		assert_int_equal(feed_part(DENSE_VERSION, WHOLE, 0, 0, size), DENSE_DAMAGED);
	buffer_put_byte(&block, 0);
	assert_int_equal(feed(WHOLE, 0), DENSE_DAMAGED);
}

/* Blocks of 1 MiB made of bare headers: the cheapest way for an input to ask for memory. */
static void a_segment_ends_at_its_limit(void **state)
{
	static uint8_t controls[DENSE_BLOCK_MAX / RECORD_HEADER_SIZE] = {CONTROL_OTHER_SHAPE};
	const struct span columns[COLUMN_COUNT] = {
		[COLUMN_CONTROL] = {controls, sizeof(controls)},
		[COLUMN_SHAPE] = BYTES(NEW),
		[COLUMN_NEW_SHAPES] = BYTES(8, [6] = RECORD_FINISHED_ROUND, [15] = 0),
	};
	unsigned sequence = 0;

	(void)state;
	store_block(DENSE_BLOCK_MAX, columns);
	while (sequence < 100 &&
	       feed(sequence ? PIECE_ENDS_BLOCK : WHOLE, sequence) == DENSE_RECORDS)
		sequence++;
	assert_int_equal(sequence, DENSE_SEGMENT_MAX / DENSE_BLOCK_MAX);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_big_endian_segment_decodes_only_in_a_big_endian_stream),
		TEST(a_block_may_come_in_pieces),
		TEST(a_missing_piece_costs_the_rest_of_its_segment),
		TEST(a_stream_must_open_with_a_segment),
		TEST(a_later_version_is_told_from_damage),
		TEST(a_block_that_is_short_or_long_is_damaged),
		TEST(a_segment_ends_at_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
