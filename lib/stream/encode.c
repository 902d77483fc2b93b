#include "stream/encode.h"

#include <sys/mman.h>

/* Leaves room for any fixed part and trailer beside the string. */
#define LONGEST_STRING (RECORD_MAX_SIZE - 256)

size_t encode_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	buffer_put_u32(out, type);
	buffer_put_u16(out, misc);
	buffer_put_u16(out, 0);
	return out->size - RECORD_HEADER_SIZE;
}

void encode_end(struct buffer *out, size_t start)
{
	if (load_u32(out->data + start) != RECORD_FEATURE)
		buffer_fill(out, 0, -(out->size - start) % 8);
	record_set_size(out->data + start, (uint16_t)(out->size - start));
}

void encode_string(struct buffer *out, const char *text)
{
	size_t length = strnlen(text, LONGEST_STRING);

	buffer_put(out, text, length);
	buffer_fill(out, 0, 8 - length % 8);
}

void encode_trailer(struct buffer *out, const struct event *event, const struct sample *values)
{
	if (!event || !event->layout.trailer_size)
		return;
	if (!values) {
		buffer_fill(out, 0, event->layout.trailer_size);
		return;
	}
	if (event_has(event, PERF_SAMPLE_TID)) {
		buffer_put_u32(out, values->pid);
		buffer_put_u32(out, values->tid);
	}
	if (event_has(event, PERF_SAMPLE_TIME))
		buffer_put_u64(out, values->time);
	if (event_has(event, PERF_SAMPLE_ID))
		buffer_put_u64(out, values->id);
	if (event_has(event, PERF_SAMPLE_STREAM_ID))
		buffer_put_u64(out, values->stream_id);
	if (event_has(event, PERF_SAMPLE_CPU)) {
		buffer_put_u32(out, values->cpu);
		buffer_put_u32(out, 0);
	}
	if (event_has(event, PERF_SAMPLE_IDENTIFIER))
		buffer_put_u64(out, values->id);
}

static void end_untimed(struct buffer *out, size_t start, const struct event *first)
{
	encode_trailer(out, first, NULL);
	encode_end(out, start);
}

void encode_set_time(struct buffer *out, size_t start, const struct event *first, uint64_t time)
{
	for (size_t end = start; first->layout.trailer_time && end < out->size;) {
		end += record_size_at(out->data + end);
		store_u64(out->data + end - first->layout.trailer_time, time);
	}
}

static size_t ids_per_attr(size_t attr_size)
{
	return (RECORD_MAX_SIZE - RECORD_HEADER_SIZE - attr_size) / sizeof(uint64_t);
}

size_t encode_attr(struct buffer *out, struct span attr, const uint64_t *ids, size_t id_count)
{
	size_t room = ids_per_attr(attr.size);

	for (size_t done = 0; done == 0 || done < id_count; done += room) {
		size_t start = encode_begin(out, RECORD_ATTR, 0);

		buffer_put_span(out, attr);
		store_u32(out->data + start + RECORD_HEADER_SIZE +
				  offsetof(struct perf_event_attr, size),
			  (uint32_t)attr.size);
		if (id_count)
			buffer_put(out, ids + done, min_u64(room, id_count - done) * sizeof(*ids));
		encode_end(out, start);
	}
	return room;
}

static void put_update(struct buffer *out, uint64_t kind, uint64_t id, struct span value,
		       size_t nuls)
{
	size_t start = encode_begin(out, RECORD_EVENT_UPDATE, 0);

	buffer_put_u64(out, kind);
	buffer_put_u64(out, id);
	buffer_put_span(out, value);
	buffer_fill(out, 0, nuls);
	encode_end(out, start);
}

void encode_event_update(struct buffer *out, enum event_update kind, uint64_t id, struct span value)
{
	value.size = min_u64(value.size, LONGEST_STRING);
	put_update(out, kind, id, value, kind == UPDATE_NAME || kind == UPDATE_UNIT);
}

void encode_event_names(struct buffer *out, struct event *const *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct event *event = events[i];

		for (size_t at = 0; at < event->ids.count;
		     at += ids_per_attr(event->attr_bytes.size))
			encode_event_update(out, UPDATE_NAME, event->ids.items[at],
					    span_of_string(event->name));
	}
}

void encode_note(struct buffer *out, uint64_t kind, struct span contents)
{
	put_update(out, kind, 0, contents, 0);
}

static size_t begin_mapping(struct buffer *out, uint32_t type, uint16_t misc,
			    const struct mmap_record *mmap)
{
	/* Kernel mappings are often described with no protection bits at all. */
	bool is_data = mmap->protection && !(mmap->protection & PROT_EXEC);
	size_t start = encode_begin(
		out, type, misc | mmap->cpumode | (is_data ? PERF_RECORD_MISC_MMAP_DATA : 0));

	buffer_put_u32(out, mmap->pid);
	buffer_put_u32(out, mmap->tid);
	buffer_put_u64(out, mmap->start);
	buffer_put_u64(out, mmap->length);
	buffer_put_u64(out, mmap->offset);
	return start;
}

void encode_mmap(struct buffer *out, const struct event *first, const struct mmap_record *mmap)
{
	size_t start = begin_mapping(out, PERF_RECORD_MMAP, 0, mmap);

	encode_string(out, mmap->path);
	end_untimed(out, start, first);
}

void encode_mmap2(struct buffer *out, const struct event *first, const struct mmap_record *mmap)
{
	size_t start =
		begin_mapping(out, PERF_RECORD_MMAP2,
			      mmap->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0, mmap);

	if (mmap->build_id.size) {
		buffer_put_byte(out, mmap->build_id.size);
		buffer_fill(out, 0, 3);
		buffer_put(out, mmap->build_id.bytes, BUILD_ID_MAX);
	} else {
		buffer_put_u32(out, mmap->major);
		buffer_put_u32(out, mmap->minor);
		buffer_put_u64(out, mmap->inode);
		buffer_put_u64(out, mmap->generation);
	}
	buffer_put_u32(out, mmap->protection);
	buffer_put_u32(out, mmap->flags);
	encode_string(out, mmap->path);
	end_untimed(out, start, first);
}

void encode_comm(struct buffer *out, const struct event *first, const struct comm_record *comm)
{
	size_t start =
		encode_begin(out, PERF_RECORD_COMM, comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	buffer_put_u32(out, comm->pid);
	buffer_put_u32(out, comm->tid);
	encode_string(out, comm->name);
	end_untimed(out, start, first);
}

void encode_task(struct buffer *out, const struct event *first, uint32_t type,
		 const struct task_record *task)
{
	size_t start = encode_begin(out, type, task->synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0);

	buffer_put_u32(out, task->pid);
	buffer_put_u32(out, task->parent_pid);
	buffer_put_u32(out, task->tid);
	buffer_put_u32(out, task->parent_tid);
	buffer_put_u64(out, task->time);
	end_untimed(out, start, first);
}

void encode_ksymbol(struct buffer *out, const struct event *first,
		    const struct ksymbol_record *ksymbol)
{
	size_t start = encode_begin(out, PERF_RECORD_KSYMBOL, 0);

	buffer_put_u64(out, ksymbol->address);
	buffer_put_u32(out, ksymbol->length);
	buffer_put_u16(out, ksymbol->kind);
	buffer_put_u16(out, ksymbol->flags);
	encode_string(out, ksymbol->name);
	end_untimed(out, start, first);
}

void encode_build_id(struct buffer *out, const struct build_id_record *entry)
{
	size_t start = encode_begin(out, RECORD_BUILD_ID, entry->cpumode | MISC_BUILD_ID_SIZE);

	buffer_put_u32(out, entry->pid);
	buffer_put(out, entry->id.bytes, BUILD_ID_MAX);
	buffer_put_byte(out, entry->id.size);
	buffer_fill(out, 0, 3);
	encode_string(out, entry->path);
	encode_end(out, start);
}

void encode_file_id(struct buffer *out, const struct mmap_record *file)
{
	struct buffer contents = {0};

	buffer_put_varint(&contents, file->major);
	buffer_put_varint(&contents, file->minor);
	buffer_put_varint(&contents, file->inode);
	buffer_put_varint(&contents, file->generation);
	buffer_put_byte(&contents, file->build_id.size);
	buffer_put(&contents, file->build_id.bytes, file->build_id.size);
	encode_string(&contents, file->path);
	encode_note(out, NOTE_FILE_ID, buffer_span(&contents));
	buffer_free(&contents);
}

void encode_lost(struct buffer *out, const struct event *event, uint64_t count, int cpu,
		 uint64_t time)
{
	uint64_t id = event->ids.count ? event->ids.items[0] : 0;
	size_t start = encode_begin(out, PERF_RECORD_LOST, 0);

	buffer_put_u64(out, id);
	buffer_put_u64(out, count);
	encode_trailer(out, event,
		       &(struct sample){.time = time, .id = id, .stream_id = id, .cpu = cpu});
	encode_end(out, start);
}

void encode_cpu_map(struct buffer *out, const int32_t *cpus, size_t count)
{
	size_t start = encode_begin(out, RECORD_CPU_MAP, 0);

	buffer_put_u16(out, CPU_MAP_LIST);
	buffer_put_u16(out, (uint16_t)count);
	for (size_t i = 0; i < count; i++)
		buffer_put_u16(out, (uint16_t)cpus[i]);
	encode_end(out, start);
}

void encode_thread_map(struct buffer *out, const struct thread_map_entry *threads, size_t count)
{
	size_t start = encode_begin(out, RECORD_THREAD_MAP, 0);

	buffer_put_u64(out, count);
	for (size_t i = 0; i < count; i++) {
		buffer_put_u64(out, (uint64_t)(int64_t)threads[i].tid);
		buffer_put(out, threads[i].name, THREAD_NAME_SIZE);
	}
	encode_end(out, start);
}

void encode_stat(struct buffer *out, const struct stat_record *stat)
{
	size_t start = encode_begin(out, RECORD_STAT, 0);

	buffer_put(out, stat, sizeof(*stat));
	encode_end(out, start);
}

void encode_empty(struct buffer *out, uint32_t type)
{
	encode_end(out, encode_begin(out, type, 0));
}

void encode_round_pair(struct buffer *out)
{
	encode_empty(out, RECORD_FINISHED_ROUND);
	encode_empty(out, RECORD_FINISHED_ROUND);
}

struct record encode_feature(struct buffer *storage, enum feature id, struct span contents)
{
	storage->size = 0;
	encode_begin(storage, RECORD_FEATURE, 0);
	buffer_put_u64(storage, id);
	buffer_put_span(storage, contents);
	if (storage->size <= UINT16_MAX)
		encode_end(storage, 0);
	return record_view(buffer_span(storage));
}

struct record encode_tracing_data(struct buffer *storage, struct span blob)
{
	storage->size = 0;
	encode_begin(storage, RECORD_TRACING_DATA, 0);
	buffer_put_u32(storage, (uint32_t)round_up_8(blob.size));
	encode_end(storage, 0);

	size_t size = storage->size;

	buffer_put_span(storage, blob);
	buffer_fill(storage, 0, -blob.size % 8);

	struct record record = record_view(span_of(storage->data, size));

	record.payload = span_of(storage->data + size, storage->size - size);
	return record;
}
