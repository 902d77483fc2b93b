#include "stream/read/inflate.h"

#include "stream/bounds.h"
#include "stream/dense/decoder.h"
#include "stream/dense/reference.h"
#include "stream/read/framer.h"
#include "stream/read/unwrap.h"

/* Room for a partial record and two of zstd's largest blocks. */
#define BUFFER_SIZE (320 * KIB)

void inflater_skip_gap(struct inflater *inflater)
{
	inflater->at = inflater->end = inflater->buffer;
	inflater->input = (ZSTD_inBuffer){0};
	inflater->may_hold_output = false;
	inflater->awaits_frame = true;
	if (inflater->zstd)
		(void)ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only);
	if (inflater->dense)
		dense_decoder_reset(inflater->dense);
}

static void fail(struct inflater *inflater, const char *problem)
{
	source_damaged(inflater->source,
		       "damaged compressed data (at byte %llu): %s; "
		       "what was compressed with it is skipped",
		       (unsigned long long)inflater->offset, problem);
	inflater_skip_gap(inflater);
}

static void feed_dense(struct inflater *inflater, struct span body)
{
	struct span records;

	if (!inflater->dense) {
		inflater->dense = dense_decoder_create(inflater->dense_tables,
						       inflater->header->foreign_byte_order !=
							       HOST_IS_BIG_ENDIAN);
		if (inflater->awaits_frame)
			dense_decoder_reset(inflater->dense);
	}
	switch (dense_decode(inflater->dense, body, &records)) {
	case DENSE_MORE:
		break;
	case DENSE_RECORDS:
		inflater->at = records.data;
		inflater->end = records.data + records.size;
		inflater->header->unpacked_bytes += dense_decoder_block_size(inflater->dense);
		break;
	case DENSE_DAMAGED:
		fail(inflater, "a dense block does not decode");
		break;
	case DENSE_TOO_NEW:
		source_refuse(inflater->source,
			      "a later perfpipe wrote its dense encoding; upgrade to read it");
		break;
	}
}

void inflater_feed(struct inflater *inflater, const struct record *outer)
{
	struct cursor body = record_body(outer);

	body.swap = inflater->header->foreign_byte_order;
	inflater->offset = outer->offset;
	inflater->header->packed_bytes += outer->size;
	inflater->is_dense = outer->type == RECORD_DENSE;
	if (inflater->is_dense) {
		if (inflater->at != inflater->end)
			fail(inflater, "it ends inside a record");
		inflater->at = inflater->end = inflater->buffer;
		feed_dense(inflater, cursor_rest(&body));
		return;
	}

	struct span data = outer->type == RECORD_COMPRESSED2
				   ? cursor_bytes(&body, cursor_u64(&body))
				   : cursor_rest(&body);

	if (body.failed) {
		fail(inflater, "its length exceeds its record");
		return;
	}
	if (inflater->awaits_frame && !zstd_frame_starts(data))
		return;
	if (!inflater->zstd) {
		inflater->zstd = zstd_decoder_create();
		inflater->at = inflater->end = inflater->buffer = memory_alloc(BUFFER_SIZE);
	}
	inflater->awaits_frame = false;
	inflater->input = (ZSTD_inBuffer){data.data, data.size, 0};
	inflater->inflated = 0;
}

static void expand(struct inflater *inflater)
{
	size_t kept = (size_t)(inflater->end - inflater->at);
	ZSTD_outBuffer output = {inflater->buffer, BUFFER_SIZE, kept};

	memmove(inflater->buffer, inflater->at, kept);

	size_t result = ZSTD_decompressStream(inflater->zstd, &output, &inflater->input);

	inflater->at = inflater->buffer;
	inflater->end = inflater->buffer + output.pos;
	inflater->may_hold_output = output.pos == output.size;
	inflater->inflated += output.pos - kept;
	inflater->header->unpacked_bytes += output.pos - kept;
	if (inflater->inflated > LIMIT_INFLATED_SIZE)
		source_refuse(
			inflater->source,
			"one compressed record inflates past the limit of %zu MiB (at byte %llu)",
			LIMIT_INFLATED_SIZE / MIB, (unsigned long long)inflater->offset);
	else if (ZSTD_isError(result))
		(void)zstd_refused(inflater->source, result);
	if (ZSTD_isError(result) || source_is_stopped(inflater->source))
		fail(inflater, ZSTD_getErrorName(result));
}

static bool may_be_inside(struct inflater *inflater, const struct record *record)
{
	if (inflater_takes(inflater, record))
		source_refuse(
			inflater->source,
			"compressed records are nested, past the limit of one level (at byte %llu)",
			(unsigned long long)inflater->offset);
	return !source_is_stopped(inflater->source) && record->type != RECORD_TRACING_DATA &&
	       record->type != RECORD_AUXTRACE;
}

bool inflater_next(struct inflater *inflater, struct record *record)
{
	const struct dense_reference *reference =
		inflater->is_dense ? dense_reference_at(inflater->at, inflater->end) : NULL;

	if (reference) {
		*record = record_view(dense_reference_expand(reference, &inflater->sample));
		record->offset = inflater->offset;
		inflater->at += sizeof(*reference);
		return true;
	}
	for (;;) {
		size_t available = (size_t)(inflater->end - inflater->at);

		if (available >= RECORD_HEADER_SIZE) {
			if (!record_from_header(inflater->at, inflater->header->foreign_byte_order,
						record) ||
			    !may_be_inside(inflater, record)) {
				fail(inflater, "it holds something that is not a record");
				return false;
			}
			if (record->size <= available) {
				record->offset = inflater->offset;
				inflater->at += record->size;
				return true;
			}
		}
		if (inflater->input.pos == inflater->input.size && !inflater->may_hold_output)
			return false;
		expand(inflater);
	}
}

bool inflater_has_remainder(const struct inflater *inflater)
{
	return inflater->at != inflater->end ||
	       (inflater->dense && dense_decoder_is_mid_block(inflater->dense));
}

void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	if (inflater->dense)
		dense_decoder_destroy(inflater->dense);
	buffer_free(&inflater->sample);
	free(inflater->buffer);
	*inflater = (struct inflater){0};
}
