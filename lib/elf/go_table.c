#include "elf/go_table.h"

#include "base/buffer.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Positions in moduledata, counted in pointers. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_FUNCDATA_1_18 38
#define MODULE_FUNCDATA_1_20 40

/* Where a function's two arrays refer to its inlined calls. */
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3

struct go_table {
	const struct elf_file *file;
	unsigned version; /* 16, 18 or 20 */
	unsigned pointer_size, instruction_size;
	bool swap;
	uint64_t function_count;
	uint64_t text, funcdata; /* what offsets count from; both 0 in Go 1.16 */
	struct span names, unit_files, files, pc_values, functions;
	struct arena copies;
};

struct go_function {
	uint64_t start, end;
	const char *name;
	uint32_t files, lines, inline_indexes; /* offsets into `pc_values`, or 0 */
	uint32_t unit, start_line;
	uint64_t inline_tree; /* an address, or 0 */
};

static struct cursor cursor_at(const struct go_table *table, struct span bytes, uint64_t offset)
{
	struct cursor cursor = cursor_swapped(bytes, table->swap);

	cursor_skip(&cursor, offset);
	return cursor;
}

/* The bytes from an address to the end of its segment. */
static struct span memory_at(const struct go_table *table, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(table->file->elf, i, &segment); i++) {
		uint64_t within = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && within < segment.p_filesz) {
			struct cursor image =
				cursor_at(table, table->file->image, segment.p_offset + within);

			return cursor_bytes(&image, segment.p_filesz - within);
		}
	}
	return span_of(NULL, 0);
}

static uint64_t read_pointer(const struct go_table *table, struct cursor *cursor)
{
	return table->pointer_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static uint64_t pointer_at(const struct go_table *table, struct span bytes, uint64_t index)
{
	struct cursor cursor = cursor_at(table, bytes, index * table->pointer_size);

	return read_pointer(table, &cursor);
}

/* Go 1.18 replaced the pointers in the table by 32-bit offsets. */
static uint64_t read_offset(const struct go_table *table, struct cursor *cursor)
{
	return table->version < 18 ? read_pointer(table, cursor) : cursor_u32(cursor);
}

static unsigned offset_size(const struct go_table *table)
{
	return table->version < 18 ? table->pointer_size : sizeof(uint32_t);
}

/* NULL unless a string starts at the offset. */
static const char *string_at(struct span strings, uint64_t offset)
{
	if (offset >= strings.size || !strings.data[offset] || (offset && strings.data[offset - 1]))
		return NULL;
	return (const char *)strings.data + offset;
}

/* False unless `module` is the moduledata, which starts with the addresses of the table's parts. */
static bool read_header(struct go_table *table, struct span module)
{
	uint64_t address = pointer_at(table, module, 0);
	uint64_t names = pointer_at(table, module, MODULE_NAMES) - address;

	if (!names || names > KIB)
		return false;

	struct span bytes = memory_at(table, address);
	struct cursor header = cursor_at(table, bytes, 0);
	uint32_t magic = cursor_u32(&header);

	table->version = magic == MAGIC_1_16 ? 16 : magic == MAGIC_1_18 ? 18 : 20;
	if ((table->version == 20 && magic != MAGIC_1_20) || cursor_u16(&header))
		return false;
	table->instruction_size = cursor_u8(&header);
	if (!table->instruction_size || cursor_u8(&header) != table->pointer_size)
		return false;
	table->function_count = read_pointer(table, &header);
	/* The number of files, and from Go 1.18 an address of the text that 1.26 leaves empty. */
	cursor_skip(&header, (table->version < 18 ? 1 : 2) * (uint64_t)table->pointer_size);
	if (read_pointer(table, &header) != names)
		return false;

	struct span *parts[] = {&table->names, &table->unit_files, &table->files,
				&table->pc_values};
	struct cursor rest = cursor_at(table, bytes, names);

	for (uint64_t i = 0, start = names, end; i < ARRAY_SIZE(parts); i++, start = end) {
		end = read_pointer(table, &header);
		*parts[i] = cursor_bytes(&rest, end - start);
	}
	table->functions = cursor_rest(&rest);
	return !header.failed && !rest.failed &&
	       table->function_count < table->functions.size / 2 / offset_size(table);
}

/* In a position-independent file, lld leaves pointers zero and has them only in relocations. */
static void relocate(const struct go_table *table, struct buffer *data, uint64_t address)
{
	Elf_Data *relocations = elf_getdata(elf_section_named(table->file->elf, ".rela.dyn"), NULL);
	GElf_Rela relocation;

	for (int i = 0; table->pointer_size == 8 && gelf_getrela(relocations, i, &relocation);
	     i++) {
		uint64_t at = relocation.r_offset - address, value = (uint64_t)relocation.r_addend;

		if (!GELF_R_SYM(relocation.r_info) && at < data->size &&
		    data->size - at >= sizeof(value))
			store_u64(data->data + at, table->swap ? __builtin_bswap64(value) : value);
	}
}

static bool find_module(struct go_table *table, const char *section_name)
{
	Elf_Scn *section = elf_section_named(table->file->elf, section_name);
	struct buffer data = {0};
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return false;
	buffer_put_span(&data, elf_section_bytes(section));
	relocate(table, &data, header.sh_addr);

	struct cursor rest = cursor_over(buffer_span(&data));

	while (cursor_left(&rest) && !read_header(table, span_of(rest.at, cursor_left(&rest))))
		cursor_skip(&rest, table->pointer_size);

	struct span module = cursor_rest(&rest);

	if (table->version >= 18) {
		table->text = pointer_at(table, module, MODULE_TEXT);
		table->funcdata = pointer_at(table, module,
					     table->version < 20 ? MODULE_FUNCDATA_1_18
								 : MODULE_FUNCDATA_1_20);
	}
	buffer_free(&data);
	return module.size;
}

struct go_table *go_table_open(const struct elf_file *file)
{
	struct go_table table = {
		.file = file,
		.pointer_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
		.swap = (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN,
	};

	if (!find_module(&table, ".go.module") && !find_module(&table, ".noptrdata"))
		return NULL;
	table.names.data = arena_copy(&table.copies, table.names);
	table.files.data = arena_copy(&table.copies, table.files);
	return memory_copy(span_of(&table, sizeof(table)));
}

void go_table_close(struct go_table *table)
{
	if (table)
		arena_free(&table->copies);
	free(table);
}

/* The table starts with pairs of a function's start and the offset of its description. */
static struct cursor pair_at(const struct go_table *table, uint64_t index)
{
	return cursor_at(table, table->functions, index * 2 * offset_size(table));
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	struct cursor pair = pair_at(table, index);

	return table->text + read_offset(table, &pair);
}

static void read_inline_tables(const struct go_table *table, struct cursor *fields,
			       uint32_t pcdata_count, struct go_function *function)
{
	unsigned funcdata_count = cursor_u8(fields);

	if (pcdata_count <= PCDATA_INLINE_INDEX || funcdata_count <= FUNCDATA_INLINE_TREE)
		return;

	struct cursor pcdata =
		cursor_at(table, cursor_array(fields, pcdata_count, sizeof(uint32_t)),
			  PCDATA_INLINE_INDEX * sizeof(uint32_t));

	function->inline_indexes = cursor_u32(&pcdata);
	cursor_skip(fields, (size_t)(fields->at - table->functions.data) % offset_size(table));
	cursor_skip(fields, FUNCDATA_INLINE_TREE * (uint64_t)offset_size(table));

	uint64_t tree = read_offset(table, fields);

	if (!fields->failed && tree != UINT32_MAX)
		function->inline_tree = table->funcdata + tree;
}

static bool read_function(const struct go_table *table, uint64_t index,
			  struct go_function *function)
{
	struct cursor pair = pair_at(table, index);
	uint64_t start = read_offset(table, &pair);
	struct cursor fields = cursor_at(table, table->functions, read_offset(table, &pair));

	*function = (struct go_function){.start = table->text + start,
					 .end = start_of(table, index + 1)};
	if (read_offset(table, &fields) != start)
		return false;
	function->name = string_at(table->names, cursor_u32(&fields));
	cursor_skip(&fields, 3 * sizeof(uint32_t)); /* arguments, deferred calls and stack sizes */
	function->files = cursor_u32(&fields);
	function->lines = cursor_u32(&fields);

	uint32_t pcdata_count = cursor_u32(&fields);

	function->unit = cursor_u32(&fields);
	if (table->version >= 20)
		function->start_line = cursor_u32(&fields);
	cursor_skip(&fields, 3); /* its kind and flags */
	read_inline_tables(table, &fields, pcdata_count, function);
	return function->name && function->start < function->end;
}

void go_table_add_symbols(const struct go_table *table, struct symtab *symbols)
{
	struct go_function function;

	for (uint64_t i = 0; i < table->function_count; i++) {
		if (read_function(table, i, &function))
			symtab_add_stub(symbols, function.start, function.end - function.start,
					function.name);
	}
}

static bool find_function(const struct go_table *table, uint64_t address,
			  struct go_function *function)
{
	uint64_t index = 0;

	for (uint64_t count = table->function_count; count > 1; count -= count / 2)
		index += start_of(table, index + count / 2) <= address ? count / 2 : 0;
	return read_function(table, index, function) && function->start <= address &&
	       address < function->end;
}

/* A table of pairs: the zigzag change of a value, and how far that value holds. -1 if none does. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t within)
{
	struct cursor pairs = cursor_at(table, table->pc_values, offset);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; offset;) {
		uint32_t change = (uint32_t)cursor_varint(&pairs);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_varint(&pairs) * table->instruction_size;
		if (pairs.failed)
			break;
		if (within < end)
			return (int32_t)value;
	}
	return -1;
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
				uint64_t within)
{
	int32_t file = value_at(table, function->files, within);
	int32_t line = value_at(table, function->lines, within);
	struct cursor entry =
		cursor_at(table, table->unit_files,
			  ((uint64_t)function->unit + (uint32_t)file) * sizeof(uint32_t));
	const char *path = string_at(table->files, cursor_u32(&entry));

	if (entry.failed || line <= 0)
		path = NULL;
	return (struct go_frame){function->name, path, path ? (uint32_t)line : 0,
				 function->start_line};
}

/* Names the frame after the inlined call, and returns the offset of an instruction of its caller.
 */
static uint32_t read_call(const struct go_table *table, struct span tree, uint64_t index,
			  struct go_frame *frame)
{
	/* Before Go 1.20, an entry also had the file and line of the call. */
	struct cursor call =
		cursor_at(table, tree, table->version < 20 ? index * 20 + 12 : index * 16 + 4);
	const char *name = string_at(table->names, cursor_u32(&call));
	uint32_t caller = cursor_u32(&call);

	frame->start_line = table->version < 20 ? 0 : cursor_u32(&call);
	frame->function = call.failed ? NULL : name;
	return caller;
}

size_t go_table_frames(const struct go_table *table, uint64_t address, struct go_frame *frames,
		       size_t limit)
{
	struct go_function function;

	if (!find_function(table, address, &function))
		return 0;

	struct span tree =
		function.inline_tree ? memory_at(table, function.inline_tree) : span_of(NULL, 0);
	uint64_t within = address - function.start;
	int32_t callee = INT32_MAX;

	for (size_t count = 0; count < limit && within < function.end - function.start; count++) {
		int32_t index = value_at(table, function.inline_indexes, within);

		frames[count] = frame_at(table, &function, within);
		if (index < 0)
			return count + 1;
		within = read_call(table, tree, (uint64_t)index, &frames[count]);
		/* A caller's entry always comes before those of its callees. */
		if (!frames[count].function || index >= callee)
			break;
		callee = index;
	}
	return 0;
}
