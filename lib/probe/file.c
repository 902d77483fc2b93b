#include "probe/file.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/debug_file.h"

bool probed_file_load(struct probed_file *file, const char *path)
{
	struct elf_file *main = elf_file_open(path, NULL);

	*file = (struct probed_file){.main = main};
	if (!main)
		return false;
	if (main->header.e_type != ET_EXEC && main->header.e_type != ET_DYN) {
		errno = ENOEXEC;
		return false;
	}
	file->machine = main->header.e_machine;
	file->sdt_notes = elf_sdt_notes(main->elf);
	return true;
}

bool probed_file_open(struct probed_file *file, const char *path, const char *event)
{
	if (probed_file_load(file, path))
		return true;
	if (errno == ENOEXEC)
		diag_fail(
			"%s: %s is not an ELF program or library; for a script, probe its interpreter",
			event, path);
	else
		diag_fail("%s: cannot read %s: %s", event, path, open_error_text(errno));
	return false;
}

void probed_file_close(struct probed_file *file)
{
	elf_file_close(file->main);
	elf_file_close(file->debug);
	vector_free(&file->symbols);
	vector_free(&file->sdt_notes);
}

/* Unlike elf/symtab.h, which names addresses, this keeps every alias and each symbol's type. */
static void add_symbols(struct probed_file *file, const struct elf_file *from, uint32_t type)
{
	Elf *elf = from ? from->elf : NULL;
	Elf_Scn *section = elf_section_of_type(elf, type);
	GElf_Shdr header;
	Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && *name && symbol.st_shndx != SHN_UNDEF)
			vector_push(&file->symbols,
				    (struct probed_symbol){name, strcspn(name, "@"),
							   symbol.st_value, symbol.st_size,
							   GELF_ST_TYPE(symbol.st_info)});
	}
}

static struct elf_file *find_debug_file(const struct elf_file *main)
{
	struct debug_search search = debug_search_for(main);
	char *real = realpath(main->path, NULL);

	debug_search_by_id(&search, "");
	if (real)
		debug_search_by_path(&search, "", real);
	/* The path may lead through /proc/PID/root, and resolving that leaves the container. */
	debug_search_by_path(&search, "", main->path);
	free(real);
	return search.best;
}

void probed_file_load_symbols(struct probed_file *file)
{
	if (file->symbols.count || file->debug)
		return;
	if (!elf_file_has_symtab(file->main))
		file->debug = find_debug_file(file->main);
	add_symbols(file, file->main, SHT_DYNSYM);
	add_symbols(file, file->debug ?: file->main, SHT_SYMTAB);
}

bool probed_file_offset(const struct probed_file *file, uint64_t address, unsigned flags,
			uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; file->main && gelf_getphdr(file->main->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

bool probed_file_has_alias(const struct probed_file *file, uint64_t offset)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
	GElf_Phdr segment;

	for (int i = 0; file->main && gelf_getphdr(file->main->elf, i, &segment); i++) {
		uint64_t end = segment.p_offset + segment.p_filesz;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && segment.p_filesz &&
		    end <= offset && (end - 1) / page_size == offset / page_size)
			return true;
	}
	return false;
}

bool probed_file_is_go(const struct probed_file *file)
{
	return file->main && (elf_section_named(file->main->elf, ".go.buildinfo") ||
			      elf_section_named(file->main->elf, ".gopclntab"));
}

bool sdt_same_event(const struct sdt_note *a, const struct sdt_note *b)
{
	return !strcmp(a->provider, b->provider) && !strcmp(a->name, b->name);
}

bool sdt_is_first_site(const struct probed_file *file, const struct sdt_note *note)
{
	const struct sdt_note *first = file->sdt_notes.items;

	while (!sdt_same_event(first, note))
		first++;
	return first == note;
}
