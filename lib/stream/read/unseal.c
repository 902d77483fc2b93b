/* The framer's checks of a sealed stream, and its recovery from damage. */
#include "stream/read/framer.h"
#include "stream/read/start.h"

#define SEAL_PREFIX_SIZE (RECORD_HEADER_SIZE + SEAL_MAGIC_SIZE)
#define MOST_FLIPPED_MAGIC_BITS 8

/* The match is loose, or one flipped bit would make a sealed stream look unsealed. */
bool unseal_recognizes(struct framer *framer)
{
	struct source *source = framer->source;

	return source_need(source, SEAL_PREFIX_SIZE) &&
	       __builtin_popcountll(load_u64(source->at + RECORD_HEADER_SIZE) ^
				    load_u64(SEAL_MAGIC)) <= MOST_FLIPPED_MAGIC_BITS;
}

/* The size of the intact seal record at the source's offset, or 0. */
static size_t peek_seal(struct framer *framer, struct seal *seal)
{
	struct source *source = framer->source;
	struct record record;

	if (!source_need(source, SEAL_PREFIX_SIZE) ||
	    memcmp(source->at + RECORD_HEADER_SIZE, SEAL_MAGIC, SEAL_MAGIC_SIZE) != 0 ||
	    !record_from_header(source->at, framer->swap, &record) ||
	    !source_need(source, record.size))
		return 0;
	return seal_parse(span_of(source->at, record.size), framer->swap, seal) ? record.size : 0;
}

static void report_skip(struct framer *framer, uint64_t from)
{
	source_damaged(framer->source, "damaged; skipped bytes %llu to %llu and read on from there",
		       (unsigned long long)from,
		       (unsigned long long)source_offset(framer->source) - 1);
	framer->gap = true;
}

static void report_cut(struct framer *framer)
{
	source_damaged(framer->source,
		       "cut short (at byte %llu): its writer was killed, ran out of space or lost "
		       "its connection; every whole record before that was read",
		       (unsigned long long)source_offset(framer->source));
}

/* Skips to the next seal record; false if the stream ends first. */
static bool resynchronize(struct framer *framer)
{
	struct source *source = framer->source;
	uint64_t from = source_offset(source);
	struct seal seal;

	framer->chunks.count = framer->next_chunk = 0;
	framer->chain_is_known = false;
	for (; source_need(source, START_SIZE) && !start_at(source_view(source)).form;
	     source->at++) {
		if (peek_seal(framer, &seal)) {
			if (source_offset(source) > from)
				report_skip(framer, from);
			return true;
		}
	}
	if (source_available(source) < START_SIZE)
		source->at = source->end;
	if (source_offset(source) - from < SEAL_LEAST_SIZE)
		report_cut(framer);
	else
		source_damaged(
			source,
			"cut short or damaged (at byte %llu); skipped bytes %llu to %llu, where it ends unsealed",
			(unsigned long long)from, (unsigned long long)from,
			(unsigned long long)source_offset(source) - 1);
	return false;
}

static bool chunk_is_intact(const struct framer *framer, size_t index, size_t distance)
{
	const struct seal_chunk *chunk = &framer->chunks.items[index];

	return distance + chunk->size <= source_available(framer->source) &&
	       seal_chunk_checksum(span_of(framer->source->at + distance, chunk->size)) ==
		       chunk->checksum;
}

/* Verifies as many chunks as are buffered; false if that is none. */
static bool verify_chunks(struct framer *framer)
{
	size_t verified = 0;

	(void)source_need(framer->source, framer->chunks.items[framer->next_chunk].size);
	while (framer->next_chunk < framer->chunks.count &&
	       chunk_is_intact(framer, framer->next_chunk, verified))
		verified += framer->chunks.items[framer->next_chunk++].size;
	framer->limit = source_offset(framer->source) + verified;
	return verified;
}

static bool skip_to_intact_chunk(struct framer *framer)
{
	struct source *source = framer->source;
	size_t distance = 0;

	for (size_t i = framer->next_chunk; i < framer->chunks.count; i++) {
		if (!source_need(source, distance + framer->chunks.items[i].size))
			break;
		if (chunk_is_intact(framer, i, distance)) {
			source->at += distance;
			framer->next_chunk = i;
			report_skip(framer, source_offset(source) - distance);
			return true;
		}
		distance += framer->chunks.items[i].size;
	}
	return false;
}

/* Whether the stream stops within the chunk that failed. Then `limit` is where it stops. */
static bool find_cut(struct framer *framer)
{
	struct source *source = framer->source;
	size_t size = framer->chunks.items[framer->next_chunk].size, at = 0;

	(void)source_need(source, size + START_SIZE);

	struct span rest = source_view(source);

	for (; at < min_u64(size, rest.size); at++) {
		struct span here = span_of(rest.data + at, rest.size - at);

		if (start_at(here).form)
			break;
		if (here.size >= SEAL_MAGIC_SIZE &&
		    memcmp(here.data, SEAL_MAGIC, SEAL_MAGIC_SIZE) == 0)
			return false; /* the stream goes on, so bytes are missing from its middle */
	}
	framer->limit = source_offset(source) + at;
	return at < size;
}

static void read_writers(struct framer *framer, const struct seal *seal)
{
	struct cursor body = cursor_over(seal->body);
	struct cursor lines = cursor_over(cursor_text(&body, seal->count));

	for (const uint8_t *end; (end = memchr(lines.at, '\n', cursor_left(&lines)));) {
		vector_push(&framer->header->writers,
			    memory_copy(cursor_bytes(&lines, (size_t)(end - lines.at))));
		cursor_skip(&lines, 1);
	}
}

static bool read_chunks(struct framer *framer, const struct seal *seal)
{
	struct cursor body = cursor_swapped(seal->body, framer->swap);
	uint64_t total = 0;

	framer->chunks.count = framer->next_chunk = 0;
	for (uint32_t i = 0; i < seal->count; i++) {
		struct seal_chunk chunk = {.size = cursor_u32(&body)};

		chunk.checksum = cursor_u32(&body);
		total += chunk.size;
		if (body.failed || !chunk.size || total > SEAL_LARGEST_BLOCK)
			return false;
		vector_push(&framer->chunks, chunk);
	}
	return true;
}

static void check_chain(struct framer *framer, const struct seal *seal)
{
	uint64_t offset = source_offset(framer->source);
	bool is_first = offset == framer->stream_start + PIPE_HEADER_SIZE;

	if (framer->chain_is_known && (seal->previous != framer->previous ||
				       seal->position != offset - framer->stream_start)) {
		if (is_first && seal->kind == SEAL_OPEN)
			source_damaged(framer->source,
				       "its header is damaged (at byte %llu); read on after it",
				       (unsigned long long)framer->stream_start);
		else
			source_damaged(framer->source,
				       "data is missing, repeated or out of order (at byte %llu, "
				       "which was written as byte %llu of its stream)",
				       (unsigned long long)offset,
				       (unsigned long long)seal->position);
		framer->gap = true;
	}
	framer->stream_start = offset - seal->position;
	framer->previous = seal->checksum;
	framer->chain_is_known = true;
}

/* Acts on a seal record that was just consumed; false if the stream ends with it. */
static bool apply_seal(struct framer *framer, const struct seal *seal)
{
	struct cursor body = cursor_swapped(seal->body, framer->swap);

	if (seal->version != SEAL_VERSION || seal->kind > SEAL_CLOSE) {
		source_refuse(framer->source,
			      "a later perfpipe wrote it (seal version %u); upgrade to read it",
			      seal->version);
		return false;
	}
	if (seal->kind == SEAL_OPEN && !framer->header->writers.count) {
		read_writers(framer, seal);
	} else if (seal->kind == SEAL_BLOCK && !read_chunks(framer, seal)) {
		framer->chunks.count = 0; /* its records then count as damage */
	} else if (seal->kind == SEAL_BULK) {
		framer->bulk_size = min_u64(cursor_u64(&body), INT64_MAX);
		framer->bulk_checksum = cursor_u64(&body);
		framer->bulk_follows = true;
	} else if (seal->kind == SEAL_CLOSE && seal->count & SEAL_CUT_SHORT) {
		source_damaged(framer->source,
			       "an earlier stage found its input cut short or damaged, "
			       "so records are missing; see that stage's message");
	}
	return seal->kind != SEAL_CLOSE;
}

bool unseal_advance(struct framer *framer)
{
	struct source *source = framer->source;
	struct seal seal;

	if (framer->is_cut) {
		report_cut(framer);
		return false;
	}
	if (framer->next_chunk < framer->chunks.count) {
		if (verify_chunks(framer))
			return true;
		if (skip_to_intact_chunk(framer))
			return verify_chunks(framer);
		framer->is_cut = find_cut(framer);
		if (framer->is_cut)
			return true;
		if (!resynchronize(framer))
			return false;
	} else if (!peek_seal(framer, &seal) && !resynchronize(framer)) {
		return false;
	}

	size_t size = peek_seal(framer, &seal);

	if (!size)
		return false; /* reading was stopped */
	check_chain(framer, &seal);
	source->at += size;
	framer->limit = source_offset(source);
	return apply_seal(framer, &seal);
}
