#include "probe/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/diag.h"
#include "base/text.h"

#define NOTE_SDT 3

static Elf_Scn *section_named(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, header)
					   ? elf_strptr(elf, names, header->sh_name)
					   : NULL;

		if (name && !strcmp(name, wanted))
			return section;
	}
	return NULL;
}

struct notes {
	Elf_Data *data;
	size_t next;
};

static struct notes notes_in(Elf *elf, const char *section_name)
{
	GElf_Shdr header;
	Elf_Scn *section = section_named(elf, section_name, &header);

	return (struct notes){
		section && header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL, 0};
}

static bool next_note(struct notes *notes, unsigned type, struct span *body)
{
	GElf_Nhdr header;
	size_t name, start;

	while (notes->data &&
	       (notes->next = gelf_getnote(notes->data, notes->next, &header, &name, &start))) {
		*body = span_of((const char *)notes->data->d_buf + start, header.n_descsz);
		if (header.n_type == type)
			return true;
	}
	return false;
}

static uint64_t take_address(struct cursor *cursor, Elf *elf)
{
	return gelf_getclass(elf) == ELFCLASS64 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static void load_markers(struct probed_file *file)
{
	struct notes notes = notes_in(file->elf, ".note.stapsdt");
	GElf_Shdr base;
	bool has_base = section_named(file->elf, ".stapsdt.base", &base) != NULL;

	for (struct span body; next_note(&notes, NOTE_SDT, &body);) {
		struct cursor cursor = cursor_over(body);
		struct marker marker = {.address = take_address(&cursor, file->elf)};
		uint64_t noted_base = take_address(&cursor, file->elf);
		/* Prelinking moves the code and leaves the notes as they were. */
		uint64_t shift = has_base ? base.sh_addr - noted_base : 0;

		marker.semaphore = take_address(&cursor, file->elf);
		marker.provider = cursor_string(&cursor);
		marker.name = cursor_string(&cursor);
		marker.arguments = cursor_string(&cursor);
		/* Address 0 is a site in code that the linker discarded. */
		if (cursor.failed || !marker.address)
			continue;
		marker.address += shift;
		marker.semaphore += marker.semaphore ? shift : 0;
		vector_push(&file->markers, marker);
	}
}

bool probed_file_open(struct probed_file *file, const char *path, const char *event)
{
	GElf_Ehdr header;

	*file = (struct probed_file){.fd = open(path, O_RDONLY | O_CLOEXEC), .debug_fd = -1};
	if (file->fd < 0) {
		diag_fail("%s: cannot read %s: %s", event, path, strerror(errno));
		return false;
	}
	(void)elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
		diag_fail(
			"%s: %s is not an ELF program or library; for a script, probe its interpreter",
			event, path);
		return false;
	}
	file->machine = header.e_machine;
	load_markers(file);
	return true;
}

void probed_file_close(struct probed_file *file)
{
	(void)elf_end(file->elf);
	(void)elf_end(file->debug);
	if (file->fd >= 0)
		(void)close(file->fd);
	if (file->debug_fd >= 0)
		(void)close(file->debug_fd);
	vector_free(&file->symbols);
	vector_free(&file->markers);
}

static bool add_symbols(struct probed_file *file, Elf *elf, const char *table)
{
	GElf_Shdr header;
	Elf_Scn *section = section_named(elf, table, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && *name && symbol.st_shndx != SHN_UNDEF)
			vector_push(&file->symbols,
				    (struct probed_symbol){name, strcspn(name, "@"),
							   symbol.st_value, symbol.st_size,
							   GELF_ST_TYPE(symbol.st_info)});
	}
	return data != NULL;
}

static bool open_debug_file(struct probed_file *file)
{
	struct notes notes = notes_in(file->elf, ".note.gnu.build-id");
	struct buffer path = {0};
	struct span id;

	if (file->debug_fd >= 0 || !next_note(&notes, NT_GNU_BUILD_ID, &id) || id.size < 2)
		return false;
	text_format(&path, "/usr/lib/debug/.build-id/%02x/", id.data[0]);
	text_hex_bytes(&path, span_of(id.data + 1, id.size - 1));
	buffer_put_string(&path, ".debug");
	file->debug_fd = open(buffer_string(&path), O_RDONLY | O_CLOEXEC);
	buffer_free(&path);
	if (file->debug_fd >= 0)
		file->debug = elf_begin(file->debug_fd, ELF_C_READ, NULL);
	return file->debug != NULL;
}

void probed_file_load_symbols(struct probed_file *file)
{
	if (file->symbols.count)
		return;
	(void)add_symbols(file, file->elf, ".dynsym");
	if (!add_symbols(file, file->elf, ".symtab") && open_debug_file(file))
		(void)add_symbols(file, file->debug, ".symtab");
}

bool probed_file_offset(const struct probed_file *file, uint64_t address, unsigned flags,
			uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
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

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t end = segment.p_offset + segment.p_filesz;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && segment.p_filesz &&
		    end <= offset && (end - 1) / page_size == offset / page_size)
			return true;
	}
	return false;
}

bool probed_file_is_go(const struct probed_file *file)
{
	GElf_Shdr header;

	return section_named(file->elf, ".go.buildinfo", &header) ||
	       section_named(file->elf, ".gopclntab", &header);
}
