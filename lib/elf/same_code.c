#include "elf/same_code.h"

#include "base/map.h"

#define COMPARED_SYMBOLS 32
#define SMALL_TABLE 256 /* symbols; all of those are compared */

struct symbols {
	Elf *elf;
	Elf_Data *data;
	size_t names;
};

static struct symbols symbols_of(Elf *elf)
{
	Elf_Scn *section =
		elf_section_of_type(elf, SHT_SYMTAB) ?: elf_section_of_type(elf, SHT_DYNSYM);
	GElf_Shdr header = {0};

	(void)gelf_getshdr(section, &header);
	return (struct symbols){elf, elf_getdata(section, NULL), header.sh_link};
}

static bool is_exported_function(const GElf_Sym *symbol)
{
	return symbol->st_info == GELF_ST_INFO(STB_GLOBAL, STT_FUNC) &&
	       symbol->st_shndx != SHN_UNDEF;
}

/* With symbol versions, one name may have several addresses. */
static bool has_moved(struct symbols table, const char *name, uint64_t address)
{
	bool elsewhere = false;
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(table.data, i, &symbol); i++) {
		const char *own = symbol.st_value == address || is_exported_function(&symbol)
					  ? elf_strptr(table.elf, table.names, symbol.st_name)
					  : NULL;
		size_t length = own ? strcspn(own, "@") : 0;

		if (!length || strncmp(own, name, length) != 0 || name[length])
			continue;
		if (symbol.st_value == address)
			return false;
		elsewhere = true;
	}
	return elsewhere;
}

/* Looks only at functions spread over our table, and at their names only if theirs has another. */
static bool symbols_agree(struct symbols ours, struct symbols theirs)
{
	size_t count = ours.data ? ours.data->d_size / sizeof(Elf64_Sym) : 0;
	struct map unconfirmed = {0}; /* names by address */
	GElf_Sym symbol;
	bool agree = true;

	for (int i = 1; gelf_getsym(ours.data, i, &symbol); i++) {
		if (is_exported_function(&symbol) && symbol.st_value) {
			map_put(&unconfirmed, symbol.st_value,
				elf_strptr(ours.elf, ours.names, symbol.st_name) ?: "");
			i += count > SMALL_TABLE ? (int)(count / COMPARED_SYMBOLS) : 0;
		}
	}
	for (int i = 1; unconfirmed.count && gelf_getsym(theirs.data, i, &symbol); i++) {
		const char *name = map_get(&unconfirmed, symbol.st_value);
		const char *own =
			name ? elf_strptr(theirs.elf, theirs.names, symbol.st_name) : NULL;

		if (own && strncmp(own, name, strcspn(own, "@") + !strchr(own, '@')) == 0)
			map_remove(&unconfirmed, symbol.st_value);
	}
	map_for_each(slot, &unconfirmed)
		agree = agree && !has_moved(theirs, map_slot_pointer(slot), slot->key);
	map_free(&unconfirmed);
	return agree;
}

static Elf_Scn *next_code_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
		    header->sh_size)
			break;
	}
	return section;
}

/* patchelf may move and reorder sections, so they are paired by name. */
static bool sections_agree(Elf *ours, Elf *theirs)
{
	GElf_Shdr own, other;

	for (Elf_Scn *section = NULL; (section = next_code_section(ours, section, &own));) {
		const char *name = elf_section_name(ours, &own);
		Elf_Scn *peer = NULL;

		if (strncmp(name, ".text", strlen(".text")) != 0)
			continue;
		while ((peer = next_code_section(theirs, peer, &other)) &&
		       strcmp(elf_section_name(theirs, &other), name) != 0)
			continue;
		if (peer && (own.sh_size != other.sh_size || own.sh_addr != other.sh_addr))
			return false;

		struct span code = elf_section_bytes(section), other_code = elf_section_bytes(peer);

		if (code.size && other_code.size && !span_equal(code, other_code))
			return false;
	}
	return true;
}

bool elf_have_same_code(const struct elf_file *a, const struct elf_file *b)
{
	return sections_agree(a->elf, b->elf) &&
	       ((elf_file_has_code(a) && elf_file_has_code(b)) ||
		symbols_agree(symbols_of(a->elf), symbols_of(b->elf)));
}

bool elf_id_is_shared(const struct elf_file *file)
{
	return elf_section_named(file->elf, ".note.bolt_info");
}
