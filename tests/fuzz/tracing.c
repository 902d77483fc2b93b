/*
 * The tracing data: the blob, its formats, and payloads for them.
 *
 * An input that opens like a blob is one. Any other is a byte of flags and one format's text, which
 * is quicker to mutate usefully. Whatever follows the blob, or the text's first NUL, is the
 * payload.
 */
#include "stream/tracing.h"
#include "base/diag.h"
#include "base/text.h"
#include "tracepoint/tracepoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *name_even_addresses(void *context, uint64_t address, uint64_t *offset)
{
	(void)context;
	*offset = address & 0xff;
	return address % 2 ? NULL : "na\nme";
}

static void read_fields(const struct tracepoint *tracepoint, struct span raw, struct buffer *out)
{
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		struct trace_value value;

		if (!tracepoint_value(tracepoint, field, raw, &value))
			continue;
		if (field->kind == FIELD_STRING)
			text_escaped(out, value.bytes);
		else if (field->kind == FIELD_ARRAY)
			tracepoint_element(tracepoint, field, value.bytes,
					   value.bytes.size / field->element_size - 1);
	}
	for (const struct trace_labels *labels = tracepoint_labels(tracepoint); labels;
	     labels = labels->next) {
		buffer_put_string(out, labels->field->name);
		for (size_t i = 0; i < labels->count; i++)
			buffer_put_span(out, labels->items[i].name);
	}
}

static void use_format(const struct tracepoint *tracepoint, struct span payload)
{
	struct buffer out = {0};

	read_fields(tracepoint, payload, &out);
	tracepoint_print(tracepoint, payload, &out);
	for (size_t i = 0; i < out.size; i++) {
		if (out.data[i] < ' ' || out.data[i] == 0x7f)
			abort();
	}
	buffer_free(&out);
}

static void use_blob(struct span blob, struct span payload)
{
	struct trace_catalog *catalog = trace_catalog_create(blob, name_even_addresses, NULL);
	struct tracing_data tracing = {0};

	if (tracing_parse(blob, &tracing) && catalog) {
		if (!payload.data)
			payload = span_of(blob.data + tracing.parsed_size,
					  blob.size - tracing.parsed_size);
		vector_for_each(format, &tracing.formats) {
			const struct tracepoint *tracepoint =
				trace_catalog_find(catalog, format->id);

			if (tracepoint)
				use_format(tracepoint, payload);
		}
	}
	tracing_free(&tracing);
	trace_catalog_destroy(catalog);
}

static void use_text(uint8_t flags, struct span rest)
{
	struct span text = span_of(rest.data, strnlen((const char *)rest.data, rest.size));
	size_t skipped = min_u64(text.size + 1, rest.size);
	struct tracing_data tracing = {.big_endian = flags & 1,
				       .long_size = flags & 2 ? 4 : 8,
				       .page_size = 4096,
				       .has_command_lines = true,
				       .printk_formats = span_of_string("0x0 : \"zero\\n\"\n")};
	struct buffer blob = {0};

	vector_push(&tracing.formats,
		    (struct tracing_format){span_of_string("fuzz"), .text = text});
	tracing_serialize(&tracing, &blob);
	use_blob(buffer_span(&blob), span_of(rest.data + skipped, rest.size - skipped));
	buffer_free(&blob);
	vector_free(&tracing.formats);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	diag_init("fuzz", VERBOSITY_SILENT);
	if (size && data[0] == 0x17)
		use_blob(span_of(data, size), (struct span){0});
	else if (size)
		use_text(data[0], span_of(data + 1, size - 1));
	return 0;
}
