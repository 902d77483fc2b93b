#include "stream/seal.h"

#include "base/hash.h"
#include "stream/encode.h"

void seal_encode(struct buffer *out, struct seal *seal)
{
	size_t start = encode_begin(out, RECORD_EVENT_TYPE, 0);
	size_t used = SEAL_BODY_OFFSET + seal->body.size;
	size_t size = max_u64(round_up_8(used) + sizeof(seal->checksum), SEAL_LEAST_SIZE);

	buffer_put(out, SEAL_MAGIC, SEAL_MAGIC_SIZE);
	buffer_put_u16(out, SEAL_VERSION);
	buffer_put_u16(out, seal->kind);
	buffer_put_u32(out, seal->count);
	buffer_put_u64(out, seal->position);
	buffer_put_u64(out, seal->previous);
	buffer_put_span(out, seal->body);
	buffer_fill(out, 0, size - used);
	encode_end(out, start);
	seal->checksum = hash_bytes(span_of(out->data + start, size - sizeof(seal->checksum)));
	store_u64(out->data + out->size - sizeof(seal->checksum), seal->checksum);
}

bool seal_parse(struct span bytes, bool swap, struct seal *seal)
{
	struct cursor cursor = cursor_swapped(bytes, swap);

	if (bytes.size < SEAL_LEAST_SIZE || cursor_u32(&cursor) != RECORD_EVENT_TYPE)
		return false;
	cursor_skip(&cursor, sizeof(uint32_t));
	if (!span_equal(cursor_bytes(&cursor, SEAL_MAGIC_SIZE), span_of_string(SEAL_MAGIC)))
		return false;
	seal->version = cursor_u16(&cursor);
	seal->kind = cursor_u16(&cursor);
	seal->count = cursor_u32(&cursor);
	seal->position = cursor_u64(&cursor);
	seal->previous = cursor_u64(&cursor);
	seal->body = cursor_bytes(&cursor, cursor_left(&cursor) - sizeof(seal->checksum));
	seal->checksum = cursor_u64(&cursor);
	return seal->checksum ==
	       hash_bytes(span_of(bytes.data, bytes.size - sizeof(seal->checksum)));
}

uint32_t seal_chunk_checksum(struct span bytes)
{
	return (uint32_t)hash_bytes(bytes);
}

static void chain_checksum(void *checksum, struct span piece)
{
	*(uint64_t *)checksum = hash_seeded(piece, *(uint64_t *)checksum);
}

uint64_t seal_bulk_checksum(const struct record *record)
{
	uint64_t checksum = hash_bytes(record_bytes(record));

	record_payload_each(record, chain_checksum, &checksum);
	return checksum;
}
