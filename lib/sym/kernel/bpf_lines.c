#include "sym/kernel/bpf_lines.h"

#include <linux/btf.h>

#include "base/diag.h"
#include "base/text.h"
#include "stream/bpf_info.h"

#define BTF_BUDGET (32 * MIB)

struct program_function {
	uint64_t start;
	uint8_t tag[BPF_TAG_SIZE];
};

struct program_line {
	uint64_t address;
	uint32_t number, file_offset; /* the latter in the strings of the program's BTF */
	const char *file;             /* NULL until those have come */
};

struct program {
	uint32_t id, btf_id;
	uint8_t tag[BPF_TAG_SIZE];
	bool has_files;
	VECTOR(struct program_function) functions;
	VECTOR(struct program_line) lines;
};

struct btf_strings {
	size_t size;
	uint8_t bytes[];
};

static void free_program(struct program *program)
{
	vector_free(&program->functions);
	vector_free(&program->lines);
	free(program);
}

static void forget_program(struct bpf_lines *lines, struct program *program)
{
	if (!program)
		return;
	vector_for_each(function, &program->functions) {
		if (map_get(&lines->by_address, function->start) == program)
			map_remove(&lines->by_address, function->start);
	}
	map_remove(&lines->programs, program->id);
	free_program(program);
}

void bpf_lines_clear(struct bpf_lines *lines)
{
	map_for_each(slot, &lines->programs)
		free_program(map_slot_pointer(slot));
	map_free(&lines->programs);
	map_free(&lines->by_address);
	map_free_with_values(&lines->btf);
	*lines = (struct bpf_lines){.strings = lines->strings};
}

static void name_files(struct bpf_lines *lines, struct program *program)
{
	const struct btf_strings *strings = map_get(&lines->btf, program->btf_id);

	if (!strings || program->has_files)
		return;
	program->has_files = true;
	vector_for_each(line, &program->lines) {
		struct cursor text = cursor_over(span_of(strings->bytes, strings->size));

		cursor_skip(&text, line->file_offset);

		const char *file = cursor_string(&text);

		if (!text.failed && *file)
			line->file = intern_text(lines->strings,
						 intern_add(lines->strings, name_span(file)));
	}
}

/* In a pipe, BTF comes just before its programs. So when there is too much, the old can go. */
static void add_btf(struct bpf_lines *lines, uint32_t id, struct span btf)
{
	struct cursor header = cursor_over(btf), body = header;
	bool has_magic = cursor_u16(&header) == BTF_MAGIC;

	cursor_skip(&header, 2); /* version and flags */
	cursor_skip(&body, cursor_u32(&header));
	cursor_skip(&header, 2 * sizeof(uint32_t)); /* where the types are */
	cursor_skip(&body, cursor_u32(&header));

	struct span text = cursor_bytes(&body, cursor_u32(&header));

	if (!has_magic || header.failed || body.failed || map_get(&lines->btf, id))
		return;
	if (lines->btf_size > BTF_BUDGET) {
		map_for_each(slot, &lines->programs)
			name_files(lines, map_slot_pointer(slot));
		map_free_with_values(&lines->btf);
		lines->btf_size = 0;
	}

	struct btf_strings *strings = memory_alloc(sizeof(*strings) + text.size);

	strings->size = text.size;
	memcpy(strings->bytes, text.data, text.size);
	map_put(&lines->btf, id, strings);
	lines->btf_size += btf.size;
}

static void read_lines(struct program *program, const struct bpf_program_info *from)
{
	struct cursor addresses = cursor_over(from->arrays[BPF_JITED_LINE_INFO]);
	struct cursor items = cursor_over(from->arrays[BPF_LINE_INFO]);

	for (;;) {
		struct cursor address =
			cursor_over(cursor_bytes(&addresses, from->info.jited_line_info_rec_size));
		struct cursor item =
			cursor_over(cursor_bytes(&items, from->info.line_info_rec_size));
		struct program_line line = {.address = cursor_u64(&address)};

		cursor_skip(&item, sizeof(uint32_t)); /* insn_off */
		line.file_offset = cursor_u32(&item);
		cursor_skip(&item, sizeof(uint32_t)); /* line_off */
		line.number = BPF_LINE_INFO_LINE_NUM(cursor_u32(&item));
		if (address.failed || item.failed)
			return;
		vector_push(&program->lines, line);
	}
}

static void add_program(struct bpf_lines *lines, const struct bpf_program_info *from)
{
	struct cursor starts = cursor_over(from->arrays[BPF_JITED_KSYMS]);
	struct cursor tags = cursor_over(from->arrays[BPF_PROG_TAGS]);

	if (map_get(&lines->programs, from->info.id))
		return;

	struct program *program = memory_new(struct program);

	*program = (struct program){.id = from->info.id, .btf_id = from->info.btf_id};
	memcpy(program->tag, from->info.tag, BPF_TAG_SIZE);
	map_put(&lines->programs, program->id, program);
	read_lines(program, from);
	while (cursor_left(&starts)) {
		struct program_function function = {.start = cursor_u64(&starts)};

		store_u64(function.tag, cursor_u64(&tags));
		vector_push(&program->functions, function);
		if (!map_get(&lines->by_address, function.start))
			map_put(&lines->by_address, function.start, program);
	}
}

static bool read_feature(struct bpf_lines *lines, uint64_t feature, struct cursor contents)
{
	for (uint32_t count = cursor_u32(&contents); count && !contents.failed; count--) {
		struct bpf_program_info program;
		struct span btf;
		uint32_t id;

		if (feature == FEATURE_BPF_PROG_INFO && bpf_program_info_read(&contents, &program))
			add_program(lines, &program);
		else if (feature == FEATURE_BPF_BTF && bpf_btf_read(&contents, &id, &btf))
			add_btf(lines, id, btf);
	}
	return !contents.failed;
}

/* Ids only grow, so an older program at the same address is gone, even if no record said so. */
static void load_program(struct bpf_lines *lines, struct program *program)
{
	vector_for_each(function, &program->functions) {
		struct program *other = map_get(&lines->by_address, function->start);

		if (other && other->id < program->id)
			forget_program(lines, other);
		map_put(&lines->by_address, function->start, program);
	}
}

bool bpf_lines_apply(struct bpf_lines *lines, const struct record *record, const char *input)
{
	struct span contents;
	uint64_t feature;

	if (record->type == PERF_RECORD_BPF_EVENT) {
		struct cursor body = record_body(record);
		uint16_t kind = cursor_u16(&body);

		cursor_skip(&body, sizeof(uint16_t));

		struct program *program = map_get(&lines->programs, cursor_u32(&body));

		if (kind == PERF_BPF_EVENT_PROG_UNLOAD)
			forget_program(lines, program);
		if (kind != PERF_BPF_EVENT_PROG_LOAD)
			return false;
		if (program)
			load_program(lines, program);
	} else if (record_is_bpf_feature(record) && feature_parse(record, &feature, &contents)) {
		if (contents.size && !read_feature(lines, feature, cursor_over(contents)))
			diag_damage("%s: the details of some BPF programs are damaged", input);
	} else {
		lines->unlisted |= record_note(record, NOTE_BPF_UNLISTED, &contents);
		return false;
	}

	bool was_asked = lines->was_asked;

	lines->was_asked = false;
	return was_asked;
}

static bool is_named_after(const char *name, const uint8_t *tag)
{
	struct buffer prefix = {0};

	buffer_put_string(&prefix, "bpf_prog_");
	text_hex_bytes(&prefix, span_of(tag, BPF_TAG_SIZE));

	bool matches = strncmp(name, (const char *)prefix.data, prefix.size) == 0;

	buffer_free(&prefix);
	return matches;
}

/* The kernel names a program's first function after either its own tag or the whole program's. */
static bool has_function(const struct program *program, const char *name, uint64_t start)
{
	vector_for_each(function, &program->functions) {
		if (function->start == start)
			return is_named_after(name, function->tag) ||
			       is_named_after(name, program->tag);
	}
	return false;
}

struct source_line bpf_lines_find(struct bpf_lines *lines, const char *name, uint64_t start,
				  uint64_t offset)
{
	struct program *program = map_get(&lines->by_address, start);
	const struct program_line *found = NULL;

	lines->was_asked = true;
	if (!program || !has_function(program, name, start))
		return (struct source_line){0};
	name_files(lines, program);
	vector_for_each(line, &program->lines) {
		if (line->address - start <= offset && (!found || line->address >= found->address))
			found = line;
	}
	return found && found->file && found->number
		       ? (struct source_line){.file = found->file, .line = found->number}
		       : (struct source_line){0};
}
