/* The parser of jit-PID.dump: timed records that load and move code. */
#include "base/cursor.h"
#include "sym/jit/code.h"
#include "sym/lookup.h"

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_COUNTS_CYCLES 1
#define DUMP_RECORD_HEADER_SIZE 16
#define DUMP_LOAD_SIZE 56 /* without its name and code */
#define LARGEST_DUMP_TYPE 255

enum dump_record {
	DUMP_LOAD,
	DUMP_MOVE,
	DUMP_UNWINDING_INFO = 4,
};

static uint64_t parse_header(struct jit_code *code, struct span bytes)
{
	if (bytes.size < DUMP_HEADER_SIZE)
		return 0;
	code->swapped = load_u32(bytes.data) != DUMP_MAGIC;

	struct cursor header = cursor_swapped(bytes, code->swapped);
	uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
	uint32_t size = cursor_u32(&header);

	cursor_skip(&header, 12); /* machine, padding and pid */
	code->header_time = cursor_u64(&header);
	code->counts_cycles = cursor_u64(&header) & DUMP_COUNTS_CYCLES;
	code->broken = magic != DUMP_MAGIC || version > 2 || size < DUMP_HEADER_SIZE;
	code->has_header = !code->broken;
	return code->broken ? 0 : size;
}

/* The body is `body_size` bytes at `offset` in the file, of which the cursor may hold only some. */
static void parse_load(struct jit_code *code, struct cursor *body, uint64_t time, uint64_t offset,
		       uint64_t body_size)
{
	const uint8_t *first = body->at;

	cursor_skip(body, 16); /* pid, tid and the start of the mapping */

	uint64_t start = cursor_u64(body), size = cursor_u64(body), index = cursor_u64(body);
	const char *name = cursor_string(body);
	uint64_t used = (uint64_t)(body->at - first);

	if (body->failed)
		code->malformed++;
	else if (*name)
		map_put(&code->by_index, index,
			jit_code_add(code,
				     (struct jit_function){
					     .start = start,
					     .size = size,
					     .time = time,
					     .name = jit_code_keep_name(code, name_span(name)),
					     .eh_frame = code->next_eh_frame,
					     .code_offset = size <= body_size - used ? offset + used
										     : 0}));
	code->next_eh_frame = (struct span){0};
}

/* The data is an .eh_frame and then its .eh_frame_hdr, which one function can do without. */
static void parse_unwinding_info(struct jit_code *code, struct cursor *body)
{
	uint64_t size = cursor_u64(body), header_size = cursor_u64(body);

	cursor_skip(body, sizeof(uint64_t)); /* how much of it is mapped */

	struct span table = cursor_bytes(body, size - header_size);

	code->next_eh_frame = body->failed || !table.size || code->swapped
				      ? (struct span){0}
				      : span_of(arena_copy(&code->storage, table), table.size);
}

static void parse_move(struct jit_code *code, struct cursor *body, uint64_t time)
{
	cursor_skip(body, 16);

	uint64_t from = cursor_u64(body), to = cursor_u64(body), size = cursor_u64(body);
	uint64_t index = cursor_u64(body);
	const struct jit_function *old = map_get(&code->by_index, index);

	if (body->failed) {
		code->malformed++;
		return;
	}

	struct jit_function moved = {.start = to, .size = size, .time = time};

	/* The old range becomes empty. The new one counts even if the code was never loaded. */
	if (old && jit_code_find(code, from, UINT64_MAX, 0).function == old)
		(void)jit_code_add(
			code, (struct jit_function){.start = from, .size = size, .time = time});
	if (old) {
		moved.name = old->name;
		moved.eh_frame = old->eh_frame;
		moved.code_offset = size <= old->size ? old->code_offset : 0;
	}
	map_put(&code->by_index, index, jit_code_add(code, moved));
}

/*
 * Where a consistent load record starts after `at`, or 0. A forked child of CPython flushes its
 * copy of the parent's buffer, which puts the tail of a record into the middle of the parent's
 * file.
 */
static uint64_t next_load(const struct jit_code *code, struct span bytes, uint64_t at)
{
	while (++at + DUMP_LOAD_SIZE < bytes.size) {
		struct cursor record =
			cursor_swapped(span_of(bytes.data + at, bytes.size - at), code->swapped);
		uint32_t type = cursor_u32(&record), size = cursor_u32(&record);

		cursor_skip(&record, 16); /* time, pid and tid */

		uint64_t mapped = cursor_u64(&record), start = cursor_u64(&record);
		uint64_t code_size = cursor_u64(&record);

		if (type != DUMP_LOAD || !start || start != mapped || code_size >= size)
			continue;
		cursor_skip(&record, sizeof(uint64_t)); /* the index */

		size_t length = strlen(cursor_string(&record));

		if (length && size - code_size - DUMP_LOAD_SIZE - (length + 1) < sizeof(uint64_t))
			return at;
	}
	return 0;
}

/* Only a record's first JIT_WINDOW bytes are read. They hold the name; the rest is machine code. */
uint64_t jit_parse_dump(struct jit_code *code, struct span bytes)
{
	uint64_t at = code->has_header ? 0 : parse_header(code, bytes);

	while (code->has_header && !code->broken && at + DUMP_RECORD_HEADER_SIZE <= bytes.size) {
		struct cursor record =
			cursor_swapped(span_of(bytes.data + at, bytes.size - at), code->swapped);
		uint32_t type = cursor_u32(&record), size = cursor_u32(&record);
		uint64_t time = cursor_u64(&record);

		if (type > LARGEST_DUMP_TYPE || size < DUMP_RECORD_HEADER_SIZE) {
			uint64_t next = next_load(code, bytes, at);

			if (!next && at)
				break; /* the next window starts here, and so reaches further */
			code->broken = !next;
			code->malformed += !code->broken;
			code->next_eh_frame = (struct span){0};
			at = next ? next : at;
			continue;
		}

		struct cursor body = cursor_swapped(
			cursor_bytes(&record, min_u64(size, JIT_WINDOW) - DUMP_RECORD_HEADER_SIZE),
			code->swapped);

		if (record.failed)
			break;
		if (!code->first_time)
			code->first_time = time;
		if (type == DUMP_LOAD)
			parse_load(code, &body, time,
				   code->file_offset + at + DUMP_RECORD_HEADER_SIZE,
				   size - DUMP_RECORD_HEADER_SIZE);
		else if (type == DUMP_MOVE)
			parse_move(code, &body, time);
		else if (type == DUMP_UNWINDING_INFO)
			parse_unwinding_info(code, &body);
		at += size;
	}
	return at;
}
