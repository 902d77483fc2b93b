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

enum dump_record {
	DUMP_LOAD,
	DUMP_MOVE,
};

struct bucket_entry {
	const struct jit_function *function;
	const struct bucket_entry *older;
};

static uint64_t bucket_key(uint64_t address, unsigned level)
{
	return address >> LEVEL_SHIFT(level) << 3 | level;
}

static void add_to_bucket(struct jit_code *code, uint64_t key, const struct jit_function *function)
{
	struct bucket_entry *entry = arena_new(&code->storage, struct bucket_entry);

	*entry = (struct bucket_entry){function, map_get(&code->buckets, key)};
	map_put(&code->buckets, key, entry);
}

static const struct jit_function *add(struct jit_code *code, struct jit_function parsed)
{
	uint64_t last = parsed.start + parsed.size - 1;
	unsigned level = 0;

	if (!parsed.size)
		return NULL;
	if (parsed.size > LARGEST_FUNCTION || last < parsed.start) {
		code->malformed++;
		return NULL;
	}

	struct jit_function *function = arena_new(&code->storage, struct jit_function);

	*function = parsed;
	function->serial = ++code->count;
	while (parsed.size > 1ULL << LEVEL_SHIFT(level))
		level++;
	code->used_levels |= 1u << level;
	add_to_bucket(code, bucket_key(parsed.start, level), function);
	if (bucket_key(last, level) != bucket_key(parsed.start, level))
		add_to_bucket(code, bucket_key(last, level), function);
	return function;
}

void jit_code_free(struct jit_code *code)
{
	arena_free(&code->storage);
	map_free(&code->buckets);
	map_free(&code->by_index);
	*code = (struct jit_code){0};
}

/* The newest function before `serial` that covers the address and is not after `time`. */
static const struct jit_function *newest(const struct jit_code *code, uint64_t address,
					 uint64_t time, uint64_t serial)
{
	const struct jit_function *best = NULL;

	for (unsigned level = 0; level < LEVELS; level++) {
		const struct bucket_entry *entry =
			code->used_levels >> level & 1
				? map_get(&code->buckets, bucket_key(address, level))
				: NULL;

		for (; entry && (!best || entry->function->serial > best->serial);
		     entry = entry->older) {
			const struct jit_function *function = entry->function;

			if (address - function->start < function->size && function->time <= time &&
			    function->serial < serial)
				best = function;
		}
	}
	return best;
}

struct jit_match jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time,
			       uint64_t slack)
{
	uint64_t latest = time + min_u64(slack, UINT64_MAX - time);
	const struct jit_function *function = newest(code, address, latest, UINT64_MAX);
	struct jit_match match = {0};

	for (; function; function = newest(code, address, latest, function->serial)) {
		if (!match.function && function->name)
			match.function = function;
		else if (function->name && strcmp(function->name, match.function->name) != 0)
			match.is_ambiguous = true;
		if (match.is_ambiguous || (slack <= time && function->time <= time - slack))
			break;
	}
	return match;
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

static void parse_load(struct jit_code *code, struct cursor *body, uint64_t time)
{
	cursor_skip(body, 16); /* pid, tid and the start of the mapping */

	uint64_t start = cursor_u64(body), size = cursor_u64(body), index = cursor_u64(body);
	const char *name = cursor_string(body);

	if (body->failed)
		code->malformed++;
	else if (*name)
		map_put(&code->by_index, index,
			add(code, (struct jit_function){.start = start,
							.size = size,
							.time = time,
							.name = keep_name(code, name_span(name))}));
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
	moved.name = old ? old->name : NULL;
	map_put(&code->by_index, index, add(code, moved));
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

		code->broken = size < DUMP_RECORD_HEADER_SIZE;

		struct cursor body = cursor_swapped(
			cursor_bytes(&record, min_u64(size, JIT_WINDOW) - DUMP_RECORD_HEADER_SIZE),
			code->swapped);

		if (record.failed)
			break;
		if (!code->first_time)
			code->first_time = time;
		if (type == DUMP_LOAD)
			parse_load(code, &body, time);
		else if (type == DUMP_MOVE)
			parse_move(code, &body, time);
		at += size;
	}
	return at;
}
