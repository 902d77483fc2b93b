#include "formats/perf_data.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/intern.h"
#include "base/io.h"
#include "base/temp.h"
#include "stream/encode.h"
#include "stream/feature.h"
#include "stream/write/writer.h"

struct file_header {
	uint64_t magic, size, attr_entry_size;
	struct file_section attrs, data, event_types;
	unsigned long features[FEATURE_COUNT / (8 * sizeof(long))];
};

struct perf_data {
	const struct stream_header *stream;
	struct output *output; /* `destination`, or `temporary` */
	struct output *destination, temporary;
	struct file_header header;
	size_t ids_written, events_written;

	struct buffer made[FEATURE_FIRST_LATE]; /* the features that are gathered from records */
	struct intern id_paths;
	VECTOR(struct build_id) ids; /* by path: the latest */
	uint64_t first_time, last_time;
	bool has_counts;
	struct buffer scratch;
};

static uint64_t position(const struct perf_data *file)
{
	return file->output->written + file->output->buffer.size;
}

static bool can_rewrite_start(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode)) &&
	       lseek(fd, 0, SEEK_CUR) == 0 && !(fcntl(fd, F_GETFL) & O_APPEND);
}

struct perf_data *perf_data_create(struct output *output, const struct stream_header *header)
{
	bool direct = can_rewrite_start(output->fd);
	int fd = direct ? -1 : temp_open();

	if (!direct && fd < 0)
		return NULL;

	struct perf_data *file = memory_new(struct perf_data);

	file->stream = header;
	file->destination = output;
	file->temporary = (struct output){.fd = fd, .name = temp_directory()};
	file->output = direct ? output : &file->temporary;
	file->header = (struct file_header){.magic = PERF_MAGIC,
					    .size = FILE_HEADER_SIZE,
					    .attr_entry_size = ATTR_PORTABLE_SIZE +
							       sizeof(struct file_section)};
	return file;
}

static void warn_if_attr_is_cut(const struct event *event)
{
	for (size_t i = ATTR_PORTABLE_SIZE; i < event->attr_bytes.size; i++) {
		if (event->attr_bytes.data[i]) {
			diag_repeated(
				"%s: the newest fields of its attr are left out, or older perf would refuse the file",
				event->name);
			return;
		}
	}
}

static void write_attrs(struct perf_data *file)
{
	struct buffer *out = &file->output->buffer;
	struct file_section ids = {position(file), 0};

	vector_for_each(event, &file->stream->events)
		buffer_put(out, (*event)->ids.items, (*event)->ids.count * sizeof(uint64_t));
	file->header.attrs = (struct file_section){
		position(file), file->stream->events.count * file->header.attr_entry_size};
	vector_for_each(event, &file->stream->events) {
		ids = (struct file_section){ids.offset + ids.size,
					    (*event)->ids.count * sizeof(uint64_t)};
		warn_if_attr_is_cut(*event);
		event_put_attr(out, *event, ATTR_PORTABLE_SIZE);
		/* In a file perf wants an id field even of events that only count. */
		if (!(*event)->attr.sample_type && !(*event)->attr.sample_id_all &&
		    !(*event)->attr.sample_period)
			store_u64(out->data + out->size - ATTR_PORTABLE_SIZE +
					  offsetof(struct perf_event_attr, sample_type),
				  PERF_SAMPLE_IDENTIFIER);
		buffer_put(out, &ids, sizeof(ids));
	}
	file->ids_written = file->stream->id_count;
	file->events_written = file->stream->events.count;
}

static void start_data(struct perf_data *file)
{
	struct buffer *out = &file->output->buffer;

	if (file->header.data.offset)
		return;
	buffer_fill(out, 0, sizeof(file->header));
	write_attrs(file);
	file->header.data.offset = position(file);
	memcpy(out->data, &file->header, sizeof(file->header));
}

/* Adds to a feature that is a count of `count_size` bytes and that many entries. */
static void add_entries(struct buffer *feature, size_t count_size, uint64_t count,
			struct span entries)
{
	if (!feature->size)
		buffer_fill(feature, 0, count_size);
	if (count_size == sizeof(uint64_t))
		store_u64(feature->data, load_u64(feature->data) + count);
	else
		store_u32(feature->data, load_u32(feature->data) + (uint32_t)count);
	buffer_put_span(feature, entries);
}

static void write_record(void *context, const struct record *record)
{
	struct perf_data *file = context;

	start_data(file);
	if (record->type == RECORD_AUXTRACE) {
		const struct file_section entry = {position(file), record->size};

		add_entries(&file->made[FEATURE_AUXTRACE], sizeof(uint64_t), 1,
			    span_of(&entry, sizeof(entry)));
	}
	buffer_put_span(&file->output->buffer, record_bytes(record));
	record_write_payload(record, file->output);
	output_flush_if_full(file->output);
}

/* The feature holds one id for each path. False for another id, whose record must stay. */
static bool list_build_id(struct perf_data *file, const struct build_id_record *entry)
{
	/* A guest's modules have the same paths as the host's. */
	char *key = cpumode_is_guest(entry->cpumode)
			    ? string_format("%d:%s", entry->pid, entry->path)
			    : string_copy(entry->path);
	uint32_t number = intern_add(&file->id_paths, span_of_string(key));

	free(key);
	if (number == file->ids.count) {
		vector_push(&file->ids, entry->id);
		encode_build_id(&file->made[FEATURE_BUILD_ID], entry);
	}

	bool is_listed = build_id_equal(&file->ids.items[number], &entry->id);

	file->ids.items[number] = entry->id;
	return is_listed;
}

static void list_mapping(struct perf_data *file, const struct record *record)
{
	struct mmap_record mmap;

	/* perf looks for a listed vDSO only in its cache; an unlisted one it takes from itself. */
	if (!mmap_parse(record, &mmap) || !mmap.build_id.size || strcmp(mmap.path, "[vdso]") == 0)
		return;
	if (cpumode_is_guest(mmap.cpumode))
		return;
	if (strncmp(mmap.path, KERNEL_NAME, strlen(KERNEL_NAME)) == 0)
		mmap.path = KERNEL_NAME;
	if (intern_find(&file->id_paths, span_of_string(mmap.path)) == INTERN_ABSENT)
		(void)list_build_id(file, &(struct build_id_record){-1, mmap.cpumode, mmap.build_id,
								    mmap.path});
}

/* A pipe may send the BPF features in several parts. True for one that goes in the data section. */
static bool gather_feature(struct perf_data *file, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t id = cursor_u64(&body);
	uint32_t count = cursor_u32(&body);

	if (id == FEATURE_BPF_PROG_INFO || id == FEATURE_BPF_BTF)
		add_entries(&file->made[id], sizeof(uint32_t), count, cursor_rest(&body));
	return id == FEATURE_BOOT_ID;
}

/* Collects what the features need from the record, and says whether it goes in the data section. */
static bool belongs_in_data(struct perf_data *file, const struct record *record)
{
	struct build_id_record entry;
	uint64_t time;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		time = record_time(record);
		if (time && (!file->first_time || time < file->first_time))
			file->first_time = time;
		file->last_time = max_u64(file->last_time, time);
		return true;
	case PERF_RECORD_MMAP2:
		list_mapping(file, record);
		return true;
	case RECORD_STAT_CONFIG:
		file->has_counts = true;
		return true;
	case RECORD_BUILD_ID:
		return !build_id_parse(record, &entry) || !list_build_id(file, &entry);
	case RECORD_FEATURE:
		return gather_feature(file, record);
	default:
		return record->type != RECORD_ATTR && record->type != RECORD_TRACING_DATA &&
		       record->type != RECORD_EVENT_TYPE;
	}
}

bool perf_data_put(struct perf_data *file, const struct record *record)
{
	if (belongs_in_data(file, record))
		record_make_portable(record, &file->scratch, write_record, file);
	return !file->output->failed;
}

static bool samples_branches(const struct stream_header *stream)
{
	vector_for_each(event, &stream->events) {
		if (event_has(*event, PERF_SAMPLE_BRANCH_STACK))
			return true;
	}
	return false;
}

/* `data` is NULL for a feature that the file does not have. */
static struct span feature_contents(const struct perf_data *file, enum feature id)
{
	if (id == FEATURE_TRACING_DATA)
		return file->stream->tracing_data;
	if (id == FEATURE_BOOT_ID) /* perf inject garbles a file that has it */
		return span_of(NULL, 0);
	if (id < ARRAY_SIZE(file->made) && file->made[id].size)
		return buffer_span(&file->made[id]);
	if ((id == FEATURE_STAT && file->has_counts) ||
	    (id == FEATURE_BRANCH_STACK && samples_branches(file->stream)))
		return span_of("", 0);
	return file->stream->features[id];
}

static void write_features(struct perf_data *file)
{
	const size_t word_bits = 8 * sizeof(*file->header.features);
	struct file_section next = {position(file), 0};

	feature_put_event_desc(&file->made[FEATURE_EVENT_DESC], file->stream->events.items,
			       file->stream->events.count);
	if (file->last_time) {
		buffer_put_u64(&file->made[FEATURE_SAMPLE_TIME], file->first_time);
		buffer_put_u64(&file->made[FEATURE_SAMPLE_TIME], file->last_time);
	}
	for (enum feature id = 0; id < FEATURE_COUNT; id++)
		next.offset += feature_contents(file, id).data ? sizeof(next) : 0;
	for (enum feature id = 0; id < FEATURE_COUNT; id++) {
		if (!feature_contents(file, id).data)
			continue;
		file->header.features[id / word_bits] |= 1UL << id % word_bits;
		next = (struct file_section){next.offset + next.size,
					     feature_contents(file, id).size};
		buffer_put(&file->output->buffer, &next, sizeof(next));
	}
	for (enum feature id = 0; id < FEATURE_COUNT; id++)
		output_write(file->output, feature_contents(file, id));
}

static void write_end(struct perf_data *file, bool whole)
{
	struct output *output = file->output;

	start_data(file);
	if (!whole)
		encode_note(&output->buffer, NOTE_INCOMPLETE, span_of(NULL, 0));
	if (position(file) == file->header.data.offset) /* a size of 0 would mean "killed" */
		encode_empty(&output->buffer, RECORD_FINISHED_ROUND);
	output_flush(output);
	if (output->failed)
		return;
	file->header.data.size = position(file) - file->header.data.offset;
	write_features(file);
	if (file->ids_written != file->stream->id_count ||
	    file->events_written != file->stream->events.count)
		write_attrs(file);
	output_flush(output);
	/* After a failure too, so that a reader does not take half the features for records. */
	if (!write_all_at(output->fd, span_of(&file->header, sizeof(file->header)), 0))
		output_fail(output);
}

static void copy_to_destination(struct perf_data *file)
{
	struct output *from = &file->temporary, *to = file->destination;

	for (uint64_t done = 0; done < from->written && !from->failed && !to->failed; done += MIB) {
		size_t size = min_u64(MIB, from->written - done);

		if (read_all_at(from->fd, buffer_extend(&to->buffer, size), size, done)) {
			output_flush(to);
		} else {
			to->buffer.size = 0;
			output_fail(from);
		}
	}
	output_close(from, STATUS_OK);
}

void perf_data_finish(struct perf_data *file, bool whole)
{
	if (file->stream->events.count)
		write_end(file, whole);
	if (file->output == &file->temporary)
		copy_to_destination(file);
	for (size_t id = 0; id < ARRAY_SIZE(file->made); id++)
		buffer_free(&file->made[id]);
	intern_free(&file->id_paths);
	vector_free(&file->ids);
	buffer_free(&file->scratch);
	free(file);
}
