/* Joins pieces into blocks and inflates their columns; expand.c makes records of those. */
#include "stream/dense/decoder.h"

#include <zstd.h>

#include "stream/dense/expand.h"

enum position {
	BEFORE_FIRST_SEGMENT,
	IN_SEGMENT,
	AFTER_GAP
};

struct dense_decoder {
	enum position position;
	uint16_t sequence; /* of the piece that is due */
	bool mid_block, big_endian;
	size_t segment_size, block_size;
	ZSTD_DCtx *zstd;
	struct dense_table_sets *sets;
	struct dense_tables *tables;
	struct buffer block, inflated, records;
};

struct dense_decoder *dense_decoder_create(struct dense_table_sets *sets, bool big_endian)
{
	struct dense_decoder *decoder = memory_new(struct dense_decoder);

	decoder->sets = sets;
	decoder->big_endian = big_endian;
	decoder->zstd = ZSTD_createDCtx();
	if (!decoder->zstd)
		memory_exhausted();
	ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, DENSE_WINDOW_LOG_MAX);
	return decoder;
}

void dense_decoder_destroy(struct dense_decoder *decoder)
{
	if (!decoder)
		return;
	ZSTD_freeDCtx(decoder->zstd);
	buffer_free(&decoder->block);
	buffer_free(&decoder->inflated);
	buffer_free(&decoder->records);
	free(decoder);
}

void dense_decoder_reset(struct dense_decoder *decoder)
{
	decoder->position = AFTER_GAP;
	decoder->mid_block = false;
}

bool dense_decoder_is_mid_block(const struct dense_decoder *decoder)
{
	return decoder->mid_block;
}

size_t dense_decoder_block_size(const struct dense_decoder *decoder)
{
	return decoder->block_size;
}

static void start_segment(struct dense_decoder *decoder)
{
	decoder->position = IN_SEGMENT;
	decoder->sequence = 0;
	decoder->segment_size = 0;
	ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
	decoder->tables = dense_tables_start(decoder->sets);
}

/* One spare byte reveals data that inflates to more than it should. */
static struct span inflate_columns(struct dense_decoder *decoder, struct span packed, size_t size)
{
	ZSTD_inBuffer in = {packed.data, packed.size, 0};
	ZSTD_outBuffer out = {buffer_reserve(&decoder->inflated, size + 1), size + 1, 0};

	while (in.pos < in.size && out.pos < out.size) {
		if (ZSTD_isError(ZSTD_decompressStream(decoder->zstd, &out, &in)))
			return span_of(NULL, 0);
	}
	return span_of(out.dst, out.pos);
}

static bool decode_block(struct dense_decoder *decoder)
{
	buffer_fill(&decoder->block, 0, DENSE_BITS_SLACK);

	struct cursor block =
		cursor_over(span_of(decoder->block.data, decoder->block.size - DENSE_BITS_SLACK));
	unsigned method = cursor_u8(&block);
	uint64_t size = cursor_varint(&block), total = 0;
	struct span columns[COLUMN_COUNT];

	for (unsigned i = 0; i < COLUMN_COUNT; i++) {
		columns[i].size = min_u64(cursor_varint(&block), DENSE_COLUMNS_MAX + 1);
		total += columns[i].size;
	}
	columns[COLUMN_BITS] = cursor_bytes(&block, columns[COLUMN_BITS].size);
	if (block.failed || method > METHOD_ZSTD || !size || size > DENSE_BLOCK_MAX ||
	    total > DENSE_COLUMNS_MAX || size > DENSE_SEGMENT_MAX - decoder->segment_size)
		return false;
	if (method == METHOD_ZSTD)
		block = cursor_over(inflate_columns(decoder, cursor_rest(&block),
						    total - columns[COLUMN_BITS].size));
	for (unsigned i = COLUMN_CONTROL; i < COLUMN_COUNT; i++)
		columns[i] = cursor_bytes(&block, columns[i].size);
	if (block.failed || cursor_left(&block))
		return false;
	decoder->segment_size += size;
	decoder->block_size = size;
	decoder->records.size = 0;
	return dense_expand(decoder->tables, columns, decoder->big_endian != HOST_IS_BIG_ENDIAN,
			    size, &decoder->records);
}

static enum dense_result give_up_segment(struct dense_decoder *decoder, enum dense_result result)
{
	dense_decoder_reset(decoder);
	return result;
}

enum dense_result dense_decode(struct dense_decoder *decoder, struct span body,
			       struct span *records)
{
	struct cursor piece = cursor_swapped(body, HOST_IS_BIG_ENDIAN);
	unsigned version = cursor_u8(&piece), flags = cursor_u8(&piece);
	uint16_t sequence = cursor_u16(&piece);

	if (version > DENSE_VERSION)
		return give_up_segment(decoder, DENSE_TOO_NEW);
	if (piece.failed || !version || flags > PIECE_FLAGS)
		return give_up_segment(decoder, DENSE_DAMAGED);
	if (flags & PIECE_STARTS_SEGMENT) {
		if (decoder->mid_block || !!(flags & PIECE_BIG_ENDIAN) != decoder->big_endian)
			return give_up_segment(decoder, DENSE_DAMAGED);
		start_segment(decoder);
	}
	if (decoder->position == AFTER_GAP)
		return DENSE_MORE;
	if (!decoder->mid_block)
		decoder->block.size = 0;
	if (decoder->position != IN_SEGMENT || sequence != decoder->sequence++ ||
	    decoder->block.size + cursor_left(&piece) > DENSE_COLUMNS_MAX)
		return give_up_segment(decoder, DENSE_DAMAGED);
	buffer_put_span(&decoder->block, cursor_rest(&piece));
	decoder->mid_block = !(flags & PIECE_ENDS_BLOCK);
	if (decoder->mid_block)
		return DENSE_MORE;
	if (!decode_block(decoder))
		return give_up_segment(decoder, DENSE_DAMAGED);
	*records = buffer_span(&decoder->records);
	return DENSE_RECORDS;
}
