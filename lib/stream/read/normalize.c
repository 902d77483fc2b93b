#include "stream/read/normalize.h"

#include <sys/mman.h>

#include "base/diag.h"
#include "stream/bounds.h"
#include "stream/encode.h"
#include "stream/feature.h"
#include "stream/read/check.h"
#include "stream/read/framer.h"
#include "stream/read/swap.h"
#include "stream/tracing.h"

#define ATTR_FLAGS_OFFSET 40
#define ATTR_DEFERRAL_FLAGS (HOST_IS_BIG_ENDIAN ? 3ULL << 24 : 3ULL << 38)
#define LARGEST_TRAILER 48
#define MMAP2_PROT_OFFSET 64

static uint8_t *make_writable(struct normalizer *normalizer, struct record *record)
{
	if (record->data != normalizer->copy.data) {
		normalizer->copy.size = 0;
		buffer_put_span(&normalizer->copy, record_bytes(record));
		record->data = normalizer->copy.data;
	}
	return normalizer->copy.data;
}

/* Cuts the record, or lengthens it with zeros. */
static void resize(struct normalizer *normalizer, struct record *record, uint32_t size)
{
	make_writable(normalizer, record);
	if (size > record->size)
		buffer_fill(&normalizer->copy, 0, size - record->size);
	record_set_size(normalizer->copy.data, size <= UINT16_MAX ? size : 0);
	record->data = normalizer->copy.data;
	record->size = normalizer->copy.size = size;
}

static uint64_t id_of(const struct stream_header *header, const struct record *record)
{
	uint32_t offset = header_id_offset(header, record);
	uint64_t id = offset ? load_u64(record->data + offset) : 0;

	return header->foreign_byte_order ? __builtin_bswap64(id) : id;
}

const struct event *normalize_find_event(const struct stream_header *header,
					 const struct record *record)
{
	return header_event_by_id(header, id_of(header, record));
}

/*
 * When several events ask for these types, some kernels overstate the size and leave junk at the
 * end.
 */
static void trim_overstated(struct normalizer *normalizer, struct record *record, uint32_t body_end)
{
	if (record->type != PERF_RECORD_KSYMBOL && record->type != PERF_RECORD_BPF_EVENT &&
	    record->type != PERF_RECORD_TEXT_POKE)
		return;
	if (record->event && record->size == body_end + record->event->layout.trailer_size)
		return;
	for (uint32_t trailer_size = 8;
	     trailer_size <= LARGEST_TRAILER && body_end + trailer_size < record->size;
	     trailer_size += 8) {
		struct record trimmed = *record;

		trimmed.size = body_end + trailer_size;
		trimmed.event = header_event_of(normalizer->header, &trimmed);
		if (trimmed.event && trimmed.event->layout.trailer_size == trailer_size &&
		    record_time(&trimmed)) {
			record->event = trimmed.event;
			resize(normalizer, record, trimmed.size);
			return;
		}
	}
}

static void fixup_trailer(struct normalizer *normalizer, struct record *record)
{
	uint32_t body_end = record_body_end(record);

	if (!body_end)
		return;
	/* With one event perf lets a writer leave the trailer off, and reads junk for the time. */
	if (record->size == body_end && normalizer->header->events.count == 1 &&
	    record->event->layout.trailer_size && body_end < RECORD_MAX_SIZE - LARGEST_TRAILER)
		resize(normalizer, record, body_end + record->event->layout.trailer_size);
	else
		trim_overstated(normalizer, record, body_end);
}

/* True once the pieces add up to a record, which then replaces `record`. */
static bool unwrap_carried(struct normalizer *normalizer, struct source *source,
			   struct span contents, struct record *record)
{
	struct cursor piece = cursor_swapped(contents, normalizer->header->foreign_byte_order);
	uint32_t size = cursor_u32(&piece), position = cursor_u32(&piece);
	uint64_t offset = record->offset;

	if (size > LIMIT_FEATURE_SIZE + 2 * sizeof(uint64_t)) {
		source_refuse(source,
			      "a feature is larger than the limit of %zu MiB (at byte %llu)",
			      LIMIT_FEATURE_SIZE / MIB, (unsigned long long)offset);
		return false;
	}
	if (position == 0) {
		normalizer->carried.size = 0;
		normalizer->carried_size = size;
	}
	if (size < RECORD_HEADER_SIZE || size != normalizer->carried_size ||
	    position != normalizer->carried.size || position >= size) {
		source_damaged(source, "part of a carried record is missing (at byte %llu)",
			       (unsigned long long)offset);
		return false;
	}
	buffer_put_span(&normalizer->carried,
			cursor_bytes(&piece, min_u64(size - position, cursor_left(&piece))));
	if (normalizer->carried.size < size)
		return false;
	(void)record_from_header(normalizer->carried.data, piece.swap, record);

	bool may_be_carried = record->type == RECORD_FEATURE ||
			      (record_type_is_carried(record->type) && record->size == size);

	if (!may_be_carried)
		source_damaged(source, "a carried record is malformed (at byte %llu)",
			       (unsigned long long)offset);
	record->size = size;
	record->offset = offset;
	return may_be_carried;
}

/* A version that we do not know stays a note. */
static void unwrap_boot_id(struct normalizer *normalizer, struct span note, struct record *record)
{
	struct cursor contents = cursor_swapped(note, normalizer->header->foreign_byte_order);
	struct buffer feature = {0};
	uint64_t offset = record->offset;

	if (cursor_u32(&contents) != BOOT_ID_VERSION)
		return;
	feature_put_string(&feature, feature_read_string(&contents));
	*record = encode_feature(&normalizer->copy, FEATURE_BOOT_ID, buffer_span(&feature));
	record->offset = offset;
	buffer_free(&feature);
}

/* simpleperf has its tracing data inside the record, after its size, where perf's follows it. */
static void unwrap_simpleperf_tracing_data(struct normalizer *normalizer, struct record *record)
{
	struct cursor body = record_body(record);
	struct span inside = cursor_bytes(&body, cursor_u32(&body));
	uint64_t offset = record->offset;

	if (body.failed || !inside.size || record->payload.size)
		return;

	char *blob = memory_copy(inside); /* the record may be in the buffer that is rewritten */

	*record = encode_tracing_data(&normalizer->copy, span_of(blob, inside.size));
	record->offset = offset;
	free(blob);
}

/*
 * Before Linux 3.16, as in RHEL 7.0, the path starts where prot and flags are now. No prot has a
 * byte that is a path's first.
 */
static void fixup_old_mmap2(struct normalizer *normalizer, struct record *record)
{
	struct cursor cursor = record_body(record);

	cursor_skip(&cursor, MMAP2_PROT_OFFSET - RECORD_HEADER_SIZE);

	uint8_t first = cursor_u8(&cursor);

	if ((first != '/' && first != '[') || record->size + 8 > RECORD_MAX_SIZE)
		return;

	uint32_t rest = record->size - MMAP2_PROT_OFFSET;
	uint32_t prot = PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);

	resize(normalizer, record, record->size + 8);

	uint8_t *fields = normalizer->copy.data + MMAP2_PROT_OFFSET;

	memmove(fields + 8, fields, rest);
	store_u32(fields, prot);
	store_u32(fields + 4, MAP_PRIVATE);
}

/* This reader joins deferred call chains, so a later one must not wait for them. */
static void clear_deferral(struct normalizer *normalizer, struct record *record, size_t attr_offset)
{
	size_t offset = attr_offset + ATTR_FLAGS_OFFSET;

	if (offset + sizeof(uint64_t) <= record->size &&
	    load_u64(record->data + offset) & ATTR_DEFERRAL_FLAGS) {
		uint8_t *flags = make_writable(normalizer, record) + offset;

		store_u64(flags, load_u64(flags) & ~ATTR_DEFERRAL_FLAGS);
	}
}

/*
 * A counting event has an id field in a file. In a pipe, perf script takes that for sampling and
 * stops.
 */
static void fixup_counting_attr(struct normalizer *normalizer, struct record *record)
{
	struct perf_event_attr attr = {0};

	if (record->size < RECORD_HEADER_SIZE + PERF_ATTR_SIZE_VER0)
		return; /* the header rejects it */
	memcpy(&attr, record->data + RECORD_HEADER_SIZE, PERF_ATTR_SIZE_VER0);
	if (attr.sample_type == PERF_SAMPLE_IDENTIFIER && !attr.sample_period &&
	    !attr.sample_id_all)
		store_u64(make_writable(normalizer, record) + RECORD_HEADER_SIZE +
				  offsetof(struct perf_event_attr, sample_type),
			  0);
}

static void fixup_event_desc(struct normalizer *normalizer, struct record *record,
			     struct span contents)
{
	const uint8_t *start = record->data;
	struct event_desc_reader reader = event_desc_open(contents);
	struct event_desc desc;

	while (reader.attr_size >= PERF_ATTR_SIZE_VER0 && event_desc_next(&reader, &desc))
		clear_deferral(normalizer, record, (size_t)(desc.attr.data - start));
}

static void skip_string_list(struct cursor *contents)
{
	for (uint32_t count = cursor_u32(contents); count && !contents->failed; count--)
		feature_read_string(contents);
}

/* perf finds this feature's optional parts by the bytes left, so a vendor's padding is fatal. */
static void fixup_topology(struct normalizer *normalizer, struct record *record,
			   struct cursor contents)
{
	struct cursor cpus = cursor_over(normalizer->header->features[FEATURE_NRCPUS]);
	uint32_t cpu_count = cursor_u32(&cpus);

	skip_string_list(&contents);
	skip_string_list(&contents);
	if (cursor_left(&contents) >= 8)
		cursor_array(&contents, cpu_count, 2 * sizeof(uint32_t));
	if (!contents.failed && cursor_left(&contents) && cursor_left(&contents) < 8)
		resize(normalizer, record, record->size - (uint32_t)cursor_left(&contents));
}

/* False for a feature that has no meaning outside its container, or that would stop stock perf. */
static bool fixup_feature(struct normalizer *normalizer, struct record *record)
{
	struct span contents;
	uint64_t id;

	(void)feature_parse(record, &id, &contents);
	if (!contents.size) /* it ends the features; its id varies with the writer */
		return id == FEATURE_BRANCH_STACK || id == FEATURE_STAT ||
		       (id == FEATURE_FIRST_LATE && !normalizer->header->file_mode);
	if (id == FEATURE_EVENT_DESC)
		fixup_event_desc(normalizer, record, contents);
	if (id == FEATURE_CPU_TOPOLOGY)
		fixup_topology(normalizer, record, cursor_over(contents));
	if (normalizer->header->foreign_byte_order && swap_must_drop_feature(id))
		return false;
	return id > FEATURE_BUILD_ID && id != FEATURE_AUXTRACE && id != FEATURE_DIR_FORMAT &&
	       id != FEATURE_COMPRESSED;
}

/* In a pipe, stock perf accepts neither kallsyms nor spare bytes in the tracing data. */
static void fixup_tracing_data(struct normalizer *normalizer, struct source *source,
			       struct record *record)
{
	struct tracing_data tracing;

	if (record->payload.size > LIMIT_TRACING_DATA_SIZE) {
		source_refuse(source, "its tracing data is larger than the limit of %zu MiB",
			      LIMIT_TRACING_DATA_SIZE / MIB);
		return;
	}
	if (!tracing_parse(record->payload, &tracing)) {
		normalizer->tracing_data_is_malformed = true;
	} else if (tracing.kallsyms.size ||
		   (normalizer->header->file_mode &&
		    round_up_8(tracing.parsed_size) != record->payload.size)) {
		struct buffer blob = {0};
		uint64_t offset = record->offset;

		tracing_serialize(&tracing, &blob);
		*record = encode_tracing_data(&normalizer->copy, buffer_span(&blob));
		record->offset = offset;
		buffer_free(&blob);
	}
	tracing_free(&tracing);
}

/* A file's EVENT_DESC can be too large for a pipe, where stock perf then misses the names. */
static void add_event_names(struct normalizer *normalizer, const struct record *record)
{
	const struct stream_header *header = normalizer->header;
	struct cursor body = record_body(record);

	if (header->file_mode && record->size > UINT16_MAX &&
	    cursor_u64(&body) == FEATURE_EVENT_DESC) {
		normalizer->added.size = 0;
		encode_event_names(&normalizer->added, header->events.items, header->events.count);
		normalizer->added_left = buffer_span(&normalizer->added);
	}
}

bool normalize_next_added(struct normalizer *normalizer, struct record *record)
{
	return record_next(&normalizer->added_left, record);
}

/* Such samples were not held back, because some writers never declare their ids. */
static void report_stray_samples(struct normalizer *normalizer, struct source *source,
				 const struct record *record)
{
	if (!normalizer->took_stray_sample || normalizer->header->events.count == 1)
		return;
	normalizer->took_stray_sample = false;
	source_damaged(source,
		       "its second event is declared too late (at byte %llu), after samples with "
		       "other ids were taken for the first event's",
		       (unsigned long long)record->offset);
}

static enum normalize_result reject(struct source *source, const struct record *record)
{
	const char *name = record_type_name(record->type);

	source_damaged(source, "skipped a malformed %s record (at byte %llu)",
		       name ? name : "kernel", (unsigned long long)record->offset);
	return NORMALIZE_DROP;
}

static enum normalize_result normalize_tool_record(struct normalizer *normalizer,
						   struct source *source, struct record *record)
{
	struct span carried;

	if (record_note(record, NOTE_INCOMPLETE, &carried)) {
		source_damaged(
			source,
			"it was converted from a stream that was cut short or damaged, so records are missing");
		return NORMALIZE_DROP;
	}
	if (record_note(record, NOTE_CARRIED, &carried)) {
		if (!unwrap_carried(normalizer, source, carried, record))
			return NORMALIZE_DROP;
		if (normalizer->header->foreign_byte_order)
			swap_record(make_writable(normalizer, record), record, normalizer->header);
	}
	if (record_note(record, NOTE_BOOT_ID, &carried))
		unwrap_boot_id(normalizer, carried, record);
	if (record->type == RECORD_TRACING_DATA || record->type == RECORD_SIMPLEPERF_TRACING_DATA)
		unwrap_simpleperf_tracing_data(normalizer, record);
	if (!record_is_well_formed(record))
		return reject(source, record);
	if (record->type == RECORD_FEATURE && !fixup_feature(normalizer, record))
		return NORMALIZE_DROP;
	if (record->type == RECORD_ATTR)
		clear_deferral(normalizer, record, RECORD_HEADER_SIZE);
	if (record->type == RECORD_ATTR && normalizer->header->file_mode)
		fixup_counting_attr(normalizer, record);
	if (record->type == RECORD_TRACING_DATA)
		fixup_tracing_data(normalizer, source, record);
	if (source_is_stopped(source))
		return NORMALIZE_DROP;
	switch (header_apply(normalizer->header, record)) {
	case HEADER_OK:
		add_event_names(normalizer, record);
		report_stray_samples(normalizer, source, record);
		return NORMALIZE_DELIVER;
	case HEADER_TOO_MANY_EVENTS:
		source_refuse(source, "it declares more events than the limit of %d", LIMIT_EVENTS);
		return NORMALIZE_DROP;
	case HEADER_TOO_MANY_IDS:
		source_refuse(source, "it declares more event ids than the limit of %zu",
			      LIMIT_IDS);
		return NORMALIZE_DROP;
	default:
		return reject(source, record);
	}
}

enum normalize_result normalize_record(struct normalizer *normalizer, struct source *source,
				       struct record *record)
{
	const struct stream_header *header = normalizer->header;

	if (record_is_from_kernel(record)) {
		record->event = normalize_find_event(header, record);
		if (record->type == PERF_RECORD_MMAP2 && !header->foreign_byte_order)
			fixup_old_mmap2(normalizer, record);
		if (record->type != PERF_RECORD_SAMPLE && !header->foreign_byte_order)
			fixup_trailer(normalizer, record);
		if (record->type == PERF_RECORD_SAMPLE)
			normalizer->took_stray_sample |=
				header_id_is_stray(header, id_of(header, record));
		if (!record->event)
			return NORMALIZE_UNDECLARED;
		if (!header->foreign_byte_order && mmap_has_false_build_id_flag(record)) {
			record->misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
			record_set_misc(make_writable(normalizer, record), record->misc);
		}
	}
	if (header->foreign_byte_order)
		swap_record(make_writable(normalizer, record), record, header);
	if (!record_is_from_kernel(record))
		return normalize_tool_record(normalizer, source, record);
	return record_is_well_formed(record) ? NORMALIZE_DELIVER : reject(source, record);
}

void normalize_end_stream(struct normalizer *normalizer, struct source *source)
{
	const struct stream_header *header = normalizer->header;
	bool has_tracepoints = false;

	vector_for_each(event, &header->events)
		has_tracepoints |= (*event)->attr.type == PERF_TYPE_TRACEPOINT;
	if (normalizer->tracing_data_is_malformed && has_tracepoints)
		source_damaged(source,
			       "its tracing data is damaged, so its tracepoints cannot be decoded");
	else if (normalizer->tracing_data_is_malformed)
		diag_warn("%s: its tracing data is not in a known format", header->input);
	if (normalizer->carried.size < normalizer->carried_size && !source->context->incomplete)
		source_damaged(source, "it ends inside a carried record");
	normalizer->tracing_data_is_malformed = normalizer->took_stray_sample = false;
	normalizer->carried.size = normalizer->carried_size = 0;
}

void normalizer_free(struct normalizer *normalizer)
{
	buffer_free(&normalizer->copy);
	buffer_free(&normalizer->added);
	buffer_free(&normalizer->carried);
}
