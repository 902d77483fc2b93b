/*
 * The dense decoder. The input is a series of pieces, each behind a 16-bit length; a length of 0
 * stands for a gap. A length with its top bit set gives bare columns instead, each behind a length
 * byte, since mutation seldom keeps the sizes in a block's header consistent.
 *
 * Each block is decoded twice, with and without references, which must come to the same records.
 */
#include "base/diag.h"
#include "stream/dense/decoder.h"
#include "stream/dense/expand.h"
#include "stream/dense/reference.h"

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

static void check_references(struct span records, struct span referring)
{
	struct buffer whole = {0}, sample = {0};

	for (const uint8_t *at = referring.data, *end = at + referring.size; at < end;) {
		const struct dense_reference *reference = dense_reference_at(at, end);
		struct span record = reference ? dense_reference_expand(reference, &sample)
					       : span_of(at, record_size_at(at));

		buffer_put_span(&whole, record);
		at += reference ? sizeof(*reference) : record.size;
	}
	if (!span_equal(records, buffer_span(&whole)))
		abort();
	buffer_free(&whole);
	buffer_free(&sample);
}

/* Each array has the plain result, and then the one with references. */
static void check(const bool decoded[2], const struct span records[2], bool big_endian)
{
	if (decoded[0] != decoded[1])
		abort();
	if (!decoded[0])
		return;
	check_framing(records[0], big_endian);
	if (big_endian == HOST_IS_BIG_ENDIAN)
		check_references(records[0], records[1]);
	else if (!span_equal(records[0], records[1]))
		abort();
}

static void expand_columns(struct dense_table_sets sets[2], struct dense_tables *tables[2],
			   struct cursor *input, unsigned length, bool big_endian)
{
	struct span columns[COLUMN_COUNT], records[2];
	struct buffer bits = {0}, out[2] = {0};
	bool decoded[2];

	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		columns[i] = cursor_bytes(input, cursor_u8(input));
	buffer_put_span(&bits, columns[COLUMN_BITS]);
	buffer_fill(&bits, 0, DENSE_BITS_SLACK);
	columns[COLUMN_BITS].data = bits.data;
	for (int i = 0; i < 2; i++) {
		if (!tables[i])
			tables[i] = dense_tables_start(&sets[i]);
		decoded[i] = dense_expand(tables[i], columns, big_endian != HOST_IS_BIG_ENDIAN,
					  (length & 0x3fff) + 1, &out[i]);
		records[i] = buffer_span(&out[i]);
		if (!decoded[i])
			tables[i] = NULL;
	}
	check(decoded, records, big_endian);
	buffer_free(&bits);
	buffer_free(&out[0]);
	buffer_free(&out[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dense_table_sets sets[2] = {[1].allows_references = true},
				bare_sets[2] = {[1].allows_references = true};
	/* The first piece's flags say which byte order the stream has. */
	const bool big_endian = size > 3 && data[3] & PIECE_BIG_ENDIAN;
	struct dense_decoder *decoders[2] = {dense_decoder_create(&sets[0], big_endian),
					     dense_decoder_create(&sets[1], big_endian)};
	struct dense_tables *tables[2] = {0};
	struct cursor input = cursor_swapped(span_of(data, size), HOST_IS_BIG_ENDIAN);
	bool bare_big_endian = false;

	diag_init("fuzz", VERBOSITY_SILENT);
	while (cursor_left(&input)) {
		unsigned length = cursor_u16(&input);
		struct span records[2];
		bool decoded[2];

		if (!length) {
			dense_decoder_reset(decoders[0]);
			dense_decoder_reset(decoders[1]);
		} else if (length & BARE_COLUMNS) {
			if (!tables[0]) /* a segment has one byte order */
				bare_big_endian = length & 0x4000;
			expand_columns(bare_sets, tables, &input, length, bare_big_endian);
		} else {
			struct span body = cursor_bytes(&input, length);

			for (int i = 0; i < 2; i++)
				decoded[i] = dense_decode(decoders[i], body, &records[i]) ==
					     DENSE_RECORDS;
			check(decoded, records, big_endian);
		}
	}
	for (int i = 0; i < 2; i++) {
		dense_decoder_destroy(decoders[i]);
		dense_tables_free(&sets[i]);
		dense_tables_free(&bare_sets[i]);
	}
	return 0;
}
