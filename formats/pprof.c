/*
 * pprof's profile.proto, gzipped.
 *
 * Processes map one object at different addresses, so locations are given by file offset and each
 * object has one mapping that starts at its own offset. Every event has two sample types, its
 * samples and its period; a sample is zero in those of the other events.
 */
#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>

#include "aggregate/collector.h"
#include "base/text.h"
#include "formats/format.h"

#define PAGE_MASK ((uint64_t)4095)
#define GZIP_WINDOW_BITS (15 + 16)

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING_TABLE,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_SAMPLE_TYPE,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_STR,

	MAPPING_ID = 1,
	MAPPING_MEMORY_START,
	MAPPING_MEMORY_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_FILENAME,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILENAMES,
	MAPPING_HAS_LINE_NUMBERS,
	MAPPING_HAS_INLINE_FRAMES,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION_ID = 1,
	LINE_LINE,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILENAME = 4,
	FUNCTION_START_LINE,
};

struct dso_summary {
	uint64_t lowest, highest;
	uint64_t samples; /* that were taken in it */
	bool has_lines, has_inlines;
};

struct pprof {
	struct output *output;
	const struct profile *profile;
	const struct locations *locations;
	z_stream gzip;
	struct buffer encoded, message, part; /* three depths of nesting */
	struct buffer text;
	struct intern strings;
	struct map functions; /* ids, by name and file */
	VECTOR(const struct profile_event *) sampled;
	VECTOR(struct dso_summary) dsos; /* by dso */
};

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_put_varint(out, field << 3);
	buffer_put_varint(out, value);
}

static void put_bytes(struct buffer *out, unsigned field, struct span bytes)
{
	buffer_put_varint(out, field << 3 | 2);
	buffer_put_varint(out, bytes.size);
	buffer_put_span(out, bytes);
}

/* Moves a finished message or packed list into the one that holds it. */
static void nest(struct buffer *out, unsigned field, struct buffer *inner)
{
	put_bytes(out, field, buffer_span(inner));
	inner->size = 0;
}

static void compress_profile(struct pprof *pprof, int flush)
{
	struct buffer *out = &pprof->output->buffer;

	pprof->gzip.next_in = pprof->encoded.data;
	pprof->gzip.avail_in = (uInt)pprof->encoded.size;
	do {
		pprof->gzip.avail_out = 64 * KIB;
		pprof->gzip.next_out = buffer_extend(out, pprof->gzip.avail_out);
		(void)deflate(&pprof->gzip, flush); /* it fails only if misused */
		out->size -= pprof->gzip.avail_out;
		output_flush_if_full(pprof->output);
	} while (!pprof->gzip.avail_out);
	pprof->encoded.size = 0;
}

static void finish_message(struct pprof *pprof, unsigned field)
{
	nest(&pprof->encoded, field, &pprof->message);
	if (pprof->encoded.size >= 64 * KIB)
		compress_profile(pprof, Z_NO_FLUSH);
}

/* The schema wants UTF-8, and pprof prints names as they are. New text joins the table at once. */
static uint32_t string_index(struct pprof *pprof, const char *text)
{
	size_t known = pprof->strings.keys.count;
	uint32_t index = intern_add(&pprof->strings, span_of_string(text));

	if (index == known) {
		text_escaped(&pprof->text, span_of_string(text));
		nest(&pprof->encoded, PROFILE_STRING_TABLE, &pprof->text);
	}
	return index;
}

static void put_string(struct pprof *pprof, struct buffer *out, unsigned field, const char *text)
{
	put_number(out, field, string_index(pprof, text));
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, bool is_time)
{
	put_string(pprof, &pprof->message, VALUE_TYPE_TYPE, type);
	put_string(pprof, &pprof->message, VALUE_TYPE_UNIT, is_time ? "nanoseconds" : "count");
	finish_message(pprof, field);
}

static void put_sample_types(struct pprof *pprof)
{
	if (!pprof->sampled.count) {
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", false);
		return;
	}
	vector_for_each(entry, &pprof->sampled) {
		const struct profile_event *event = *entry;
		char *samples = pprof->sampled.count == 1
					? string_copy("samples")
					: string_format("%s_samples", event->name);

		put_value_type(pprof, PROFILE_SAMPLE_TYPE, samples, false);
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, event->name, event->in_nanoseconds);
		free(samples);
	}

	const struct profile_event *first = pprof->sampled.items[0];

	put_value_type(pprof, PROFILE_PERIOD_TYPE, first->name, first->in_nanoseconds);
	put_number(&pprof->encoded, PROFILE_PERIOD, first->sum.period / first->sum.samples);
	put_string(pprof, &pprof->encoded, PROFILE_DEFAULT_SAMPLE_TYPE, first->name);
}

static uint64_t cut_location_id(const struct pprof *pprof)
{
	return pprof->locations->table.keys.count + 1;
}

static void put_label(struct pprof *pprof, const char *key, uint32_t value)
{
	put_string(pprof, &pprof->part, LABEL_KEY, key);
	put_string(pprof, &pprof->part, LABEL_STR, string_at(pprof->locations, value));
	nest(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void put_labels(struct pprof *pprof, const struct sample_origin *origin)
{
	size_t count;
	const struct profile_label *labels = label_set_at(pprof->locations, origin->labels, &count);

	put_label(pprof, "comm", origin->comm);
	for (size_t i = 0; i < count; i++)
		put_label(pprof, string_at(pprof->locations, labels[i].key), labels[i].value);
}

static void put_samples(struct pprof *pprof, size_t position)
{
	const struct profile_event *event = pprof->sampled.items[position];
	struct buffer *part = &pprof->part;

	for (size_t number = 0; number < event->weights.count; number++) {
		const struct profile_stack *stack = stack_at(event, number);

		for (size_t i = 0, depth = stack_depth(event, number); i < depth; i++)
			buffer_put_varint(part, stack->locations[i] + 1ULL);
		if (stack->cut)
			buffer_put_varint(part, cut_location_id(pprof));
		nest(&pprof->message, SAMPLE_LOCATION_ID, part);
		pprof->dsos.items[location_at(pprof->locations, stack->locations[0])->dso]
			.samples += event->weights.items[number].samples;

		buffer_fill(part, 0, 2 * position);
		buffer_put_varint(part, event->weights.items[number].samples);
		buffer_put_varint(part, event->weights.items[number].period);
		buffer_fill(part, 0, 2 * (pprof->sampled.count - 1 - position));
		nest(&pprof->message, SAMPLE_VALUE, part);

		put_labels(pprof, origin_at(pprof->profile, stack->origin));
		finish_message(pprof, PROFILE_SAMPLE);
	}
}

/* pprof's functions have a file, so one function whose lines lie in two files becomes two. */
static uint64_t function_id(struct pprof *pprof, const char *name, const char *file,
			    uint32_t start_line)
{
	uint64_t name_index = string_index(pprof, name), file_index = string_index(pprof, file);
	uint64_t key = name_index << 32 | file_index, id = map_get_number(&pprof->functions, key);

	if (id)
		return id;
	id = pprof->functions.count + 1;
	map_put_number(&pprof->functions, key, id);
	/* There is no system name: given an equal one, pprof would strip template arguments. */
	put_number(&pprof->part, FUNCTION_ID, id);
	put_number(&pprof->part, FUNCTION_NAME, name_index);
	put_number(&pprof->part, FUNCTION_FILENAME, file_index);
	put_number(&pprof->part, FUNCTION_START_LINE, start_line);
	nest(&pprof->encoded, PROFILE_FUNCTION, &pprof->part);
	return id;
}

static void put_line(struct pprof *pprof, const char *name, const char *file, uint32_t line,
		     uint32_t start_line)
{
	uint64_t function = function_id(pprof, name, file, start_line);

	put_number(&pprof->part, LINE_FUNCTION_ID, function);
	put_number(&pprof->part, LINE_LINE, line);
	nest(&pprof->message, LOCATION_LINE, &pprof->part);
}

static void put_location(struct pprof *pprof, uint32_t number)
{
	const struct locations *locations = pprof->locations;
	const struct location *location = location_at(locations, number);
	struct dso_summary *summary = &pprof->dsos.items[location->dso];

	put_number(&pprof->message, LOCATION_ID, number + 1ULL);
	put_number(&pprof->message, LOCATION_MAPPING_ID, location->dso + 1ULL);
	put_number(&pprof->message, LOCATION_ADDRESS, location->address);
	for (uint32_t i = 0; i < location->frame_count; i++) {
		const struct profile_frame *frame = &location->frames[i];
		uint32_t name = function_at(locations, frame->function)->name;

		/* pprof shows a location without lines under its object's name. */
		if (name != STRING_UNKNOWN || frame->file || location->frame_count > 1)
			put_line(pprof, string_at(locations, name),
				 frame->file ? string_at(locations, frame->file) : "", frame->line,
				 frame->start_line);
		summary->has_lines |= frame->file != STRING_UNKNOWN;
	}
	finish_message(pprof, PROFILE_LOCATION);
	summary->has_inlines |= location->frame_count > 1;
	if (location->address && (!summary->highest || location->address < summary->lowest))
		summary->lowest = location->address;
	summary->highest = max_u64(summary->highest, location->address);
}

static void put_cut_location(struct pprof *pprof)
{
	put_number(&pprof->message, LOCATION_ID, cut_location_id(pprof));
	put_line(pprof, CUT_FRAME_NAME, "", 0, 0);
	finish_message(pprof, PROFILE_LOCATION);
}

static void put_mapping(struct pprof *pprof, uint32_t number)
{
	const struct profile_dso *dso = dso_at(pprof->locations, number);
	const struct dso_summary *summary = &pprof->dsos.items[number];
	uint64_t start = summary->lowest & ~PAGE_MASK, last = summary->highest | PAGE_MASK;
	struct buffer *out = &pprof->message;
	char id[BUILD_ID_TEXT_SIZE];

	put_number(out, MAPPING_ID, number + 1ULL);
	put_number(out, MAPPING_MEMORY_START, start);
	put_number(out, MAPPING_MEMORY_LIMIT, last + (last != UINT64_MAX));
	put_number(out, MAPPING_FILE_OFFSET, dso->in_kernel ? 0 : start);
	put_string(pprof, out, MAPPING_FILENAME, string_at(pprof->locations, dso->path));
	if (dso->build_id.size)
		put_string(pprof, out, MAPPING_BUILD_ID, build_id_text(&dso->build_id, id));
	/* Even with no names, or pprof would take them from whatever file has that path now. */
	put_number(out, MAPPING_HAS_FUNCTIONS, true);
	put_number(out, MAPPING_HAS_FILENAMES, summary->has_lines);
	put_number(out, MAPPING_HAS_LINE_NUMBERS, summary->has_lines);
	put_number(out, MAPPING_HAS_INLINE_FRAMES, summary->has_inlines);
	finish_message(pprof, PROFILE_MAPPING);
}

/* pprof takes the first mapping for the program, so that is the busiest one that is no library. */
static void put_mappings(struct pprof *pprof)
{
	uint32_t count = (uint32_t)pprof->dsos.count, program = 0;
	uint64_t most = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct profile_dso *dso = dso_at(pprof->locations, i);
		const char *name = string_at(pprof->locations, dso->name);

		if (!dso->in_kernel && *name != '[' && !strstr(name, ".so") &&
		    pprof->dsos.items[i].samples >= most) {
			most = pprof->dsos.items[i].samples;
			program = i;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		put_mapping(pprof, (program + i) % count);
}

static void put_comment(struct pprof *pprof, const struct profile_event *event)
{
	struct buffer comment = {0};

	text_format(&comment, "%s: %" PRIu64 " samples", event->name, event->sum.samples);
	if (profile_never_counted(event)) {
		buffer_put_string(&comment, "; not counted");
	} else if (event->has_readings) {
		text_format(&comment, "; counted %.15g%s%s", event->reading, event->unit ? " " : "",
			    event->unit ? event->unit : "");
		profile_put_scaling(&comment, event);
	}
	profile_put_caveats(&comment, event);
	put_string(pprof, &pprof->encoded, PROFILE_COMMENT, buffer_string(&comment));
	buffer_free(&comment);
}

static void put_profile(struct pprof *pprof)
{
	const struct locations *locations = pprof->locations;
	bool any_cut = false;

	string_index(pprof, "");
	vector_extend(&pprof->dsos, locations->dsos.keys.count);
	vector_for_each(event, &pprof->profile->events) {
		if ((*event)->sum.samples)
			vector_push(&pprof->sampled, *event);
		any_cut |= (*event)->cut_samples > 0;
		put_comment(pprof, *event);
	}
	put_sample_types(pprof);
	if (pprof->profile->span.first)
		put_number(&pprof->encoded, PROFILE_TIME_NANOS, pprof->profile->span.first);
	put_number(&pprof->encoded, PROFILE_DURATION_NANOS, pprof->profile->duration_ns);
	for (size_t i = 0; i < pprof->sampled.count; i++)
		put_samples(pprof, i);
	for (uint32_t i = 0; i < locations->table.keys.count; i++)
		put_location(pprof, i);
	if (any_cut)
		put_cut_location(pprof);
	put_mappings(pprof);
}

static void write_pprof(struct output *output, const struct profile *profile, void *context)
{
	struct pprof pprof = {
		.output = output, .profile = profile, .locations = &profile->locations};

	(void)context;
	if (deflateInit2(&pprof.gzip, 3, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		memory_exhausted();
	put_profile(&pprof);
	compress_profile(&pprof, Z_FINISH);
	(void)deflateEnd(&pprof.gzip);
	buffer_free(&pprof.encoded);
	buffer_free(&pprof.message);
	buffer_free(&pprof.part);
	buffer_free(&pprof.text);
	intern_free(&pprof.strings);
	map_free(&pprof.functions);
	vector_free(&pprof.sampled);
	vector_free(&pprof.dsos);
}

static struct consumer *pprof_create(struct session *session, struct output *output,
				     const struct format_options *options)
{
	const struct collector_options collect = {
		.profile.origin_fields = ORIGIN_LABELS,
		.profile.locations = {.lines = true, .start_lines = true, .addresses = true},
		.inlines_without_stacks = true,
		.write = write_pprof,
	};

	(void)options;
	return collector_create(session, output, &collect);
}

const struct output_format pprof_output_format = {
	.name = "pprof", .create = pprof_create, .output_kind = OUTPUT_BINARY};
