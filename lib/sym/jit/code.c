#include "sym/jit/code.h"

#include <ctype.h>

#include "base/cursor.h"
#include "sym/lookup.h"

/*
 * Each level divides the address space into buckets, 16 times the size of the level below. A
 * function goes in the first level whose buckets are as large as it is, so it touches at most two.
 */
#define LEVELS 7
#define LEVEL_SHIFT(level) (8 + 4 * (level))
#define LARGEST_FUNCTION (1ULL << LEVEL_SHIFT(LEVELS - 1))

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

/* The functions that had exactly these addresses, oldest first. */
struct jit_range {
	uint64_t start, size;
	VECTOR(struct jit_function *) functions;
};

struct bucket_entry {
	struct jit_range *range;
	const struct bucket_entry *older;
};

static uint64_t bucket_key(uint64_t address, unsigned level)
{
	return address >> LEVEL_SHIFT(level) << 3 | level;
}

static void add_to_bucket(struct jit_code *code, uint64_t key, struct jit_range *range)
{
	struct bucket_entry *entry = arena_new(&code->storage, struct bucket_entry);

	*entry = (struct bucket_entry){range, map_get(&code->buckets, key)};
	map_put(&code->buckets, key, entry);
}

static struct jit_range *range_of(struct jit_code *code, uint64_t start, uint64_t size)
{
	unsigned level = 0;

	while (size > 1ULL << LEVEL_SHIFT(level))
		level++;

	uint64_t first = bucket_key(start, level), last = bucket_key(start + size - 1, level);

	for (const struct bucket_entry *entry = map_get(&code->buckets, first); entry;
	     entry = entry->older) {
		if (entry->range->start == start && entry->range->size == size)
			return entry->range;
	}

	struct jit_range *range = arena_new(&code->storage, struct jit_range);

	*range = (struct jit_range){.start = start, .size = size};
	vector_push(&code->ranges, range);
	code->used_levels |= 1u << level;
	add_to_bucket(code, first, range);
	if (last != first)
		add_to_bucket(code, last, range);
	return range;
}

/* The newest function before `serial` that is not after `time`. Both grow along the range. */
static const struct jit_function *newest_in_range(const struct jit_range *range, uint64_t time,
						  uint64_t serial)
{
	size_t low = 0, high = range->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct jit_function *function = range->functions.items[middle];

		if (function->time <= time && function->serial < serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? range->functions.items[low - 1] : NULL;
}

static const struct jit_function *add(struct jit_code *code, struct jit_function parsed)
{
	if (!parsed.size)
		return NULL;
	if (parsed.size > LARGEST_FUNCTION || parsed.start + parsed.size - 1 < parsed.start) {
		code->malformed++;
		return NULL;
	}

	struct jit_range *range = range_of(code, parsed.start, parsed.size);
	struct jit_function *function = arena_new(&code->storage, struct jit_function);
	const struct jit_function *last = newest_in_range(range, UINT64_MAX, UINT64_MAX);

	*function = parsed;
	function->owner = code;
	function->serial = function->named_since = ++code->count;
	if (last)
		function->time = max_u64(function->time, last->time);
	if (last && last->name && parsed.name && strcmp(last->name, parsed.name) == 0)
		function->named_since = last->named_since;
	vector_push(&range->functions, function);
	return function;
}

void jit_code_free(struct jit_code *code)
{
	vector_for_each(range, &code->ranges)
		vector_free(&(*range)->functions);
	vector_free(&code->ranges);
	arena_free(&code->storage);
	map_free(&code->buckets);
	map_free(&code->by_index);
	*code = (struct jit_code){0};
}

/* The next range that covers the address. Start with both `*level` and `*entry` zeroed. */
static const struct jit_range *next_range(const struct jit_code *code, uint64_t address,
					  unsigned *level, const struct bucket_entry **entry)
{
	while (*entry || code->used_levels >> *level) {
		if (!*entry) {
			*entry = map_get(&code->buckets, bucket_key(address, (*level)++));
			continue;
		}

		const struct jit_range *range = (*entry)->range;

		*entry = (*entry)->older;
		if (address - range->start < range->size)
			return range;
	}
	return NULL;
}

/* The newest function before `serial` that covers the address and is not after `time`. */
static const struct jit_function *newest(const struct jit_code *code, uint64_t address,
					 uint64_t time, uint64_t serial)
{
	const struct jit_function *best = NULL;
	const struct bucket_entry *entry = NULL;
	unsigned level = 0;

	for (const struct jit_range *range; (range = next_range(code, address, &level, &entry));) {
		const struct jit_function *function = newest_in_range(range, time, serial);

		if (function && (!best || function->serial > best->serial))
			best = function;
	}
	return best;
}

/* Whether another name had the address at some time, after serial `oldest` or at it. */
static bool has_rival(const struct jit_code *code, uint64_t address, uint64_t time, uint64_t oldest,
		      const char *name)
{
	const struct bucket_entry *entry = NULL;
	unsigned level = 0;

	for (const struct jit_range *range; (range = next_range(code, address, &level, &entry));) {
		for (const struct jit_function *function = newest_in_range(range, time, UINT64_MAX);
		     function && function->serial >= oldest;
		     function = newest_in_range(range, time, function->named_since)) {
			if (function->name && strcmp(function->name, name) != 0)
				return true;
		}
	}
	return false;
}

struct jit_match jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time,
			       uint64_t slack)
{
	uint64_t latest = time + min_u64(slack, UINT64_MAX - time);
	const struct jit_function *function = newest(code, address, latest, UINT64_MAX);
	const struct jit_function *earliest =
		!slack          ? function
		: slack <= time ? newest(code, address, time - slack, UINT64_MAX)
				: NULL;
	uint64_t oldest = earliest ? earliest->serial : 0;

	while (function && !function->name)
		function = function->serial > oldest
				   ? newest(code, address, latest, function->serial)
				   : NULL;
	return (struct jit_match){function,
				  function && function != earliest &&
					  has_rival(code, address, latest, oldest, function->name)};
}

static void skip_blanks(struct cursor *line)
{
	while (cursor_left(line) && isblank(*line->at))
		line->at++;
}

/* A number and the blanks after it. */
static uint64_t read_hex(struct cursor *line)
{
	uint64_t value = 0;
	unsigned digits = 0;

	if (cursor_left(line) > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		cursor_skip(line, 2);
	for (; cursor_left(line) && isxdigit(*line->at) && !(value >> 60); digits++) {
		int digit = tolower(cursor_u8(line));

		value = value << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	if (!digits || !isblank(cursor_u8(line)))
		cursor_fail(line);
	skip_blanks(line);
	return value;
}

static const char *keep_name(struct jit_code *code, struct span name)
{
	return arena_copy(&code->storage, span_of(name.data, min_u64(name.size, LONGEST_NAME)));
}

static void parse_entry(struct jit_code *code, struct span text)
{
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;

	struct cursor line = cursor_over(text);

	if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
		cursor_skip(&line, 3);
	skip_blanks(&line);
	if (!cursor_left(&line))
		return;

	uint64_t start = read_hex(&line), size = read_hex(&line);
	struct span name = cursor_text(&line, cursor_left(&line));

	if (line.failed || !name.size)
		code->malformed++;
	else
		(void)add(code, (struct jit_function){.start = start,
						      .size = size,
						      .name = keep_name(code, name)});
}

static bool starts_entry(struct cursor text)
{
	(void)read_hex(&text);
	(void)read_hex(&text);
	return !text.failed;
}

/* A carriage return ends an entry if another follows, and is otherwise part of the name. */
void jit_parse_map_line(struct jit_code *code, struct span line)
{
	struct cursor rest = cursor_over(line);
	const uint8_t *start = line.data;

	for (const uint8_t *end;
	     cursor_left(&rest) && (end = memchr(rest.at, '\r', cursor_left(&rest)));) {
		rest.at = end + 1;
		if (starts_entry(rest)) {
			parse_entry(code, span_of(start, (size_t)(end - start)));
			start = rest.at;
		}
	}
	parse_entry(code, span_of(start, line.size - (size_t)(start - line.data)));
}

uint64_t jit_parse_map(struct jit_code *code, struct span bytes)
{
	struct cursor text = cursor_over(bytes);

	for (const uint8_t *end; (end = memchr(text.at, '\n', cursor_left(&text)));)
		jit_parse_map_line(code, cursor_bytes(&text, (uint64_t)(end - text.at) + 1));
	if (cursor_left(&text) >= JIT_WINDOW) {
		code->malformed++;
		return bytes.size;
	}
	return bytes.size - cursor_left(&text);
}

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
			add(code, (struct jit_function){.start = start,
							.size = size,
							.time = time,
							.name = keep_name(code, name_span(name)),
							.eh_frame = code->next_eh_frame,
							.code_offset = size <= body_size - used
									       ? offset + used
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
	if (old && newest(code, from, UINT64_MAX, UINT64_MAX) == old)
		(void)add(code, (struct jit_function){.start = from, .size = size, .time = time});
	if (old) {
		moved.name = old->name;
		moved.eh_frame = old->eh_frame;
		moved.code_offset = size <= old->size ? old->code_offset : 0;
	}
	map_put(&code->by_index, index, add(code, moved));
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
