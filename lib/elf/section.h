/*
 * The sections of an ELF file. The file is untrusted: a damaged section reads as absent or empty.
 */
#pragma once

#include <gelf.h>

#include "stream/sideband.h"

/* Never NULL. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* The first section of that name, or of that type, that has contents in the file; or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type);
/* Empty for NULL. */
struct span elf_section_bytes(Elf_Scn *section);
/* The bytes and header of the executable section that holds the offset. Empty if there is none. */
struct span elf_code_section(Elf *elf, uint64_t file_offset, GElf_Shdr *header);
/* True if a section of strings is empty, or ends with a NUL and is not all NULs. */
bool elf_strings_are_valid(struct span text);
/* Empty unless the section's strings are valid and it starts with a NUL. */
struct span elf_string_table(Elf *elf, size_t index);
/*
 * Reads .debug_sup, DWARF 5's link to a supplementary debug file. In that file itself the name is
 * empty, and the checksum serves as its build id.
 */
bool elf_supplement(Elf *elf, const char **name, struct build_id *checksum);
