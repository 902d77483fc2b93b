/*
 * Packs records into PERF_RECORD_COMPRESSED.
 *
 * Stock perf stops at a record that inflates to nothing, and drops whatever a record inflates to
 * beyond the announced size. So each record holds exactly one zstd block, or one flushed slice of
 * input. FINISHED_ROUNDs are compressed with the rest, and nothing is reordered.
 */
#include "stream/encode.h"
#include "stream/write/zstd_batch.h"

/* At 1 MiB, stack dumps come out 4% larger than under the zstd command; at this size, 1.4%. */
#define BATCH_SIZE (2 * MIB)
/* Fits a record even if it does not compress at all. */
#define SLICE_SIZE 64000
/* What perf itself announces; a zstd block inflates to a quarter of it at most. */
#define INFLATED_MAX 528384
#define METHOD_ZSTD 1

/* From RFC 8878. */
#define BLOCK_HEADER_SIZE 3
#define BLOCK_TYPE_RLE 1

struct zstd_packer {
	struct packer packer;
	struct zstd_queue *queue;
	int level;
	bool in_preamble;
	size_t batch_size; /* including what flushes have compressed */
};

#define self_of(base) container_of(base, struct zstd_packer, packer)

/* Never padded: perf would take the padding for zstd data. */
static void end_compressed(struct buffer *out, size_t start)
{
	record_set_size(out->data + start, (uint16_t)(out->size - start));
}

static size_t frame_header_size(const uint8_t *frame)
{
	unsigned descriptor = frame[4], size_class = descriptor >> 6;
	bool has_window = !(descriptor & 0x20);

	return 5 + has_window + (size_class ? 1u << size_class : !has_window);
}

static size_t block_size(const uint8_t *block)
{
	uint32_t header = block[0] | block[1] << 8 | block[2] << 16;

	return BLOCK_HEADER_SIZE + ((header >> 1 & 3) == BLOCK_TYPE_RLE ? 1 : header >> 3);
}

/* False if a block is too large for a record, or holds nothing. */
static bool split_frame(struct span frame, struct buffer *out)
{
	for (size_t from = 0, to = frame_header_size(frame.data); from < frame.size; from = to) {
		size_t size = block_size(frame.data + to);

		to += size;
		if (size == BLOCK_HEADER_SIZE || to - from > UINT16_MAX - RECORD_HEADER_SIZE)
			return false;

		size_t start = encode_begin(out, RECORD_COMPRESSED, 0);

		buffer_put(out, frame.data + from, to - from);
		end_compressed(out, start);
	}
	return true;
}

static struct span slice_at(const struct zstd_batch *batch, size_t at)
{
	return span_of(batch->input.data + at, min_u64(batch->input.size - at, SLICE_SIZE));
}

static bool compress_in_slices(struct zstd_batch *batch)
{
	if (!batch->frame_is_open && !zstd_batch_start_frame(batch))
		return false;
	for (size_t at = 0; at < batch->input.size; at += SLICE_SIZE) {
		struct span slice = slice_at(batch, at);
		bool ends = batch->is_complete && at + slice.size == batch->input.size;
		size_t start = encode_begin(&batch->output, RECORD_COMPRESSED, 0);

		if (!zstd_batch_compress(batch, slice, ends ? ZSTD_e_end : ZSTD_e_flush,
					 &batch->output))
			return false;
		end_compressed(&batch->output, start);
	}
	batch->frame_is_open = true;
	return true;
}

/* Faster and smaller than slices, which are the fallback if the data shrinks by less than half. */
static bool compress_at_once(struct zstd_batch *batch)
{
	bool done = zstd_batch_start_frame(batch);

	batch->scratch.size = 0;
	if (!done ||
	    !zstd_batch_compress(batch, buffer_span(&batch->input), ZSTD_e_end, &batch->scratch))
		return false;
	if (split_frame(buffer_span(&batch->scratch), &batch->output))
		return true;
	batch->output.size = 0;
	return compress_in_slices(batch);
}

/* After a zstd failure. An open frame must end before another starts, and perf needs data there. */
static void end_frame_with_raw_blocks(struct zstd_batch *batch)
{
	for (size_t at = 0; at < batch->input.size; at += SLICE_SIZE) {
		struct span slice = slice_at(batch, at);
		uint32_t header = slice.size << 3 | (at + slice.size == batch->input.size);
		size_t start = encode_begin(&batch->output, RECORD_COMPRESSED, 0);

		for (unsigned i = 0; i < BLOCK_HEADER_SIZE; i++)
			buffer_put_byte(&batch->output, (uint8_t)(header >> 8 * i));
		buffer_put_span(&batch->output, slice);
		end_compressed(&batch->output, start);
	}
	batch->frame_is_open = false;
}

static void pack_batch(struct zstd_batch *batch)
{
	bool at_once = batch->is_complete && !batch->frame_is_open;

	if (at_once ? compress_at_once(batch) : compress_in_slices(batch))
		return;
	batch->output.size = 0;
	if (batch->frame_is_open)
		end_frame_with_raw_blocks(batch);
	else
		buffer_put_span(&batch->output, buffer_span(&batch->input));
}

static void begin(struct packer *packer, struct sealer *sealer)
{
	struct zstd_packer *self = self_of(packer);
	/* Version, method, level, ratio (unknown yet), and the largest inflated size. */
	const uint32_t contents[] = {0, METHOD_ZSTD, self->level, 0, INFLATED_MAX};
	struct buffer storage = {0};
	struct record feature =
		encode_feature(&storage, FEATURE_COMPRESSED, span_of(contents, sizeof(contents)));

	self->in_preamble = true;
	self->batch_size = 0;
	zstd_queue_begin(self->queue, sealer);
	zstd_queue_put_plain(self->queue, &feature);
	buffer_free(&storage);
}

/* Records of existing tasks can be most of a short recording, so they are compressed too. */
static bool ends_preamble(const struct record *record)
{
	return record_is_from_kernel(record) || record->type == RECORD_SAMPLE_RUN ||
	       record->type == RECORD_FINISHED_ROUND || record->type == RECORD_STAT;
}

static bool stays_plain(uint32_t type)
{
	return type == RECORD_ATTR || type == RECORD_FEATURE || type == RECORD_TRACING_DATA ||
	       type == RECORD_AUXTRACE;
}

/* The shortest series of whole records that fills `room`, or all of them. */
static size_t records_filling(struct span records, size_t room)
{
	size_t size = 0;

	if (records.size <= room)
		return records.size;
	while (size < room)
		size += record_size_at(records.data + size);
	return size;
}

/* Batches end at the same records, however the reader grouped the samples into runs. */
static void add_records(struct zstd_packer *self, struct span records)
{
	while (records.size) {
		size_t size = records_filling(records, BATCH_SIZE - self->batch_size);

		buffer_put(zstd_queue_input(self->queue), records.data, size);
		records = span_of(records.data + size, records.size - size);
		self->batch_size += size;
		if (self->batch_size >= BATCH_SIZE) {
			zstd_queue_submit(self->queue);
			self->batch_size = 0;
		}
	}
}

static void put(struct packer *packer, const struct record *record)
{
	struct zstd_packer *self = self_of(packer);

	self->in_preamble = self->in_preamble && !ends_preamble(record);
	if (self->in_preamble || stays_plain(record->type))
		zstd_queue_put_plain(self->queue, record);
	else
		add_records(self, record_bytes(record));
}

static void flush(struct packer *packer)
{
	zstd_queue_flush(self_of(packer)->queue);
}

/* Right after a flush there is no data to end the frame with; it stays open, as perf's own do. */
static void end(struct packer *packer)
{
	zstd_queue_submit(self_of(packer)->queue);
	flush(packer);
}

static void destroy(struct packer *packer)
{
	zstd_queue_destroy(self_of(packer)->queue);
	free(self_of(packer));
}

struct packer *zstd_packer_create(const struct pack_options *options)
{
	struct zstd_packer *self = memory_new(struct zstd_packer);

	self->packer = (struct packer){.magic = PERF_MAGIC,
				       .begin = begin,
				       .put = put,
				       .flush = flush,
				       .end = end,
				       .destroy = destroy};
	self->queue = zstd_queue_create(options, pack_batch);
	self->level = options->level;
	return &self->packer;
}
