#include "sym/object.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/call_insn.h"
#include "elf/demangle.h"
#include "elf/same_code.h"
#include "sym/dwarf/fde_ranges.h"

/*
 * In a debug file, objcopy has emptied the segments and changed their offsets. The original ones
 * can be computed, because a linker puts a segment at the first offset congruent to its address.
 */
static uint64_t rebuilt_offset(const GElf_Phdr *header, uint64_t previous_end)
{
	uint64_t alignment = max_u64(header->p_align, 1);

	return previous_end + (header->p_vaddr - previous_end) % alignment;
}

static void read_segments(struct object *object)
{
	Elf *elf = object->main->elf;
	bool is_debug_only = false;
	size_t count = 0;
	uint64_t end = 0;
	GElf_Phdr header;

	(void)elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
		is_debug_only |= !object->has_code && header.p_type == PT_LOAD &&
				 (header.p_flags & PF_X) && header.p_filesz < header.p_memsz;
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
		struct load_segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};

		if (header.p_type != PT_LOAD)
			continue;
		if (is_debug_only)
			segment = (struct load_segment){rebuilt_offset(&header, end),
							header.p_memsz, header.p_vaddr};
		vector_push(&object->segments, segment);
		end = segment.offset + segment.size;
		/* Later offsets are unknown: .bss took an unknown share of this segment. */
		if (is_debug_only && (header.p_flags & PF_W))
			break;
	}
}

struct object *object_create(struct elf_file *main, struct elf_file *debug,
			     const struct search_paths *paths)
{
	struct object *object = memory_new(struct object);

	object->paths = *paths;
	object->main = main;
	object->debug = debug;
	object->has_code = elf_file_has_code(main);
	object->symbol_rank = elf_file_symbol_rank(debug ? debug : main);
	read_segments(object);
	return object;
}

void object_destroy(struct object *object)
{
	lines_destroy(object->lines);
	(void)dwarf_end(object->dwarf);
	(void)dwarf_end(object->shared_dwarf);
	(void)dwarf_end(object->frame_dwarf);
	debug_sections_destroy(object->frame_decompressed);
	debug_sections_destroy(object->decompressed);
	debug_sections_destroy(object->shared_decompressed);
	symtab_free(&object->symbols);
	go_table_close(object->go);
	free(object->go_inlines);
	address_ranges_free(&object->fdes);
	vector_free(&object->segments);
	elf_file_close(object->main);
	elf_file_close(object->debug);
	elf_file_close(object->shared);
	free(object);
}

/* If the symbols are damaged too, places_report() has already said so. */
void object_report(const struct object *object)
{
	const struct elf_file *file = object->dwarf_file;

	if (lines_lack_split_units(object->lines))
		diag_warn(
			"%s: inline frames are missing: %s", file->path,
			object->has_package
				? "its .dwp file lacks them, or libdw is older than 0.191 and cannot "
				  "read it; keep the .dwo files, or build without split DWARF"
				: "its split DWARF is not here; keep the .dwo files where they were built");
	if (!file || !object->symbols.complete || object->overwritten)
		return;
	if (file->damaged ||
	    ((object->lost_lines || lines_saw_damage(object->lines)) && !object->symbols.damaged))
		diag_warn("%s: inline frames or lines may be missing: " FILE_IS_DAMAGED,
			  file->path);
}

static bool is_readable(struct object *object, const struct elf_file *file)
{
	if (!object->overwritten && file && !elf_file_is_unchanged(file)) {
		diag_warn("%s: overwritten while in use; nothing more is read from it", file->path);
		object->overwritten = true;
	}
	return !object->overwritten;
}

/* The unwinder asks for each new address, and stat() would take longer than its own work. */
Elf *object_elf(struct object *object)
{
	uint64_t now = monotonic_ns();

	if (object->has_code && now - object->checked_ns > NS_PER_MS) {
		object->checked_ns = now;
		(void)is_readable(object, object->main);
	}
	return object->has_code && !object->overwritten ? object->main->elf : NULL;
}

const struct load_segment *object_segment_at(const struct object *object, uint64_t file_offset)
{
	vector_for_each(segment, &object->segments) {
		if (file_offset - segment->offset < segment->size)
			return segment;
	}
	return NULL;
}

bool object_link_address(const struct object *object, uint64_t file_offset, uint64_t *address)
{
	const struct load_segment *segment = object_segment_at(object, file_offset);

	if (!segment)
		return false;
	*address = file_offset - segment->offset + segment->address;
	return true;
}

static void ask_servers(struct object *object)
{
	if (object->asked_servers)
		return;
	object->asked_servers = true;

	struct elf_file *file =
		debuginfod_fetch(object->paths.servers, FETCH_DEBUG_FILE, &object->main->id);

	if (file && elf_have_same_code(object->main, file)) {
		symtab_copy_names(&object->symbols);
		elf_file_close(object->debug);
		object->debug = file;
	} else {
		elf_file_close(file);
	}
}

/* MiniDebugInfo: a compressed ELF file with the function symbols that .dynsym lacks. */
static void add_mini_debug_info(struct object *object)
{
	struct span packed =
		elf_section_bytes(elf_section_named(object->main->elf, ".gnu_debugdata"));
	struct elf_file *file =
		packed.size ? elf_file_from_bytes(packed, ".gnu_debugdata", dwelf_elf_begin) : NULL;

	object->symbols.damaged |= packed.size && !file;
	symtab_add_table(&object->symbols, file, SHT_SYMTAB);
	symtab_copy_names(&object->symbols);
	elf_file_close(file);
}

struct symtab *object_symbols(struct object *object)
{
	struct symtab *table = &object->symbols;

	if (object->loaded_symbols)
		return table;
	object->loaded_symbols = true;
	if (!is_readable(object, object->main) || !is_readable(object, object->debug))
		return table;
	if (!elf_file_has_symtab(object->main) && !elf_file_has_symtab(object->debug))
		ask_servers(object);
	symtab_add_table(table, object->debug, SHT_SYMTAB);
	if (!table->complete)
		symtab_add_table(table, object->main, SHT_SYMTAB);
	if (!table->complete)
		add_mini_debug_info(object);
	symtab_add_table(table, object->main, SHT_DYNSYM);
	if (!table->complete || !elf_file_has_dwarf(object->debug ?: object->main))
		object->go = go_table_open(object->main);
	if (object->go && !table->complete)
		go_table_add_symbols(object->go, table);
	symtab_add_plt(table, object->main);
	symtab_finish(table, object->main);
	table->damaged |= object->main->damaged;
	diag_verbose("%s: loaded %zu symbols%s%s", object->main->path, table->symbols.all.count,
		     object->debug ? ", with " : "", object->debug ? object->debug->path : "");
	return table;
}

static Dwarf *begin_dwarf(const struct elf_file *file, enum debug_use use,
			  struct debug_sections **decompressed)
{
	*decompressed = debug_sections_create(file, use);
	return dwarf_begin_elf(*decompressed ? debug_sections_elf(*decompressed) : file->elf,
			       DWARF_C_READ, NULL);
}

/* libdw looks for FILE.dwp only if it has opened FILE itself. NULL if there is no such package. */
static Dwarf *begin_dwarf_with_package(struct object *object)
{
	const struct elf_file *file = object->dwarf_file;
	char *real = realpath(file->path, NULL),
	     *package = string_format("%s.dwp", real ?: file->path);
	struct stat status;

	object->has_package = stat(package, &status) == 0 && S_ISREG(status.st_mode);
	free(package);
	free(real);

	int fd = object->has_package ? open_regular_file(file->path, &status) : -1;

	if (fd < 0)
		return NULL;

	Dwarf *dwarf = status.st_ino == file->status.st_ino ? dwarf_begin(fd, DWARF_C_READ) : NULL;

	if (dwarf)
		(void)elf_cntl(dwarf_getelf(dwarf), ELF_C_FDREAD);
	(void)close(fd);
	return dwarf;
}

/* libdw would open the file by name alone, without checking its build id. */
static bool attach_shared_dwarf(struct object *object)
{
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(object->dwarf, &name, &bytes);
	struct build_id id;

	if (size > 0)
		id = build_id_of(span_of(bytes, (size_t)size));
	else if (size < 0 || !elf_supplement(dwarf_getelf(object->dwarf), &name, &id) || !*name)
		return size == 0;
	object->shared = locate_supplementary_dwarf(&object->paths, object->dwarf_file, name, &id);
	/* Its line tables stay compressed, as only declarations refer to them. */
	object->shared_dwarf = object->shared ? begin_dwarf(object->shared, DEBUG_FOR_NAMES,
							    &object->shared_decompressed)
					      : NULL;
	if (object->shared_dwarf)
		dwarf_setalt(object->dwarf, object->shared_dwarf);
	return object->shared_dwarf;
}

/* The file that has the DWARF, if any has; NULL if none may be read. */
static const struct elf_file *find_dwarf_file(struct object *object)
{
	/* A module's DWARF means nothing until it is relocated. */
	if (object->main->header.e_type == ET_REL || !is_readable(object, object->main) ||
	    !is_readable(object, object->debug))
		return NULL;
	if (!elf_file_has_dwarf(object->main) && !elf_file_has_dwarf(object->debug))
		ask_servers(object);
	return elf_file_has_dwarf(object->debug) ? object->debug : object->main;
}

static void load_dwarf(struct object *object)
{
	object->loaded_dwarf = true;
	object->dwarf_file = find_dwarf_file(object);
	if (!object->dwarf_file)
		return;
	object->dwarf =
		begin_dwarf_with_package(object)
			?: begin_dwarf(object->dwarf_file, DEBUG_FOR_NAMES, &object->decompressed);
	if (!elf_file_has_dwarf(object->dwarf_file))
		return;
	if (!object->dwarf)
		diag_warn("%s: no inline frames or lines: %s", object->dwarf_file->path,
			  dwarf_errmsg(-1));
	else if (!attach_shared_dwarf(object))
		diag_warn(
			"%s: no inline frames or lines: the file in its .gnu_debugaltlink or .debug_sup is missing",
			object->dwarf_file->path);
	else
		object->has_lines = true;
}

static Dwarf *object_dwarf(struct object *object)
{
	if (!object->loaded_dwarf)
		load_dwarf(object);
	return object->dwarf && is_readable(object, object->dwarf_file) ? object->dwarf : NULL;
}

Dwarf_CFI *object_debug_frame(struct object *object)
{
	const struct elf_file *file = find_dwarf_file(object);

	if (file && !object->loaded_frames &&
	    (elf_section_named(file->elf, ".debug_frame") ||
	     elf_section_named(file->elf, ".zdebug_frame")))
		object->frame_dwarf =
			begin_dwarf(file, DEBUG_FOR_UNWINDING, &object->frame_decompressed);
	object->loaded_frames = true;
	return file ? dwarf_getcfi(object->frame_dwarf) : NULL;
}

static const char *reason_for_no_symbol(const struct object *object)
{
	if (object->overwritten || object->symbols.lost_names)
		return "the file was overwritten while in use";
	if (object->symbols.damaged)
		return FILE_IS_DAMAGED;
	if (!object->symbols.complete)
		return "the file is stripped; install its debug symbols or use --debuginfod";
	return NO_SYMBOL_THERE;
}

/* The bytes that end at a link-time address, or NULL. */
static const uint8_t *code_before(struct object *object, uint64_t address, size_t size)
{
	struct span image = object->main->image;

	if (!object_elf(object) || memcmp(image.data, ELFMAG, SELFMAG) != 0)
		return NULL;
	vector_for_each(segment, &object->segments) {
		uint64_t within = address - segment->address, end = segment->offset + within;

		if (within >= size && within <= segment->size && end >= size && end <= image.size)
			return image.data + end - size;
	}
	return NULL;
}

/*
 * Not every address in a call chain is a return address: it may be a signal trampoline or an
 * interrupted instruction. Mistaking one matters only at a function's first byte, where the byte
 * before belongs to another function.
 */
static bool is_function_entry(struct object *object, uint64_t address)
{
	struct symtab *table = object_symbols(object);
	const struct address_range *symbol = address_ranges_find(&table->symbols, address);
	unsigned machine = object->main->header.e_machine;

	if (!symbol || symbol->start != address)
		return false;
	if (symtab_is_between_labels(table, address))
		return true;

	const uint8_t *code = code_before(object, address, LONGEST_CALL);

	if (code && call_insn_is_supported(machine))
		return !call_insn_ends(machine, code);
	return table->complete && !address_ranges_find(&table->symbols, address - 1);
}

static void find_go_lines(struct object *object, uint64_t address, struct lookup_result *result)
{
	struct go_frame frames[DEEPEST_INLINING];
	size_t count = go_table_frames(object->go, address, frames, ARRAY_SIZE(frames));

	if (!object->go_inlines)
		object->go_inlines = memory_zeroed(ARRAY_SIZE(frames), sizeof(*object->go_inlines));
	result->inlines = object->go_inlines;
	result->valid = (struct valid_range){0};
	for (size_t i = 0; i < count; i++) {
		result->source =
			(struct source_line){frames[i].file, frames[i].line, frames[i].start_line};
		if (i + 1 < count)
			object->go_inlines[result->inline_count++] =
				(struct inline_frame){frames[i].function, result->source};
	}
}

static void find_fde(struct object *object, uint64_t address, bool is_return,
		     struct lookup_result *result)
{
	struct valid_range valid;

	if (!object->loaded_fdes && object_elf(object))
		fde_ranges_read(&object->fdes, object_elf(object));
	object->loaded_fdes = true;

	const struct address_range *fde =
		address_ranges_lookup(&object->fdes, address - is_return, &valid);

	result->valid.below = min_u64(result->valid.below, valid.below);
	result->valid.onward = min_u64(result->valid.onward, valid.onward);
	if (fde) {
		result->fde_start = fde->start;
		result->offset = address - fde->start;
		result->size = fde->end - fde->start;
	}
}

void object_find(struct object *object, uint64_t address, bool is_return, unsigned flags,
		 struct lookup_result *result)
{
	bool is_entry = is_return && is_function_entry(object, address);

	is_return &= !is_entry;

	struct elf_symbol symbol =
		symtab_find(object_symbols(object), address - is_return, &result->valid);

	if (symbol.name) {
		result->symbol = symbol.name;
		result->offset = address - symbol.start;
		result->size = symbol.size;
		result->binding = symbol.binding;
		if (symbol.aliases)
			result->aliases = *symbol.aliases;
	} else if ((flags & LOOKUP_SPLIT_UNKNOWN) && object->main->header.e_type != ET_REL) {
		find_fde(object, address, is_return, result);
	}
	/* The range's last return address is the start of the next function, so leave it out. */
	if (is_entry || (is_return && !--result->valid.onward))
		result->valid = (struct valid_range){0};
	if (!result->symbol)
		result->reason = reason_for_no_symbol(object);
	if (!(flags & (LOOKUP_INLINES | LOOKUP_LINES)))
		return;
	if (!object_dwarf(object) || !object->has_lines) {
		if (object->go && object_elf(object))
			find_go_lines(object, address - is_return, result);
		return;
	}
	if ((flags & LOOKUP_LINES) && !debug_sections_load_lines(object->decompressed)) {
		object->lost_lines = true;
		flags &= ~(unsigned)LOOKUP_LINES;
	}
	/* No unit describes a PLT stub, and finding that out would read them all. */
	if (symbol.name && is_plt_stub(symbol.name))
		return;
	if (!object->lines)
		object->lines =
			lines_create(object->dwarf, object->decompressed, object->has_package);
	lines_find(object->lines, address - is_return, flags, result);
	/* Without a symbol, the range may span several functions. */
	if (!result->symbol && result->inline_count)
		result->valid = (struct valid_range){0};
}
