#include "stream/write/writer.h"

#include "stream/encode.h"
#include "stream/feature.h"

#define CARRIED_PIECE_SIZE (NOTE_MAX_SIZE - 2 * sizeof(uint32_t))

struct writer {
	struct sealer *sealer;
	struct packer *packer;
	struct buffer scratch;
	struct time_span span;
	bool in_stream, has_begun;
	bool defers_close, close_pending;
	bool closed_incomplete; /* a stream has been sealed as not whole */
};

static bool must_be_carried(const struct record *record)
{
	struct span contents;
	uint64_t id;

	if (record->type == RECORD_FEATURE && feature_parse(record, &id, &contents))
		return record->size > UINT16_MAX || id > FEATURE_FIRST_LATE ||
		       (id == FEATURE_FIRST_LATE && contents.size);
	return record_type_is_carried(record->type);
}

/* False, with `out` untouched, for any other record. */
static bool encode_if_boot_id(struct buffer *out, const struct record *record)
{
	struct cursor body = record_body(record);
	struct buffer contents = {0};

	if (record->type != RECORD_FEATURE || cursor_u64(&body) != FEATURE_BOOT_ID)
		return false;

	struct span id = feature_read_string(&body);

	if (body.failed || id.size > KIB)
		return false;
	buffer_put_u32(&contents, BOOT_ID_VERSION);
	feature_put_string(&contents, id);
	out->size = 0;
	encode_note(out, NOTE_BOOT_ID, buffer_span(&contents));
	buffer_free(&contents);
	return true;
}

/* Only perf's own types can be unaligned. perf accepts that in the three that are excluded here. */
static bool must_be_padded(const struct record *record)
{
	return record->size % 8 && record->size < RECORD_MAX_SIZE &&
	       !record_is_from_kernel(record) && record_type_name(record->type) &&
	       !record->payload.size && record->type != RECORD_FEATURE &&
	       record->type != RECORD_COMPRESSED && record->type != RECORD_TRACING_DATA;
}

void record_make_portable(const struct record *record, struct buffer *scratch,
			  void (*emit)(void *context, const struct record *record), void *context)
{
	struct record made;

	if (encode_if_boot_id(scratch, record)) {
		made = record_view(buffer_span(scratch));
		emit(context, &made);
	} else if (must_be_carried(record)) {
		for (uint32_t done = 0; done < record->size; done += CARRIED_PIECE_SIZE) {
			scratch->size = 0;
			encode_begin(scratch, RECORD_EVENT_UPDATE, 0);
			buffer_put_u64(scratch, NOTE_CARRIED);
			buffer_put_u64(scratch, 0);
			buffer_put_u32(scratch, record->size);
			buffer_put_u32(scratch, done);
			buffer_put(scratch, record->data + done,
				   min_u64(CARRIED_PIECE_SIZE, record->size - done));
			encode_end(scratch, 0);
			made = record_view(buffer_span(scratch));
			emit(context, &made);
		}
	} else if (must_be_padded(record)) {
		scratch->size = 0;
		buffer_put_span(scratch, record_bytes(record));
		encode_end(scratch, 0);
		made = record_view(buffer_span(scratch));
		emit(context, &made);
	} else {
		emit(context, record);
	}
}

struct writer *writer_create(struct output *output, struct packer *packer)
{
	struct writer *writer = memory_new(struct writer);

	writer->sealer = sealer_create(output);
	writer->packer = packer;
	return writer;
}

void writer_defer_close(struct writer *writer)
{
	writer->defers_close = true;
}

static void write_close(struct writer *writer, bool whole)
{
	sealer_end(writer->sealer, whole, writer->span);
	writer->span = (struct time_span){0};
	writer->close_pending = false;
	writer->closed_incomplete |= !whole;
}

void writer_finish(struct writer *writer, enum status outcome)
{
	/* If a failure left the output empty, the next stage reports that by itself. */
	bool incomplete =
		!writer->closed_incomplete &&
		(outcome == STATUS_DAMAGED || (outcome == STATUS_FAILED && writer->has_begun));

	if (writer->in_stream)
		return;
	if (incomplete && !writer->close_pending)
		sealer_begin(writer->sealer, PERF_MAGIC, NULL);
	if (incomplete || writer->close_pending)
		write_close(writer, !incomplete);
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->packer)
		writer->packer->destroy(writer->packer);
	sealer_destroy(writer->sealer);
	buffer_free(&writer->scratch);
	free(writer);
}

void writer_begin(struct writer *writer, const struct stream_header *source)
{
	if (writer->close_pending)
		write_close(writer, true);
	sealer_begin(writer->sealer, writer->packer ? writer->packer->magic : PERF_MAGIC, source);
	if (writer->packer)
		writer->packer->begin(writer->packer, writer->sealer);
	writer->in_stream = writer->has_begun = true;
}

static void pass_on(void *context, const struct record *record)
{
	struct writer *writer = context;

	if (writer->packer)
		writer->packer->put(writer->packer, record);
	else
		sealer_put(writer->sealer, record);
}

void writer_put(struct writer *writer, const struct record *record)
{
	if (likely(record_is_from_kernel(record) || record->type == RECORD_SAMPLE_RUN))
		pass_on(writer, record);
	else
		record_make_portable(record, &writer->scratch, pass_on, writer);
}

void writer_put_built(struct writer *writer, struct buffer *records)
{
	struct record record;

	for (struct span rest = buffer_span(records); record_next(&rest, &record);)
		writer_put(writer, &record);
	records->size = 0;
}

void writer_flush(struct writer *writer)
{
	if (writer->close_pending)
		write_close(writer, true);
	if (!writer->in_stream)
		return;
	if (writer->packer)
		writer->packer->flush(writer->packer);
	sealer_flush(writer->sealer);
}

int writer_flush_on_idle(void *writer)
{
	writer_flush(writer);
	return -1;
}

void writer_set_time_span(struct writer *writer, struct time_span span)
{
	writer->span = span;
}

void writer_end(struct writer *writer, bool whole)
{
	if (writer->packer)
		writer->packer->end(writer->packer);
	writer->in_stream = false;
	writer->close_pending = whole && writer->defers_close;
	if (writer->close_pending)
		sealer_flush(writer->sealer);
	else
		write_close(writer, whole);
}

uint64_t writer_size(const struct writer *writer)
{
	return sealer_size(writer->sealer);
}
