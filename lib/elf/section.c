#include "elf/section.h"

#define LARGEST_DEBUG_SUP (8 * KIB) /* a path and a checksum */

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(elf, &names) == 0
				   ? elf_strptr(elf, names, header->sh_name)
				   : NULL;

	return name ? name : "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(elf_section_name(elf, &header), name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	}
	return NULL;
}

struct span elf_section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? span_of(data->d_buf, data->d_size) : span_of(NULL, 0);
}

bool elf_strings_are_valid(struct span text)
{
	return !text.size ||
	       (!text.data[text.size - 1] &&
		(text.size < 3 || memcmp(text.data, text.data + 1, text.size - 1) != 0));
}

struct span elf_string_table(Elf *elf, size_t index)
{
	struct span text = elf_section_bytes(elf_getscn(elf, index));

	return text.size && !text.data[0] && elf_strings_are_valid(text) ? text : span_of(NULL, 0);
}

bool elf_supplement(Elf *elf, const char **name, struct build_id *checksum)
{
	Elf_Scn *section = elf_section_named(elf, ".debug_sup");
	GElf_Chdr compression;

	if (gelf_getchdr(section, &compression) &&
	    (compression.ch_size > LARGEST_DEBUG_SUP || elf_compress(section, 0, 0) < 0))
		return false;

	struct cursor link = cursor_over(elf_section_bytes(section));

	cursor_skip(&link, sizeof(uint16_t) + sizeof(uint8_t)); /* version and role */
	*name = cursor_string(&link);
	*checksum = build_id_of(cursor_bytes(&link, cursor_varint(&link)));
	return !link.failed;
}

struct span elf_code_section(Elf *elf, uint64_t file_offset, GElf_Shdr *header)
{
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	struct cursor file = cursor_over(span_of(image, size));

	for (Elf_Scn *section = NULL; image && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == SHT_PROGBITS &&
		    (header->sh_flags & SHF_EXECINSTR) &&
		    file_offset - header->sh_offset < header->sh_size) {
			cursor_skip(&file, header->sh_offset);
			return cursor_bytes(&file, header->sh_size);
		}
	}
	return span_of(NULL, 0);
}
