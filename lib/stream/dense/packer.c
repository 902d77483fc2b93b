/*
 * Packs records into the dense encoding, one segment to a batch. The calling thread splits records
 * into columns and queues each finished block; a worker compresses it and cuts it into pieces.
 */
#include "stream/dense/encoder.h"
#include "stream/encode.h"
#include "stream/write/zstd_batch.h"

#define BLOCK_SIZE (512 * KIB)
#define SEGMENT_SIZE (4 * MIB)
/* A shorter column is not worth a zstd block, and so a Huffman table, of its own. */
#define OWN_BLOCK_SIZE 128
#define PIECE_SIZE (RECORD_MAX_SIZE - RECORD_HEADER_SIZE - DENSE_PIECE_HEADER_SIZE)

/* Limits are checked between blocks. Each table entry stands for 8 bytes of records at least. */
#define BLOCK_SIZE_MAX (BLOCK_SIZE + UINT16_MAX)
#define TABLE_SIZE (DENSE_TABLE_MAX - BLOCK_SIZE_MAX / 8)
_Static_assert(BLOCK_SIZE_MAX <= DENSE_BLOCK_MAX, "a block may pass the format's limit");
_Static_assert(SEGMENT_SIZE + BLOCK_SIZE_MAX <= DENSE_SEGMENT_MAX, "so may a segment");

struct dense_packer {
	struct packer packer;
	struct zstd_queue *queue;
	struct columns columns;
	size_t block_size, segment_size;
};

#define self_of(base) container_of(base, struct dense_packer, packer)

/* In a batch's input, the columns follow this. */
struct queued_block {
	size_t size;
	size_t column_sizes[COLUMN_COUNT];
};

static bool compress_columns(struct zstd_batch *batch, const struct span columns[COLUMN_COUNT])
{
	if (!batch->frame_is_open && !zstd_batch_start_frame(batch))
		return false;
	batch->frame_is_open = true;
	for (unsigned i = COLUMN_CONTROL; i < COLUMN_COUNT; i++) {
		bool ends_block = i + 1 == COLUMN_COUNT || columns[i].size >= OWN_BLOCK_SIZE;

		if (!zstd_batch_compress(batch, columns[i],
					 ends_block ? ZSTD_e_flush : ZSTD_e_continue,
					 &batch->scratch))
			return false;
	}
	return true;
}

/* Encodes into `scratch`. Once zstd has failed, the rest of the segment is left uncompressed. */
static void encode_block(struct zstd_batch *batch, size_t size,
			 const struct span columns[COLUMN_COUNT])
{
	struct buffer *block = &batch->scratch;

	block->size = 0;
	buffer_put_byte(block, METHOD_ZSTD);
	buffer_put_varint(block, size);
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		buffer_put_varint(block, columns[i].size);
	buffer_put_span(block, columns[COLUMN_BITS]);

	size_t start = block->size;

	if (!batch->zstd_has_failed && compress_columns(batch, columns))
		return;
	batch->zstd_has_failed = true;
	block->data[0] = METHOD_STORED;
	block->size = start;
	for (unsigned i = COLUMN_CONTROL; i < COLUMN_COUNT; i++)
		buffer_put_span(block, columns[i]);
}

static void put_pieces(struct zstd_batch *batch, struct span block)
{
	struct buffer *out = &batch->output;

	for (size_t at = 0; at < block.size; at += PIECE_SIZE, batch->piece_count++) {
		size_t size = min_u64(block.size - at, PIECE_SIZE);
		size_t start = encode_begin(out, RECORD_DENSE, 0);

		buffer_put_byte(out, DENSE_VERSION);
		buffer_put_byte(out, (batch->piece_count ? 0 : PIECE_STARTS_SEGMENT) |
					     (at + size < block.size ? 0 : PIECE_ENDS_BLOCK) |
					     (HOST_IS_BIG_ENDIAN ? PIECE_BIG_ENDIAN : 0));
		buffer_put_byte(out, (uint8_t)batch->piece_count);
		buffer_put_byte(out, (uint8_t)(batch->piece_count >> 8));
		buffer_put(out, block.data + at, size);
		record_set_size(out->data + start, (uint16_t)(out->size - start));
	}
}

static void pack_batch(struct zstd_batch *batch)
{
	struct cursor input = cursor_over(buffer_span(&batch->input));

	while (cursor_left(&input)) {
		struct queued_block block;
		struct span columns[COLUMN_COUNT];

		memcpy(&block, cursor_bytes(&input, sizeof(block)).data, sizeof(block));
		for (unsigned i = 0; i < COLUMN_COUNT; i++)
			columns[i] = cursor_bytes(&input, block.column_sizes[i]);
		encode_block(batch, block.size, columns);
		put_pieces(batch, buffer_span(&batch->scratch));
	}
}

static void queue_block(struct dense_packer *self)
{
	struct buffer *input = zstd_queue_input(self->queue), *buffers = self->columns.buffers;
	struct queued_block block = {.size = self->block_size};

	columns_end_block(&self->columns);
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		block.column_sizes[i] = buffers[i].size;
	buffer_put(input, &block, sizeof(block));
	for (unsigned i = 0; i < COLUMN_COUNT; i++) {
		buffer_put_span(input, buffer_span(&buffers[i]));
		buffers[i].size = 0;
	}
}

static void start_segment(struct dense_packer *self)
{
	columns_start_segment(&self->columns);
	self->segment_size = 0;
}

static void end_block(struct dense_packer *self)
{
	if (!self->block_size)
		return;
	queue_block(self);
	self->segment_size += self->block_size;
	self->block_size = 0;
	if (self->segment_size < SEGMENT_SIZE && columns_table_size(&self->columns) < TABLE_SIZE) {
		zstd_queue_advance(self->queue);
	} else {
		zstd_queue_submit(self->queue);
		start_segment(self);
	}
}

static void begin(struct packer *packer, struct sealer *sealer)
{
	start_segment(self_of(packer));
	zstd_queue_begin(self_of(packer)->queue, sealer);
}

/* ATTRs stay uncompressed, so that later segments can be read if the first is damaged. */
static bool stays_plain(uint32_t type)
{
	return type == RECORD_ATTR || type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE;
}

static void put(struct packer *packer, const struct record *record)
{
	struct dense_packer *self = self_of(packer);

	if (unlikely(stays_plain(record->type))) {
		end_block(self);
		zstd_queue_put_plain(self->queue, record);
		return;
	}
	columns_add(&self->columns, record);
	self->block_size += record->size;
	if (unlikely(self->block_size >= BLOCK_SIZE))
		end_block(self);
}

static void flush(struct packer *packer)
{
	end_block(self_of(packer));
	zstd_queue_flush(self_of(packer)->queue);
}

static void destroy(struct packer *packer)
{
	struct dense_packer *self = self_of(packer);

	zstd_queue_destroy(self->queue);
	columns_free(&self->columns);
	free(self);
}

struct packer *dense_packer_create(const struct pack_options *options)
{
	struct dense_packer *self = memory_new(struct dense_packer);

	self->packer = (struct packer){.magic = DENSE_MAGIC,
				       .begin = begin,
				       .put = put,
				       .flush = flush,
				       .end = flush,
				       .destroy = destroy};
	self->queue = zstd_queue_create(options, pack_batch);
	return &self->packer;
}
