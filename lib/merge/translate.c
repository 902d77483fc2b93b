/* merge_plan_translate(): rewrites the ids, and whatever else the plan changed, in one record. */
#include "merge/plan.h"
#include "stream/encode.h"

#define ID_INDEX_ENTRY_SIZE 32
#define TRACING_ENDIAN_OFFSET 14 /* after the blob's magic and version */

struct rewrite {
	const struct translation *input;
	uint64_t default_id; /* for an id that the input never declared */
	uint8_t *bytes;
};

static uint64_t merged_id(const struct rewrite *rewrite, uint64_t id, uint64_t if_undeclared)
{
	uint64_t merged = map_get_number(&rewrite->input->ids, id);

	return merged ? merged : if_undeclared;
}

static void rewrite_id(const struct rewrite *rewrite, size_t offset)
{
	uint64_t id = load_u64(rewrite->bytes + offset);

	store_u64(rewrite->bytes + offset, merged_id(rewrite, id, rewrite->default_id));
}

/* A stream id may be that of an inherited event, which no ATTR declares; it then stays. */
static void rewrite_stream_id(const struct rewrite *rewrite, size_t offset)
{
	uint64_t id = load_u64(rewrite->bytes + offset);

	store_u64(rewrite->bytes + offset, merged_id(rewrite, id, id));
}

static void rewrite_counter_ids(const struct rewrite *rewrite, struct cursor block, uint64_t format)
{
	struct read_values values = read_values_parse(&block, format);

	for (size_t i = 0; format & PERF_FORMAT_ID && i < values.count; i++)
		rewrite_id(rewrite, (size_t)(values.words.data - rewrite->bytes) +
					    8 * read_values_id_index(&values, i));
}

/* libtraceevent finds a payload's format by the number at its start. */
static void rewrite_format_number(const struct rewrite *rewrite, struct span raw, uint16_t number)
{
	bool big_endian = rewrite->input->header->tracing_data.data[TRACING_ENDIAN_OFFSET];

	if (raw.size >= sizeof(number))
		store_u16((uint8_t *)raw.data,
			  big_endian == HOST_IS_BIG_ENDIAN ? number : __builtin_bswap16(number));
}

static void rewrite_sample(struct rewrite *rewrite, struct buffer *out, const struct record *record,
			   const struct event *merged)
{
	const struct event *original = record->event;
	const struct sample_layout *layout = &merged->layout;
	uint64_t from_id = merged->attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD);
	struct sample sample;

	buffer_put(out, record->data, RECORD_HEADER_SIZE);
	if (layout->fixed_size > original->layout.fixed_size)
		buffer_put_u64(out, original->layout.id
					    ? load_u64(record->data + original->layout.id)
					    : 0);
	buffer_put(out, record->data + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE);
	rewrite->bytes = out->data;
	if (event_has(merged, PERF_SAMPLE_IDENTIFIER))
		rewrite_id(rewrite, RECORD_HEADER_SIZE);
	if (event_has(merged, PERF_SAMPLE_ID))
		rewrite_id(rewrite, layout->fixed_size - 8 * __builtin_popcountll(from_id));
	if (layout->stream_id)
		rewrite_stream_id(rewrite, layout->stream_id);
	if (!layout->variable || !sample_parse(&(struct record){.data = out->data,
								.size = (uint32_t)out->size,
								.event = merged},
					       &sample))
		return;
	if (event_has(merged, PERF_SAMPLE_READ))
		rewrite_counter_ids(rewrite, cursor_over(sample.extras.read),
				    merged->attr.read_format);
	if (merged->attr.config != original->attr.config)
		rewrite_format_number(rewrite, sample.raw, (uint16_t)merged->attr.config);
}

static void rewrite_sideband(struct rewrite *rewrite, struct buffer *out,
			     const struct record *record, const struct event *merged)
{
	struct sample trailer;

	buffer_put(out, record->data, record->size - record->event->layout.trailer_size);
	rewrite->bytes = out->data;
	if (record->type == PERF_RECORD_LOST) {
		rewrite_id(rewrite, 8);
	} else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		rewrite_id(rewrite, 16);
		rewrite_stream_id(rewrite, 24);
	} else if (record->type == PERF_RECORD_READ) {
		rewrite_counter_ids(rewrite, cursor_over(span_of(out->data + 16, out->size - 16)),
				    merged->attr.read_format);
	}
	trailer_parse(record, &trailer);
	trailer.id = merged_id(rewrite, trailer.id, rewrite->default_id);
	trailer.stream_id = merged_id(rewrite, trailer.stream_id, trailer.stream_id);
	encode_trailer(out, merged, &trailer);
}

static bool names_events(const struct record *record)
{
	return record->type == RECORD_STAT || record->type == RECORD_ID_INDEX ||
	       (record->type == RECORD_EVENT_UPDATE &&
		load_u64(record->data + RECORD_HEADER_SIZE) <= UPDATE_CPUS);
}

static void rewrite_tool_record(struct rewrite *rewrite, struct buffer *out,
				const struct record *record)
{
	buffer_put_span(out, record_bytes(record));
	rewrite->bytes = out->data;
	if (record->type != RECORD_ID_INDEX) {
		rewrite_id(rewrite, record->type == RECORD_STAT ? 8 : 16);
		return;
	}
	for (uint64_t i = 0, count = load_u64(record->data + 8); i < count; i++)
		rewrite_id(rewrite, 16 + i * ID_INDEX_ENTRY_SIZE);
}

bool merge_plan_translate(struct merge_plan *plan, size_t input_index, struct record *record)
{
	const struct translation *input = &plan->inputs.items[input_index];
	size_t index = record->event ? record->event->index : 0;
	const struct event *merged = input->events.items[index];
	struct rewrite rewrite = {input, input->first_ids.items[index], NULL};
	struct buffer *out = &plan->scratch;

	if (input->is_identity || !(record->event || names_events(record)))
		return true;
	out->size = 0;
	if (record->type == PERF_RECORD_SAMPLE)
		rewrite_sample(&rewrite, out, record, merged);
	else if (record->event)
		rewrite_sideband(&rewrite, out, record, merged);
	else
		rewrite_tool_record(&rewrite, out, record);
	record_set_size(out->data, (uint16_t)out->size);
	record->data = out->data;
	record->size = (uint32_t)out->size;
	record->event = record->event ? merged : NULL;
	return out->size <= UINT16_MAX;
}
