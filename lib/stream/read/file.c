#include "stream/read/file.h"

#include "base/memory.h"
#include "stream/bounds.h"
#include "stream/feature.h"
#include "stream/read/framer.h"
#include "stream/read/start.h"
#include "stream/tracing.h"

#define EVENT_TYPE_ENTRY_SIZE 72
#define BUILD_ID_FIXED_SIZE 36

struct file {
	struct source *source;
	uint64_t start, size; /* within the source */
	bool swap;
	struct file_layout *layout;
	struct spool *preamble;
	struct buffer contents, record;
	uint64_t bytes_loaded;
	struct map undescribed; /* the numbers of its tracepoints, until tracing data is read */
};

static struct file_section read_section(struct cursor *cursor)
{
	struct file_section section = {.offset = cursor_u64(cursor)};

	section.size = cursor_u64(cursor);
	return section;
}

static bool is_within(const struct file *file, struct file_section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

/* The cursor has failed if the section is not all there. */
static struct cursor load(struct file *file, struct file_section section, struct buffer *into)
{
	struct cursor missing = cursor_over(span_of(NULL, 0));

	cursor_fail(&missing);
	into->size = 0;
	/* Valid sections do not overlap. The limit stops a file from loading them over and over. */
	if (!is_within(file, section) || (file->bytes_loaded += section.size) > 2 * file->size ||
	    !source_read_at(file->source, file->start + section.offset,
			    buffer_extend(into, section.size), section.size))
		return missing;
	file->layout->end = max_u64(file->layout->end, file->start + section.offset + section.size);
	return cursor_swapped(buffer_span(into), file->swap);
}

static void put_number(struct file *file, uint64_t value, unsigned size)
{
	buffer_put_ordered(&file->record, value, size, file->swap != HOST_IS_BIG_ENDIAN);
}

static void begin_record(struct file *file, uint32_t type, uint16_t misc, size_t body_size)
{
	size_t size = RECORD_HEADER_SIZE + body_size;

	file->record.size = 0;
	put_number(file, type, 4);
	put_number(file, misc, 2);
	put_number(file, size <= UINT16_MAX ? size : 0, 2);
}

static void push_record(struct file *file, struct span payload)
{
	struct record record;

	(void)record_from_header(file->record.data, file->swap, &record);
	record.size = (uint32_t)file->record.size;
	record.payload = payload;
	record.offset = file->start;
	spool_push(file->preamble, &record);
}

static void push_attr(struct file *file, struct span attr, struct cursor ids)
{
	size_t room = (RECORD_MAX_SIZE - RECORD_HEADER_SIZE - attr.size) / 8 * 8;
	struct cursor fields = cursor_swapped(attr, file->swap);
	uint32_t type = cursor_u32(&fields);

	cursor_skip(&fields, sizeof(uint32_t));

	struct span rest = span_of(fields.at, cursor_left(&fields));

	if (type == PERF_TYPE_TRACEPOINT)
		map_put_number(&file->undescribed, cursor_u64(&fields), 1);
	do {
		struct span some = cursor_bytes(&ids, min_u64(room, cursor_left(&ids) / 8 * 8));

		begin_record(file, RECORD_ATTR, 0, attr.size + some.size);
		put_number(file, type, 4);
		put_number(file, attr.size, 4); /* the oldest writers left it 0 */
		buffer_put_span(&file->record, rest);
		buffer_put_span(&file->record, some);
		push_record(file, span_of(NULL, 0));
	} while (cursor_left(&ids) >= 8);
}

static bool read_attrs(struct file *file, struct file_section attrs, uint64_t entry_size)
{
	struct buffer entry = {0};
	bool read = entry_size >= PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) &&
		    entry_size <= LIMIT_ATTR_SIZE && entry_size % 8 == 0 && attrs.size &&
		    attrs.size % entry_size == 0;

	if (read && attrs.size / entry_size > LIMIT_EVENTS)
		source_refuse(file->source, "it declares more events than the limit of %d",
			      LIMIT_EVENTS);
	else if (!read)
		source_refuse(
			file->source,
			"its header describes no usable events (at byte %llu); the file is damaged",
			(unsigned long long)file->start + 16);
	for (uint64_t done = 0; read && done < attrs.size && !source_is_stopped(file->source);
	     done += entry_size) {
		struct cursor cursor =
			load(file, (struct file_section){attrs.offset + done, entry_size}, &entry);
		struct span attr = cursor_bytes(&cursor, entry_size - sizeof(struct file_section));
		struct file_section section = read_section(&cursor);

		if (section.size / sizeof(uint64_t) > LIMIT_IDS) {
			source_refuse(file->source,
				      "it declares more event ids than the limit of %zu",
				      LIMIT_IDS);
			break;
		}

		struct cursor ids = load(file, section, &file->contents);

		read = !cursor.failed && !ids.failed;
		if (read)
			push_attr(file, attr, ids);
		else
			source_damaged(
				file->source,
				"cut short or damaged inside its list of events (at byte %llu); nothing can be read",
				(unsigned long long)min_u64(file->source->size,
							    file->start + attrs.offset + done));
	}
	buffer_free(&entry);
	return read && !source_is_stopped(file->source);
}

static void read_event_types(struct file *file, struct file_section section)
{
	if (!section.size || section.size > LIMIT_FEATURE_SIZE)
		return;

	struct cursor entries = load(file, section, &file->contents);

	while (cursor_left(&entries) >= EVENT_TYPE_ENTRY_SIZE) {
		begin_record(file, RECORD_EVENT_TYPE, 0, EVENT_TYPE_ENTRY_SIZE);
		buffer_put_span(&file->record, cursor_bytes(&entries, EVENT_TYPE_ENTRY_SIZE));
		push_record(file, span_of(NULL, 0));
	}
}

/* The entries look like records, but have type 0 and any size. */
static bool push_build_ids(struct file *file, struct cursor entries)
{
	while (cursor_left(&entries)) {
		cursor_skip(&entries, sizeof(uint32_t));

		uint16_t misc = cursor_u16(&entries), size = cursor_u16(&entries);
		struct span body = cursor_bytes(&entries, (uint64_t)size - RECORD_HEADER_SIZE);

		if (entries.failed || size < BUILD_ID_FIXED_SIZE || size >= RECORD_MAX_SIZE)
			return false;
		begin_record(file, RECORD_BUILD_ID, misc, round_up_8(body.size + 1));
		buffer_put_span(&file->record, body);
		buffer_fill(&file->record, 0, round_up_8(body.size + 1) - body.size);
		push_record(file, span_of(NULL, 0));
	}
	return true;
}

/* The blob is in `contents`. */
static void push_tracing_data(struct file *file)
{
	buffer_fill(&file->contents, 0, -file->contents.size % 8);
	begin_record(file, RECORD_TRACING_DATA, 0, 8);
	put_number(file, file->contents.size, 4);
	put_number(file, 0, 4);
	push_record(file, buffer_span(&file->contents));
	map_free(&file->undescribed);
}

static bool read_feature(struct file *file, unsigned id, struct file_section section)
{
	size_t limit = id == FEATURE_TRACING_DATA ? LIMIT_TRACING_DATA_SIZE : LIMIT_FEATURE_SIZE;

	if (section.size > limit && is_within(file, section)) {
		source_refuse(file->source, "feature %u is larger than the limit of %zu MiB", id,
			      limit / MIB);
		return false;
	}

	struct cursor contents = load(file, section, &file->contents);

	if (contents.failed)
		return false;
	if (id == FEATURE_BUILD_ID)
		return push_build_ids(file, contents);
	if (id == FEATURE_DIR_FORMAT) {
		file->layout->has_ring_files = cursor_u64(&contents) != 0;
	} else if (id == FEATURE_TRACING_DATA) {
		push_tracing_data(file);
	} else {
		begin_record(file, RECORD_FEATURE, 0, sizeof(uint64_t) + section.size);
		put_number(file, id, 8);
		buffer_put_span(&file->record, cursor_rest(&contents));
		push_record(file, span_of(NULL, 0));
	}
	return true;
}

/* The bitmap is an array of the writer's longs. Where the HOSTNAME bit is shows their size. */
static size_t list_features(const struct file *file, struct span bitmap, uint8_t ids[FEATURE_COUNT])
{
	size_t count = 0;

	for (unsigned attempt = 0; attempt < 3; attempt++) {
		struct cursor words = cursor_swapped(bitmap, file->swap);
		unsigned bits = attempt == 1 ? 32 : 64;

		count = 0;
		for (unsigned first = 0; cursor_left(&words); first += bits) {
			for (uint64_t word = bits == 32 ? cursor_u32(&words) : cursor_u64(&words);
			     word; word &= word - 1)
				ids[count++] = (uint8_t)(first + __builtin_ctzll(word));
		}
		if (memchr(ids, FEATURE_HOSTNAME, count))
			break;
	}
	return count;
}

static void read_features(struct file *file, struct span bitmap, uint64_t table_offset)
{
	uint8_t ids[FEATURE_COUNT];
	size_t count = list_features(file, bitmap, ids), missing = 0;
	struct buffer table = {0};
	struct cursor sections =
		load(file, (struct file_section){table_offset, count * sizeof(struct file_section)},
		     &table);

	for (size_t i = 0; i < count && !source_is_stopped(file->source); i++) {
		struct file_section section = read_section(&sections);

		missing += sections.failed || !read_feature(file, ids[i], section);
	}
	if (missing) {
		source_damaged(file->source,
			       "%zu of its %zu features are cut off or damaged (from byte %llu); "
			       "event names, build ids or tracepoint formats may be missing",
			       missing, count,
			       (unsigned long long)min_u64(file->source->size,
							   file->start + table_offset));
		file->layout->end = file->source->size;
	}
	buffer_free(&table);
}

static bool read_sections(struct file *file, struct cursor header)
{
	uint64_t entry_size = cursor_u64(&header);
	struct file_section attrs = read_section(&header), data = read_section(&header);
	struct file_section event_types = read_section(&header);
	struct file_layout *layout = file->layout;

	if (data.offset < OLD_FILE_HEADER_SIZE) {
		source_refuse(
			file->source,
			"its header puts its records inside itself (at byte %llu); the file is damaged",
			(unsigned long long)file->start + 40);
		return false;
	}
	if (!read_attrs(file, attrs, entry_size))
		return false;
	read_event_types(file, event_types);
	data.offset = min_u64(data.offset, INT64_MAX / 2);
	data.size = min_u64(data.size, INT64_MAX / 2);
	layout->data_start = file->start + data.offset;
	layout->data_end = data.size ? layout->data_start + data.size : UINT64_MAX;
	layout->end = max_u64(layout->end, layout->data_end);
	if (data.size)
		read_features(file, cursor_rest(&header), data.offset + data.size);
	else
		source_damaged(
			file->source,
			"its recorder was killed before it finished the file (data size 0 at byte %llu); "
			"every whole record is read, but event names, build ids and tracepoint formats are missing",
			(unsigned long long)file->start + 48);
	if (file->undescribed.count && file->source->context->incomplete) {
		file->contents.size = 0;
		tracing_placeholder(&file->undescribed, file->swap != HOST_IS_BIG_ENDIAN,
				    &file->contents);
		push_tracing_data(file);
	}
	return !source_is_stopped(file->source);
}

bool file_read_preamble(struct source *source, bool swap, struct file_layout *layout,
			struct spool *preamble)
{
	struct cursor start = cursor_swapped(source_view(source), swap);
	struct file file = {.source = source,
			    .start = source_offset(source),
			    .swap = swap,
			    .layout = layout,
			    .preamble = preamble};
	struct buffer header_bytes = {0};
	bool usable = false;

	cursor_skip(&start, sizeof(uint64_t));

	uint64_t header_size = cursor_u64(&start);

	*layout = (struct file_layout){0};
	if (!source_make_seekable(source))
		return false;
	file.size = source->size - min_u64(file.start, source->size);

	struct cursor header = load(&file, (struct file_section){0, header_size}, &header_bytes);

	cursor_skip(&header, 2 * sizeof(uint64_t));
	if (header.failed)
		source_damaged(source,
			       "cut short inside the header (at byte %llu); nothing can be read",
			       (unsigned long long)source->size);
	else
		usable = read_sections(&file, header);
	buffer_free(&header_bytes);
	buffer_free(&file.contents);
	buffer_free(&file.record);
	map_free(&file.undescribed);
	source_seek(source, usable ? layout->data_start : UINT64_MAX);
	return usable;
}
