#include "sym/jit/v8_builtins.h"

#include <sys/mman.h>

#define START_SYMBOL "v8_Default_embedded_blob_code_"
#define SIZE_SYMBOL START_SYMBOL "size_" /* a 32-bit constant */
#define LARGEST_PAGE (64 * KIB)
/* Their size is about 1.5 MiB. Other mappings need not cost a search of the symbols. */
#define SMALLEST_COPY (512 * KIB)
#define LARGEST_COPY (8 * MIB)

static uint32_t read_constant(const struct elf_file *file, const GElf_Sym *symbol)
{
	Elf_Scn *section = elf_getscn(file->elf, symbol->st_shndx);
	struct cursor bytes = cursor_swapped(elf_section_bytes(section),
					     (file->header.e_ident[EI_DATA] == ELFDATA2MSB) !=
						     HOST_IS_BIG_ENDIAN);
	GElf_Shdr header = {0};

	(void)gelf_getshdr(section, &header);
	cursor_skip(&bytes, symbol->st_value - header.sh_addr);
	return cursor_u32(&bytes);
}

static void search(struct v8_builtins *builtins, const struct elf_file *file)
{
	Elf_Scn *section = elf_section_of_type(file->elf, SHT_SYMTAB);
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Shdr header = {0};
	GElf_Sym symbol;

	(void)gelf_getshdr(section, &header);
	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "";

		if (strcmp(name, START_SYMBOL) == 0)
			builtins->start = symbol.st_value;
		else if (strcmp(name, SIZE_SYMBOL) == 0)
			builtins->size = read_constant(file, &symbol);
	}
}

void v8_builtins_find(struct v8_builtins *builtins, struct machine_view *view,
		      const struct process *process, const struct mapping *mapping,
		      const struct lookup_key *key, struct lookup_result *result)
{
	const struct binary *program = process->program_text.binary;
	uint64_t size = mapping->end - mapping->start, offset = key->address - mapping->start;

	if (!program || mapping->binary->kind != BINARY_ANONYMOUS ||
	    (mapping->protection & PROT_WRITE) || size < SMALLEST_COPY || size > LARGEST_COPY)
		return;

	struct binary_state *state = view_binary(view, program);
	struct object *object = view_object(view, state, process);
	struct lookup_result found = {0};

	if (!object || !state->proven)
		return;
	if (!builtins->searched && object_elf(object))
		search(builtins, object->main);
	builtins->searched = true;
	if (builtins->start && size - builtins->size < LARGEST_PAGE && offset < builtins->size)
		object_find(object, builtins->start + offset, key->is_return, 0, &found);
	if (found.symbol)
		*result = found;
}
