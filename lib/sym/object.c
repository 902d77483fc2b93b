#include "sym/object_store.h"

#include <elfutils/libdwelf.h>

#include "base/diag.h"
#include "base/hash.h"
#include "unwind/call_insn.h"

/*
 * objcopy leaves a debug file's segments empty and at other offsets. Linkers put each segment at
 * the first offset that agrees with its address, which gives the offsets back.
 */
static uint64_t rebuilt_offset(const GElf_Phdr *header, uint64_t previous_end)
{
	uint64_t alignment = max_u64(header->p_align, 1);

	return previous_end + (header->p_vaddr - previous_end) % alignment;
}

static void read_segments(struct object *object)
{
	Elf *elf = object->main->elf;
	bool hollow = false;
	size_t count = 0;
	uint64_t end = 0;
	GElf_Phdr header;

	(void)elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
		hollow |= !object->has_code && header.p_type == PT_LOAD &&
			  (header.p_flags & PF_X) && header.p_filesz < header.p_memsz;
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
		struct segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};

		if (header.p_type != PT_LOAD)
			continue;
		if (hollow)
			segment = (struct segment){rebuilt_offset(&header, end), header.p_memsz,
						   header.p_vaddr};
		vector_push(&object->segments, segment);
		end = segment.offset + segment.size;
		/* How much of a writable segment was in the file is lost. */
		if (hollow && (header.p_flags & PF_W))
			break;
	}
}

static uint64_t key_of(const struct elf_file *file)
{
	if (file->id.size)
		return hash_bytes(span_of(file->id.bytes, file->id.size));
	return file->status.st_ino;
}

static bool is_same_file(const struct elf_file *a, const struct elf_file *b)
{
	return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

/* GNU ld leaves the symbol table out of the id, so twins may differ in their local names. */
static bool have_other_names(const struct elf_file *a, const struct elf_file *b)
{
	struct span ours = elf_section_bytes(elf_section_named(a->elf, ".strtab"));
	struct span theirs = elf_section_bytes(elf_section_named(b->elf, ".strtab"));

	return ours.size && theirs.size && !span_equal(ours, theirs);
}

/* Files with one id can differ: one may be stripped, or patched so that its segments moved. */
static bool can_stand_for(const struct object *old, const struct object *new)
{
	if (old->overwritten || !elf_file_is_unchanged(old->main))
		return false;
	if (!is_same_file(old->main, new->main) &&
	    (!build_id_equal(&old->main->id, &new->main->id) ||
	     have_other_names(old->main, new->main)))
		return false;
	if (!span_equal(span_of(old->segments.items, old->segments.count * sizeof(struct segment)),
			span_of(new->segments.items, new->segments.count * sizeof(struct segment))))
		return false;
	return old->has_code >= new->has_code && old->symbol_rank >= new->symbol_rank;
}

static void destroy(struct object *object)
{
	lines_destroy(object->lines);
	(void)dwarf_end(object->dwarf);
	(void)dwarf_end(object->shared_dwarf);
	debug_sections_destroy(object->decompressed);
	debug_sections_destroy(object->shared_decompressed);
	symtab_free(&object->symbols);
	vector_free(&object->segments);
	elf_file_close(object->main);
	elf_file_close(object->debug);
	elf_file_close(object->shared);
	free(object);
}

struct object *objects_adopt(struct objects *objects, struct locator *locator,
			     struct elf_file *file, const char *path, const struct process *process)
{
	struct object *object = memory_new(struct object);

	object->locator = locator;
	object->main = file;
	object->has_code = elf_file_has_code(file);
	object->debug = locate_debug_file(locator, file, path, process);
	object->symbol_rank = elf_file_symbol_rank(object->debug ? object->debug : file);
	object->same_key = map_get(&objects->by_key, key_of(file));
	read_segments(object);
	for (struct object *old = object->same_key; old; old = old->same_key) {
		if (can_stand_for(old, object)) {
			destroy(object);
			return old;
		}
	}
	object->index = (uint32_t)objects->all.count;
	vector_push(&objects->all, object);
	map_put(&objects->by_key, key_of(file), object);
	return object;
}

/* A file whose symbols are damaged too has had its message. */
static void report_damaged_dwarf(const struct object *object)
{
	const struct elf_file *file = object->dwarf_file;

	if (!file || !object->symbols.complete || object->overwritten)
		return;
	if (file->damaged ||
	    ((object->lost_lines || lines_saw_damage(object->lines)) && !object->symbols.damaged))
		diag_warn("%s: inline frames or lines may be missing: " FILE_IS_DAMAGED,
			  file->path);
}

void objects_free(struct objects *objects)
{
	vector_for_each(object, &objects->all) {
		report_damaged_dwarf(*object);
		destroy(*object);
	}
	vector_free(&objects->all);
	map_free(&objects->by_key);
}

uint32_t object_index(const struct object *object)
{
	return object->index;
}

static bool is_readable(struct object *object, const struct elf_file *file)
{
	if (!object->overwritten && file && !elf_file_is_unchanged(file)) {
		diag_warn("%s: overwritten while in use; nothing more is read from it", file->path);
		object->overwritten = true;
	}
	return !object->overwritten;
}

Elf *object_elf(struct object *object)
{
	return object->has_code && is_readable(object, object->main) ? object->main->elf : NULL;
}

bool object_link_address(const struct object *object, uint64_t file_offset, uint64_t *address)
{
	vector_for_each(segment, &object->segments) {
		if (file_offset - segment->offset < segment->size) {
			*address = file_offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

static void ask_servers(struct object *object)
{
	if (object->asked_servers)
		return;
	object->asked_servers = true;

	struct elf_file *file =
		debuginfod_fetch(object->locator->servers, FETCH_DEBUG_FILE, &object->main->id);

	if (file) {
		elf_file_close(object->debug);
		object->debug = file;
	}
}

/* MiniDebugInfo: a packed ELF file with the function symbols that .dynsym lacks. */
static void add_mini_debug_info(struct object *object)
{
	struct span packed =
		elf_section_bytes(elf_section_named(object->main->elf, ".gnu_debugdata"));
	struct elf_file *file =
		packed.size ? elf_file_from_bytes(packed, ".gnu_debugdata", dwelf_elf_begin) : NULL;

	object->symbols.damaged |= packed.size && !file;
	symtab_add_table(&object->symbols, file, SHT_SYMTAB);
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
	symtab_add_plt(table, object->main);
	symtab_finish(table);
	table->damaged |= object->main->damaged;
	diag_verbose("%s: loaded %zu symbols%s%s", object->main->path, table->symbols.all.count,
		     object->debug ? ", with " : "", object->debug ? object->debug->path : "");
	return table;
}

static Dwarf *begin_dwarf(const struct elf_file *file, struct debug_sections **decompressed)
{
	*decompressed = debug_sections_create(file);
	return dwarf_begin_elf(*decompressed ? debug_sections_elf(*decompressed) : file->elf,
			       DWARF_C_READ, NULL);
}

/* Left to itself, libdw would take whatever file has the name, without a look at its id. */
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
	object->shared = locate_supplementary_dwarf(object->locator, object->dwarf_file, name, &id);
	/* Its line tables stay packed, as they serve only declarations. */
	object->shared_dwarf =
		object->shared ? begin_dwarf(object->shared, &object->shared_decompressed) : NULL;
	if (object->shared_dwarf)
		dwarf_setalt(object->dwarf, object->shared_dwarf);
	return object->shared_dwarf;
}

static void load_dwarf(struct object *object)
{
	object->loaded_dwarf = true;
	/* A module's DWARF means nothing until it is relocated. */
	if (object->main->header.e_type == ET_REL || !is_readable(object, object->main) ||
	    !is_readable(object, object->debug))
		return;
	if (!elf_file_has_dwarf(object->main) && !elf_file_has_dwarf(object->debug))
		ask_servers(object);
	object->dwarf_file = elf_file_has_dwarf(object->debug) ? object->debug : object->main;
	object->dwarf = begin_dwarf(object->dwarf_file, &object->decompressed);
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

Dwarf *object_dwarf(struct object *object)
{
	if (!object->loaded_dwarf)
		load_dwarf(object);
	return object->dwarf && is_readable(object, object->dwarf_file) ? object->dwarf : NULL;
}

static const char *reason_for_no_symbol(const struct object *object)
{
	if (object->overwritten)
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
 * A call chain also holds addresses that no call pushed: a signal trampoline, an interrupted
 * instruction, a function pointer on a stack without frame pointers. That changes the name only at
 * the very start of a function.
 */
static bool stands_for_itself(struct object *object, uint64_t address)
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

void object_find(struct object *object, uint64_t address, bool is_return, struct detail detail,
		 struct names *names)
{
	bool is_entry = is_return && stands_for_itself(object, address);

	is_return &= !is_entry;

	struct elf_symbol symbol =
		symtab_find(object_symbols(object), address - is_return, &names->reach);

	if (symbol.name) {
		names->symbol = symbol.name;
		names->offset = address - symbol.start;
		names->size = symbol.size;
		names->binding = symbol.binding;
	}
	/*
	 * The last return address of a stretch is the first of the next, and may be such an entry.
	 */
	if (is_entry || (is_return && !--names->reach.onward))
		names->reach = (struct reach){0};
	if (!names->symbol)
		names->reason = reason_for_no_symbol(object);
	if ((!detail.inlines && !detail.lines) || !object_dwarf(object) || !object->has_lines)
		return;
	if (detail.lines && !debug_sections_load_lines(object->decompressed)) {
		object->lost_lines = true;
		detail.lines = false;
	}
	if (!object->lines)
		object->lines = lines_create(object->dwarf);
	lines_find(object->lines, address - is_return, detail, names);
	/* Code without a symbol is not one function. */
	if (!names->symbol && names->inline_count)
		names->reach = (struct reach){0};
}
