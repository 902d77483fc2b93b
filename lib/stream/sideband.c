#include "stream/sideband.h"

#include <sys/mman.h>

#include "stream/sample.h"

const char *const namespace_names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};

struct build_id build_id_of(struct span bytes)
{
	struct build_id id = {.size = (uint8_t)min_u64(bytes.size, BUILD_ID_MAX)};

	if (id.size)
		memcpy(id.bytes, bytes.data, id.size);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	for (size_t i = 0; i < id->size; i++) {
		text[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
	}
	text[2 * id->size] = '\0';
	return text;
}

/* Some writers store zeros when they have no build id. */
static struct build_id recorded_build_id(struct span field, size_t size)
{
	static const uint8_t zeros[BUILD_ID_MAX];
	struct build_id id = build_id_of(span_of(field.data, min_u64(size, field.size)));

	if (memcmp(id.bytes, zeros, BUILD_ID_MAX) == 0)
		id.size = 0;
	return id;
}

static void parse_file_identity(struct cursor *body, uint16_t misc, struct mmap_record *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(body);

		cursor_skip(body, 3);
		mmap->build_id = recorded_build_id(cursor_bytes(body, BUILD_ID_MAX), size);
	} else {
		mmap->major = cursor_u32(body);
		mmap->minor = cursor_u32(body);
		mmap->inode = cursor_u64(body);
		mmap->generation = cursor_u64(body);
	}
}

bool mmap_parse(const struct record *record, struct mmap_record *mmap)
{
	struct cursor body = record_body(record);

	*mmap = (struct mmap_record){.cpumode = record_cpumode(record)};
	mmap->pid = (int32_t)cursor_u32(&body);
	mmap->tid = (int32_t)cursor_u32(&body);
	mmap->start = cursor_u64(&body);
	mmap->length = cursor_u64(&body);
	mmap->offset = cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_file_identity(&body, record->misc, mmap);
		mmap->protection = cursor_u32(&body);
		mmap->flags = cursor_u32(&body);
	} else {
		mmap->protection =
			PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
		mmap->flags = MAP_PRIVATE;
	}
	mmap->path = cursor_string(&body);
	return !body.failed;
}

/* A device and an inode seldom look like a size, three zeros and an id padded with zeros. */
bool mmap_has_false_build_id_flag(const struct record *record)
{
	static const uint8_t zeros[BUILD_ID_MAX];

	if (record->type != PERF_RECORD_MMAP2 || !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return false;

	struct cursor body = record_body(record);

	cursor_skip(&body, 2 * sizeof(uint32_t) + 3 * sizeof(uint64_t));

	uint8_t size = cursor_u8(&body);
	struct span reserved = cursor_bytes(&body, 3), id = cursor_bytes(&body, BUILD_ID_MAX);

	if (body.failed)
		return false;
	if (size > BUILD_ID_MAX || memcmp(reserved.data, zeros, reserved.size))
		return true;
	return !record->event->attr.build_id && memcmp(id.data + size, zeros, BUILD_ID_MAX - size);
}

bool comm_parse(const struct record *record, struct comm_record *comm)
{
	struct cursor body = record_body(record);

	comm->pid = (int32_t)cursor_u32(&body);
	comm->tid = (int32_t)cursor_u32(&body);
	comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	comm->name = cursor_string(&body);
	return !body.failed;
}

bool task_parse(const struct record *record, struct task_record *task)
{
	struct cursor body = record_body(record);

	task->pid = (int32_t)cursor_u32(&body);
	task->parent_pid = (int32_t)cursor_u32(&body);
	task->tid = (int32_t)cursor_u32(&body);
	task->parent_tid = (int32_t)cursor_u32(&body);
	task->time = cursor_u64(&body);
	task->synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	return !body.failed;
}

bool build_id_parse(const struct record *record, struct build_id_record *entry)
{
	struct cursor body = record_body(record);

	entry->pid = (int32_t)cursor_u32(&body);
	entry->cpumode = record_cpumode(record);

	struct span field = cursor_bytes(&body, BUILD_ID_MAX);
	uint8_t size = cursor_u8(&body);

	entry->id =
		recorded_build_id(field, record->misc & MISC_BUILD_ID_SIZE ? size : BUILD_ID_MAX);
	cursor_skip(&body, 3);
	entry->path = cursor_string(&body);
	return !body.failed;
}

bool file_id_parse(const struct record *record, struct mmap_record *file)
{
	struct span contents;

	if (!record_note(record, NOTE_FILE_ID, &contents))
		return false;

	struct cursor body = cursor_over(contents);

	*file = (struct mmap_record){.cpumode = PERF_RECORD_MISC_USER};
	file->major = (uint32_t)cursor_varint(&body);
	file->minor = (uint32_t)cursor_varint(&body);
	file->inode = cursor_varint(&body);
	file->generation = cursor_varint(&body);
	file->build_id = build_id_of(cursor_bytes(&body, cursor_u8(&body)));
	file->path = cursor_string(&body);
	return !body.failed;
}

bool ksymbol_parse(const struct record *record, struct ksymbol_record *ksymbol)
{
	struct cursor body = record_body(record);

	ksymbol->address = cursor_u64(&body);
	ksymbol->length = cursor_u32(&body);
	ksymbol->kind = cursor_u16(&body);
	ksymbol->flags = cursor_u16(&body);
	ksymbol->name = cursor_string(&body);
	return !body.failed;
}

/* For the structures that are laid out as their records' bodies are. */
static bool copy_body(const struct record *record, void *to, size_t size)
{
	struct cursor body = record_body(record);
	struct span bytes = cursor_bytes(&body, size);

	memcpy(memset(to, 0, size), bytes.data, bytes.size);
	return !body.failed;
}

bool throttle_parse(const struct record *record, struct throttle_record *throttle)
{
	return copy_body(record, throttle, sizeof(*throttle));
}

bool lost_parse(const struct record *record, struct lost_record *lost)
{
	struct cursor body = record_body(record);
	struct sample trailer;

	trailer_parse(record, &trailer);
	lost->id = record->type == PERF_RECORD_LOST ? cursor_u64(&body) : trailer.id;
	lost->count = cursor_u64(&body);
	return !body.failed;
}

bool stat_parse(const struct record *record, struct stat_record *stat)
{
	return copy_body(record, stat, sizeof(*stat));
}

bool switch_parse(const struct record *record, struct switch_record *change)
{
	struct cursor body = record_body(record);
	bool cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;

	change->out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	change->preempted = change->out && record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	change->other_pid = cpu_wide ? (int32_t)cursor_u32(&body) : -1;
	change->other_tid = cpu_wide ? (int32_t)cursor_u32(&body) : -1;
	return !body.failed;
}

bool aux_parse(const struct record *record, struct aux_record *aux)
{
	return copy_body(record, aux, sizeof(*aux));
}

static void parse_cpu_mask(struct cursor *body, struct cpu_map *map)
{
	uint16_t word_count = cursor_u16(body), word_bits = 8 * cursor_u16(body);

	if (word_bits == 64)
		cursor_skip(body, sizeof(uint32_t));
	else if (word_bits != 32)
		cursor_fail(body);
	for (int32_t first = 0; word_count-- && first <= UINT16_MAX; first += word_bits) {
		uint64_t word = word_bits == 64 ? cursor_u64(body) : cursor_u32(body);

		for (; word; word &= word - 1)
			vector_push(&map->cpus, first + __builtin_ctzll(word));
	}
}

bool cpu_map_parse(struct cursor body, struct cpu_map *map)
{
	map->type = cursor_u16(&body);
	map->cpus.count = 0;
	if (map->type == CPU_MAP_MASK) {
		parse_cpu_mask(&body, map);
	} else if (map->type == CPU_MAP_LIST) {
		for (uint16_t count = cursor_u16(&body); count; count--) {
			uint16_t cpu = cursor_u16(&body);

			if (body.failed)
				break;
			vector_push(&map->cpus, cpu == UINT16_MAX ? -1 : cpu);
		}
	} else if (map->type == CPU_MAP_RANGE) {
		if (cursor_u8(&body))
			vector_push(&map->cpus, -1);
		cursor_skip(&body, 1);
		for (int32_t cpu = cursor_u16(&body), last = cursor_u16(&body); cpu <= last; cpu++)
			vector_push(&map->cpus, cpu);
	}
	return !body.failed && map->type <= CPU_MAP_RANGE;
}

bool thread_map_parse(struct cursor body, thread_map *map)
{
	map->count = 0;
	for (uint64_t count = cursor_u64(&body); count && cursor_left(&body); count--) {
		struct thread_map_entry thread = {.tid = (int32_t)cursor_u64(&body)};
		struct span name = cursor_text(&body, THREAD_NAME_SIZE);

		memcpy(thread.name, name.data, min_u64(name.size, THREAD_NAME_SIZE - 1));
		vector_push(map, thread);
	}
	return !body.failed;
}

bool attr_parse(const struct record *record, struct span *attr, struct cursor *ids)
{
	struct cursor fields = *ids = record_body(record);

	cursor_skip(&fields, offsetof(struct perf_event_attr, size));

	uint32_t size = cursor_u32(&fields);

	*attr = cursor_bytes(ids, size ? size : PERF_ATTR_SIZE_VER0);
	return !ids->failed;
}
