/*
 * The raw dump: each record's bytes and then its fields, laid out like perf script -D. It keeps the
 * input's order, and so gives no symbols, which would be wrong out of time order.
 */
#include <inttypes.h>

#include "base/text.h"
#include "formats/format.h"
#include "formats/raw/dump.h"
#include "formats/raw/packets.h"
#include "formats/text/describe.h"

#define BYTES_PER_LINE 16

struct raw_dump {
	struct consumer consumer;
	struct session *session;
	struct output *output;
	struct packet_dump packets;
	/* The unfinished line of the hex dump. A payload comes in pieces of any size. */
	uint8_t line[BYTES_PER_LINE];
	size_t line_size;
	uint64_t line_offset;
};

static void end_line(struct raw_dump *dump)
{
	static const char digits[] = "0123456789abcdef";
	struct buffer *out = &dump->output->buffer;

	if (!dump->line_size)
		return;
	buffer_put_string(out, ".  ");
	text_hex_zeros(out, dump->line_offset, 4);
	buffer_put_string(out, ":  ");

	uint8_t *hex = buffer_extend(out, 4 * BYTES_PER_LINE + 1);
	uint8_t *letters = hex + 3 * BYTES_PER_LINE + 1;

	memset(hex, ' ', 4 * BYTES_PER_LINE + 1);
	for (size_t i = 0; i < dump->line_size; i++) {
		uint8_t byte = dump->line[i];

		hex[3 * i] = digits[byte >> 4];
		hex[3 * i + 1] = digits[byte & 15];
		letters[i] = byte >= ' ' && byte <= '~' ? byte : '.';
	}
	buffer_put_byte(out, '\n');
	dump->line_offset += dump->line_size;
	dump->line_size = 0;
	output_flush_if_full(dump->output);
}

static void dump_bytes(void *context, struct span bytes)
{
	struct raw_dump *dump = context;

	for (size_t i = 0; i < bytes.size && !dump->output->failed; i++) {
		dump->line[dump->line_size++] = bytes.data[i];
		if (dump->line_size == BYTES_PER_LINE)
			end_line(dump);
	}
}

static void put_hex(const char *before, uint64_t value, struct buffer *out)
{
	buffer_put_string(out, before);
	buffer_put_string(out, value ? "0x" : "");
	text_hex(out, value, 0);
}

static void dump_contents(struct raw_dump *dump, const struct record *record)
{
	struct buffer *out = &dump->output->buffer;

	put_hex("\n", record->offset, out);
	put_hex(" [", record->size, out);
	buffer_put_string(out, "]: event: ");
	text_decimal(out, record->type, 0);
	buffer_put_string(out, "\n.\n. ... raw event: size ");
	text_decimal(out, record->size, 0);
	buffer_put_string(out, " bytes\n");
	dump->line_offset = 0;
	dump_bytes(dump, record_bytes(record));
	end_line(dump);
	if (record->payload.size) {
		text_format(out, ".\n. ... payload: size %zu bytes\n", record->payload.size);
		dump->line_offset = 0;
		record_payload_each(record, dump_bytes, dump);
		end_line(dump);
	}
	buffer_put_byte(out, '\n');
}

static void dump_position(const struct step *step, struct buffer *out)
{
	bool identified = step->record.event && (step->record.type == PERF_RECORD_SAMPLE ||
						 step->record.event->attr.sample_id_all);

	if (identified && event_has(step->record.event, PERF_SAMPLE_CPU)) {
		text_signed(out, step->sample.cpu, 0);
		buffer_put_byte(out, ' ');
	}
	if (identified && event_has(step->record.event, PERF_SAMPLE_TIME)) {
		text_decimal(out, step->sample.time, 0);
		buffer_put_byte(out, ' ');
	}
	put_hex("", step->record.offset, out);
	put_hex(" [", step->record.size, out);
	buffer_put_string(out, "]: ");
}

static void dump_sideband(const struct stream_header *header, const struct step *step,
			  struct buffer *out)
{
	const struct record *record = &step->record;
	struct lost_record lost;

	if (record->type == PERF_RECORD_LOST && lost_parse(record, &lost))
		text_format(out, ": id:%" PRIu64 ": lost:%" PRIu64, lost.id, lost.count);
	else if (record->type == PERF_RECORD_LOST_SAMPLES && lost_parse(record, &lost))
		text_format(out, ": id:%" PRIu64 ": lost samples :%" PRIu64, lost.id, lost.count);
	else
		describe_kernel_record(header, record, out);
	buffer_put_byte(out, '\n');
	if (record->type == PERF_RECORD_READ && step->record.event) {
		struct cursor body = record_body(record);

		cursor_skip(&body, 2 * sizeof(uint32_t));
		raw_dump_counters(&body, step->record.event->attr.read_format, out);
	}
	if (step->record.event && step->record.event->attr.sample_id_all)
		text_format(out, "... trailer: %d/%d id: %" PRIu64 " stream id: %" PRIu64 "\n",
			    step->sample.pid, step->sample.tid, step->sample.id,
			    step->sample.stream_id);
}

static void dump_record(struct consumer *consumer, const struct step *step)
{
	struct raw_dump *dump = container_of(consumer, struct raw_dump, consumer);
	const struct stream_header *header = dump->session->header;
	struct buffer *out = &dump->output->buffer;

	dump_contents(dump, &step->record);
	dump_position(step, out);
	describe_record_type(step->record.type, out);
	if (step->record.type == PERF_RECORD_SAMPLE)
		raw_dump_sample(header, step, out);
	else if (record_is_from_kernel(&step->record))
		dump_sideband(header, step, out);
	else
		raw_dump_tool_record(header, &step->record, out);
	packet_dump_take(&dump->packets, header, step);
}

/* A session that delivers every record does not report lost samples by itself. */
static void end_stream(struct consumer *consumer)
{
	struct raw_dump *dump = container_of(consumer, struct raw_dump, consumer);

	packet_dump_end_stream(&dump->packets);
	output_flush(dump->output);
	dump->session->loss.trace_bytes = 0; /* it has been shown */
	loss_report(&dump->session->loss, dump->session->header);
}

static void finish(struct consumer *consumer)
{
	free(container_of(consumer, struct raw_dump, consumer));
}

static struct consumer *raw_create(struct session *session, struct output *output,
				   const struct format_options *options)
{
	struct raw_dump *dump = memory_new(struct raw_dump);

	(void)options;
	dump->consumer = (struct consumer){.output = output,
					   .sample = dump_record,
					   .other = dump_record,
					   .end_stream = end_stream,
					   .finish = finish};
	dump->session = session;
	dump->output = dump->packets.output = output;
	return &dump->consumer;
}

const struct output_format raw_output_format = {
	.name = "raw",
	.create = raw_create,
	.dumps_every_record = true,
};
