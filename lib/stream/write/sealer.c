#include "stream/write/sealer.h"

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"
#include "stream/seal.h"

#define BLOCK_SIZE (256 * KIB)
#define LARGEST_INLINE_PAYLOAD (256 * KIB)
#define MOST_WRITERS 64
#define LONGEST_WRITER 200

/* Damage loses a whole chunk, so chunks start small and grow with the stream. */
#define SHORTEST_CHUNK 256
#define LONGEST_CHUNK (4 * KIB)
#define CHUNKS_PER_STREAM 64

/* The block's seal record is built in front of its records, so that one write sends both. */
#define HEADROOM (SEAL_LEAST_SIZE + (BLOCK_SIZE / SHORTEST_CHUNK + 2) * sizeof(struct seal_chunk))

struct sealer {
	struct output *output;
	struct buffer block;             /* HEADROOM, then the waiting records */
	size_t chunk_start, chunk_limit; /* within `block` */
	VECTOR(struct seal_chunk) chunks;
	struct buffer seal_record;
	uint64_t position, previous;
};

static void open_chunk(struct sealer *sealer)
{
	uint64_t size = sealer_size(sealer) / CHUNKS_PER_STREAM;

	sealer->chunk_start = sealer->block.size;
	sealer->chunk_limit =
		sealer->block.size + min_u64(max_u64(size, SHORTEST_CHUNK), LONGEST_CHUNK);
}

static void close_chunk(struct sealer *sealer)
{
	struct span bytes = span_of(sealer->block.data + sealer->chunk_start,
				    sealer->block.size - sealer->chunk_start);

	if (bytes.size)
		vector_push(&sealer->chunks,
			    (struct seal_chunk){(uint32_t)bytes.size, seal_chunk_checksum(bytes)});
	open_chunk(sealer);
}

struct sealer *sealer_create(struct output *output)
{
	struct sealer *sealer = memory_new(struct sealer);

	sealer->output = output;
	buffer_reserve(&sealer->block, HEADROOM + 2 * BLOCK_SIZE);
	sealer->block.size = HEADROOM;
	open_chunk(sealer);
	return sealer;
}

void sealer_destroy(struct sealer *sealer)
{
	buffer_free(&sealer->block);
	buffer_free(&sealer->seal_record);
	vector_free(&sealer->chunks);
	free(sealer);
}

uint64_t sealer_size(const struct sealer *sealer)
{
	return sealer->position + sealer->block.size - HEADROOM;
}

/* The next seal record, ahead of `covered` bytes. */
static struct span make_seal(struct sealer *sealer, enum seal_kind kind, size_t count,
			     struct span body, uint64_t covered)
{
	struct seal seal = {.kind = kind,
			    .count = (uint32_t)count,
			    .position = sealer->position,
			    .previous = sealer->previous,
			    .body = body};

	sealer->seal_record.size = 0;
	seal_encode(&sealer->seal_record, &seal);
	sealer->previous = seal.checksum;
	sealer->position += sealer->seal_record.size + covered;
	return buffer_span(&sealer->seal_record);
}

static void write_block(struct sealer *sealer)
{
	close_chunk(sealer);
	if (!sealer->chunks.count)
		return;

	size_t count = sealer->chunks.count, size = sealer->block.size - HEADROOM;
	struct span seal =
		make_seal(sealer, SEAL_BLOCK, count,
			  span_of(sealer->chunks.items, count * sizeof(struct seal_chunk)), size);
	uint8_t *start = memcpy(sealer->block.data + HEADROOM - seal.size, seal.data, seal.size);

	output_write(sealer->output, span_of(start, seal.size + size));
	sealer->chunks.count = 0;
	sealer->block.size = HEADROOM;
	open_chunk(sealer);
}

void sealer_begin(struct sealer *sealer, uint64_t magic, const struct stream_header *source)
{
	const uint64_t pipe_header[] = {magic, PIPE_HEADER_SIZE};
	size_t count = source ? source->writers.count : 0;
	struct buffer writers = {0};

	/* Of a very long list, keep the first writer and the latest ones. */
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || count - i < MOST_WRITERS - 1)
			text_format(&writers, "%.*s\n", LONGEST_WRITER, source->writers.items[i]);
	}
	text_format(&writers, "%s %s\n", diag_command(), PERFPIPE_VERSION);
	sealer->position = sizeof(pipe_header);
	sealer->previous = hash_bytes(span_of(pipe_header, sizeof(pipe_header)));
	buffer_put(&sealer->output->buffer, pipe_header, sizeof(pipe_header));
	buffer_put_span(&sealer->output->buffer,
			make_seal(sealer, SEAL_OPEN, writers.size, buffer_span(&writers), 0));
	buffer_free(&writers);
	open_chunk(sealer);
}

/* No seal record can go inside a payload, so a long one is checked as a whole. */
static void put_bulk(struct sealer *sealer, const struct record *record)
{
	const uint64_t body[] = {record->size + record->payload.size, seal_bulk_checksum(record)};

	write_block(sealer);
	buffer_put_span(&sealer->output->buffer,
			make_seal(sealer, SEAL_BULK, 0, span_of(body, sizeof(body)), body[0]));
	buffer_put_span(&sealer->output->buffer, record_bytes(record));
	record_write_payload(record, sealer->output);
}

void sealer_put(struct sealer *sealer, const struct record *record)
{
	if (unlikely(record->payload.size > LARGEST_INLINE_PAYLOAD)) {
		put_bulk(sealer, record);
		return;
	}
	buffer_put_span(&sealer->block, record_bytes(record));
	buffer_put_span(&sealer->block, record->payload);
	if (likely(sealer->block.size < sealer->chunk_limit))
		return;
	close_chunk(sealer);
	if (sealer->block.size >= HEADROOM + BLOCK_SIZE)
		write_block(sealer);
}

void sealer_flush(struct sealer *sealer)
{
	write_block(sealer);
	output_flush(sealer->output);
}

void sealer_end(struct sealer *sealer, bool whole, struct time_span span)
{
	struct buffer body = {0};

	time_span_encode(&body, span);
	write_block(sealer);
	buffer_put_span(
		&sealer->output->buffer,
		make_seal(sealer, SEAL_CLOSE, whole ? 0 : SEAL_CUT_SHORT, buffer_span(&body), 0));
	buffer_free(&body);
	output_flush(sealer->output);
}
