#include "elf/symtab.h"

#include "base/hash.h"
#include "elf/code_extent.h"
#include "elf/demangle.h"

/* A symbol's tag. */
enum {
	IS_GLOBAL = 1,
	IS_WEAK = 2,
	IS_SIZELESS = 4, /* until symtab_finish(), its range ends with its section */
	IS_CHOSEN = 8,   /* it already has the best name of its aliases */
	IS_LABEL = 16,   /* it has no type */
};

#define UNPLACED UINT64_MAX
#define CHECKED_SYMBOLS 256
#define MAX_BAD_NAMES 4
#define LARGE_STRING_TABLE MIB
#define STRING_BLOCK_SIZE KIB

struct section {
	uint64_t base; /* added to symbol values; UNPLACED to skip its symbols */
	uint64_t end;
	bool takes_labels;
};

struct sections {
	struct section *items;
	size_t count;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/*
 * The kernel lays out a module's code sections in order, except for .init. It resizes PLTs and may
 * drop exit code, so the sections after those have no known address.
 */
static uint64_t place_in_module(const GElf_Shdr *header, const char *name, uint64_t *next)
{
	uint64_t alignment = max_u64(header->sh_addralign, 1), base;

	if (!(header->sh_flags & SHF_EXECINSTR) || starts_with(name, ".init"))
		return UNPLACED;
	if (*next == UNPLACED || strstr(name, ".plt") || strstr(name, "ftrace_trampoline") ||
	    strcmp(name, ".stubs") == 0)
		return *next = UNPLACED;
	base = (*next + alignment - 1) / alignment * alignment;
	*next = base + header->sh_size;
	return base;
}

static struct sections read_sections(const struct elf_file *file)
{
	struct sections sections = {0};
	uint64_t next = 0;

	(void)elf_getshdrnum(file->elf, &sections.count);
	sections.items = memory_zeroed(sections.count + 1, sizeof(*sections.items));
	for (size_t i = 0; i < sections.count; i++) {
		struct section *section = &sections.items[i];
		GElf_Shdr header;

		section->base = UNPLACED;
		if (!i || !gelf_getshdr(elf_getscn(file->elf, i), &header) ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;

		const char *name = elf_section_name(file->elf, &header);

		if (file->header.e_type == ET_REL) {
			section->base = place_in_module(&header, name, &next);
			section->end = section->base + header.sh_size;
		} else {
			section->base = 0;
			section->end = header.sh_addr + header.sh_size;
		}
		section->takes_labels = (header.sh_flags & SHF_EXECINSTR) || strstr(name, "data");
	}
	return sections;
}

static bool is_wanted(const GElf_Sym *symbol, const char *name, const struct section *section)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		/* Skip $x and $d (Arm, RISC-V), local labels, and annobin's hidden symbols. */
		return section->takes_labels && name[0] != '$' && !starts_with(name, ".L") &&
		       visibility != STV_HIDDEN && visibility != STV_INTERNAL;
	default:
		return false;
	}
}

static void add_symbol(struct symtab *table, const struct elf_file *file, const GElf_Sym *symbol,
		       const char *name, const struct section *section)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info);
	uint32_t tag = binding == STB_GLOBAL ? IS_GLOBAL : binding == STB_WEAK ? IS_WEAK : 0;
	uint64_t start = symbol->st_value + section->base;

	if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
		tag |= IS_LABEL;
	if (file->header.e_machine == EM_ARM && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		start &= ~1ULL; /* the Thumb bit */
	if (symbol->st_size)
		address_ranges_add(&table->symbols, start, start + symbol->st_size, name, tag);
	else
		address_ranges_add(&table->symbols, start, section->end, name, tag | IS_SIZELESS);
}

/* If many names lie outside the string table, it is the wrong table for all of them. */
static bool fits_strings(Elf_Data *symbols, size_t size)
{
	GElf_Sym symbol;
	int outside = 0;

	for (int i = 1; i < CHECKED_SYMBOLS && gelf_getsym(symbols, i, &symbol); i++)
		outside += symbol.st_name >= size;
	return outside <= MAX_BAD_NAMES;
}

static struct span string_block(const struct large_strings *strings, size_t index)
{
	size_t offset = index * STRING_BLOCK_SIZE;

	return span_of(strings->bytes.data + offset,
		       min_u64(STRING_BLOCK_SIZE, strings->bytes.size - offset));
}

static void add_large_strings(struct symtab *table, struct span bytes)
{
	size_t count = (bytes.size + STRING_BLOCK_SIZE - 1) / STRING_BLOCK_SIZE;
	struct large_strings strings = {bytes, memory_zeroed(count, sizeof(uint64_t))};

	for (size_t i = 0; i < count; i++)
		strings.hashes[i] = hash_bytes(string_block(&strings, i));
	vector_push(&table->large, strings);
}

void symtab_add_table(struct symtab *table, const struct elf_file *file, uint32_t type)
{
	Elf_Scn *section = file ? elf_section_of_type(file->elf, type) : NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!section || !gelf_getshdr(section, &header))
		return;

	Elf_Data *symbols = elf_getdata(section, NULL);
	struct span strings = elf_string_table(file->elf, header.sh_link);
	Elf_Scn *long_indexes = elf_section_of_type(file->elf, SHT_SYMTAB_SHNDX);
	Elf_Data *indexes =
		long_indexes && type == SHT_SYMTAB ? elf_getdata(long_indexes, NULL) : NULL;

	if (!symbols || !strings.size || !fits_strings(symbols, strings.size)) {
		table->damaged = true;
		return;
	}

	const char *text = (const char *)strings.data;
	struct sections sections = read_sections(file);
	Elf32_Word index = 0;

	if (strings.size >= LARGE_STRING_TABLE)
		add_large_strings(table, strings);
	else
		text = arena_copy(&table->text, strings);
	table->complete |= type == SHT_SYMTAB;
	vector_reserve(&table->symbols.all,
		       table->symbols.all.count + symbols->d_size / sizeof(Elf64_Sym));
	for (int i = 1; gelf_getsymshndx(symbols, indexes, i, &symbol, &index); i++) {
		if (symbol.st_shndx != SHN_XINDEX)
			index = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : SHN_UNDEF;
		if (symbol.st_name >= strings.size || index >= sections.count)
			table->damaged = true;
		else if (symbol.st_name && sections.items[index].base != UNPLACED &&
			 is_wanted(&symbol, text + symbol.st_name, &sections.items[index]))
			add_symbol(table, file, &symbol, text + symbol.st_name,
				   &sections.items[index]);
	}
	free(sections.items);
}

void symtab_add_stub(struct symtab *table, uint64_t start, uint64_t size, const char *name)
{
	address_ranges_add(&table->symbols, start, start + size, name, IS_GLOBAL | IS_CHOSEN);
}

/* At least one byte. The linker's __start_SECTION is no function's name. */
static uint64_t size_shown_by_code(const struct elf_file *file, const struct address_range *symbol)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    symbol->start - header.sh_addr >= header.sh_size ||
		    starts_with(symbol->value, "__start_"))
			continue;

		struct cursor code = cursor_over(elf_section_bytes(section));

		cursor_skip(&code, symbol->start - header.sh_addr);
		return max_u64(1, code_extent(file->header.e_machine,
					      cursor_bytes(&code, symbol->end - symbol->start)));
	}
	return 1;
}

/*
 * A symbol without a size extends to the next one, within its section and any enclosing function.
 * In a stripped file that range may hold unnamed functions, so its code has to show its size.
 */
void symtab_finish(struct symtab *table, const struct elf_file *file)
{
	struct address_range *symbols;
	size_t count = table->symbols.all.count;
	uint64_t covered = 0;

	address_ranges_sort(&table->symbols);
	symbols = table->symbols.all.items;
	for (size_t i = 0; i < count; i++) {
		struct address_range *symbol = &symbols[i];

		if (!(symbol->tag & IS_SIZELESS)) {
			covered = max_u64(covered, symbol->end);
			continue;
		}
		if (i + 1 < count)
			symbol->end = min_u64(symbol->end, symbols[i + 1].start);
		if (covered > symbol->start)
			symbol->end = min_u64(symbol->end, covered);
		else if (!table->complete)
			symbol->end = min_u64(symbol->end,
					      symbol->start + size_shown_by_code(file, symbol));
	}
	address_ranges_link(&table->symbols);
}

/* Empty if the blocks that hold it have changed. They are hashed after they are copied. */
static const char *read_name(struct symtab *table, const struct large_strings *strings,
			     size_t offset)
{
	const size_t start = offset % STRING_BLOCK_SIZE;
	struct buffer blocks = {0};
	const char *name = "";

	for (size_t index = offset / STRING_BLOCK_SIZE;; index++) {
		struct span block = string_block(strings, index);
		size_t unsearched = max_u64(blocks.size, start);
		uint8_t *copy = buffer_extend(&blocks, block.size);

		memcpy(copy, block.data, block.size);
		if (hash_bytes(span_of(copy, block.size)) != strings->hashes[index]) {
			table->lost_names = true;
			break;
		}

		const uint8_t *end = memchr(blocks.data + unsearched, 0, blocks.size - unsearched);

		if (end)
			name = arena_copy(
				&table->text,
				span_of(blocks.data + start, (size_t)(end - blocks.data) - start));
		if (end || (index + 1) * STRING_BLOCK_SIZE >= strings->bytes.size)
			break;
	}
	buffer_free(&blocks);
	return name;
}

static void copy_name(struct symtab *table, struct address_range *symbol)
{
	vector_for_each(strings, &table->large) {
		size_t offset = (uintptr_t)symbol->value - (uintptr_t)strings->bytes.data;

		if (offset < strings->bytes.size)
			symbol->value = read_name(table, strings, offset);
	}
}

static void free_large_strings(struct symtab *table)
{
	vector_for_each(strings, &table->large)
		free(strings->hashes);
	vector_free(&table->large);
}

void symtab_copy_names(struct symtab *table)
{
	vector_for_each(symbol, &table->symbols.all)
		copy_name(table, symbol);
	free_large_strings(table);
}

void symtab_free(struct symtab *table)
{
	free_large_strings(table);
	address_ranges_free(&table->symbols);
	map_free(&table->aliases);
	arena_free(&table->text);
}

void aliases_add(struct aliases *aliases, const char *name)
{
	for (size_t i = 0; i < aliases->count; i++) {
		if (strcmp(aliases->names[i], name) == 0)
			return;
	}
	if (aliases->count < MOST_ALIASES)
		aliases->names[aliases->count++] = name;
}

static uint64_t index_of(const struct symtab *table, const struct address_range *symbol)
{
	return (uint64_t)(symbol - table->symbols.all.items);
}

static void keep_aliases(struct symtab *table, struct address_range *symbol, const char *chosen)
{
	struct aliases others = {0};

	for (const struct address_range *alias =
		     address_ranges_first_alias(&table->symbols, symbol);
	     alias <= symbol; alias++) {
		if (alias->end >= symbol->end && strcmp(alias->value, chosen) != 0)
			aliases_add(&others, alias->value);
	}
	if (others.count)
		map_put(&table->aliases, index_of(table, symbol),
			arena_copy(&table->text, span_of(&others, sizeof(others))));
}

/* Higher is better: not weak, then global, then fewer leading underscores, then longer. */
static uint64_t alias_rank(const struct address_range *symbol, struct buffer *scratch)
{
	const char *name = demangle(symbol->value, scratch);
	uint64_t binding = symbol->tag & IS_WEAK ? 0 : symbol->tag & IS_GLOBAL ? 2 : 1;

	return binding << 48 | (UINT16_MAX - min_u64(strspn(name, "_"), UINT16_MAX)) << 32 |
	       (uint32_t)strlen(name);
}

/* An alias counts only if it covers the whole of `symbol`. */
static void choose_alias(struct symtab *table, struct address_range *symbol)
{
	struct address_range *alias = address_ranges_first_alias(&table->symbols, symbol),
			     *best = symbol;
	struct buffer scratch = {0};
	uint64_t best_rank = 0;

	symbol->tag |= IS_CHOSEN;
	for (struct address_range *each = alias; each <= symbol; each++)
		copy_name(table, each);
	if (alias == symbol)
		return;
	for (; alias <= symbol; alias++) {
		uint64_t own = alias->end >= symbol->end ? alias_rank(alias, &scratch) : 0;

		if (own > best_rank) {
			best_rank = own;
			best = alias;
		}
	}
	keep_aliases(table, symbol, best->value);
	symbol->value = best->value;
	symbol->tag = best->tag | IS_CHOSEN;
	buffer_free(&scratch);
}

static uint8_t binding_of(const struct address_range *symbol)
{
	return symbol->tag & IS_WEAK ? STB_WEAK : symbol->tag & IS_GLOBAL ? STB_GLOBAL : STB_LOCAL;
}

struct elf_symbol symtab_find(struct symtab *table, uint64_t address, struct valid_range *valid)
{
	struct address_range *symbol = address_ranges_lookup(&table->symbols, address, valid);

	if (symbol && !(symbol->tag & IS_CHOSEN))
		choose_alias(table, symbol);
	if (!symbol || !*(const char *)symbol->value)
		return (struct elf_symbol){0};
	return (struct elf_symbol){symbol->value, symbol->start, symbol->end - symbol->start,
				   binding_of(symbol),
				   map_get(&table->aliases, index_of(table, symbol))};
}

bool symtab_is_between_labels(const struct symtab *table, uint64_t address)
{
	const struct address_range *before = address_ranges_find(&table->symbols, address - 1);
	const struct address_range *after = address_ranges_find(&table->symbols, address);

	return before && after && (before->tag & after->tag & IS_LABEL);
}

bool symtab_address_of(const struct symtab *table, const char *name, uint64_t *address)
{
	vector_for_each(symbol, &table->symbols.all) {
		if (strcmp(symbol->value, name) == 0) {
			*address = symbol->start;
			return true;
		}
	}
	return false;
}
