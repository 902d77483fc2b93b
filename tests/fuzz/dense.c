/*
 * The dense decoder. The input is a series of pieces, each behind a 16-bit length; a length of 0
 * stands for a gap. A length with its top bit set gives bare columns instead, each behind a length
 * byte, since mutation seldom keeps the sizes in a block's header consistent.
 */
#include "base/diag.h"
#include "stream/dense/decoder.h"
#include "stream/dense/expand.h"

#define BARE_COLUMNS 0x8000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_framing(struct span records, bool big_endian)
{
	struct cursor cursor = cursor_swapped(records, big_endian != HOST_IS_BIG_ENDIAN);

	while (cursor_left(&cursor)) {
		cursor_skip(&cursor, 6);
		cursor_skip(&cursor, cursor_u16(&cursor) - RECORD_HEADER_SIZE);
	}
	if (cursor.failed || !records.size || records.size > DENSE_BLOCK_MAX)
		abort();
}

static void expand_columns(struct dense_tables *tables, struct cursor *input, unsigned length)
{
	struct span columns[COLUMN_COUNT];
	struct buffer bits = {0}, records = {0};
	size_t size = (length & 0x3fff) + 1;
	bool big_endian = length & 0x4000;

	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		columns[i] = cursor_bytes(input, cursor_u8(input));
	buffer_put_span(&bits, columns[COLUMN_BITS]);
	buffer_fill(&bits, 0, DENSE_BITS_SLACK);
	columns[COLUMN_BITS].data = bits.data;
	if (dense_expand(tables, columns, big_endian != HOST_IS_BIG_ENDIAN, size, &records))
		check_framing(buffer_span(&records), big_endian);
	else
		dense_tables_clear(tables);
	buffer_free(&bits);
	buffer_free(&records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dense_decoder *decoder = dense_decoder_create();
	struct dense_tables tables = {0};
	struct cursor input = cursor_swapped(span_of(data, size), HOST_IS_BIG_ENDIAN);
	bool big_endian = false;

	diag_init("fuzz", VERBOSITY_SILENT);
	while (cursor_left(&input)) {
		unsigned length = cursor_u16(&input);
		struct span body, records;

		if (!length) {
			dense_decoder_reset(decoder);
		} else if (length & BARE_COLUMNS) {
			expand_columns(&tables, &input, length);
		} else {
			body = cursor_bytes(&input, length);
			if (body.size > 1 && body.data[1] & PIECE_STARTS_SEGMENT)
				big_endian = body.data[1] & PIECE_BIG_ENDIAN;
			if (dense_decode(decoder, body, &records) == DENSE_RECORDS)
				check_framing(records, big_endian);
		}
	}
	dense_tables_free(&tables);
	dense_decoder_destroy(decoder);
	return 0;
}
