/*
 * An ELF file, mapped into memory. It holds no descriptor, so any number may be open.
 *
 * Paths come from recordings, so nothing but a regular file is ever opened: a FIFO would block, and
 * opening a device can have effects of its own.
 */
#pragma once

#include <gelf.h>

#include "base/io.h"
#include "elf/sigbus_guard.h"
#include "stream/sideband.h"

struct elf_file {
	Elf *elf;
	char *path;
	struct span image; /* the file as it is on disk; libelf edits its own view */
	struct guard image_guard, view_guard;
	uint64_t head_hash; /* of the start of the image, when it was opened */
	GElf_Ehdr header;
	struct build_id id;
	struct stat status;
	uint32_t generation; /* of the inode, or 0 if the file system does not tell */
	/* On overlayfs and btrfs, stat() and the kernel's records can number a file differently. */
	bool renumbered;
	bool damaged; /* its section headers cannot be read */
};

/* Unpacks a compressed file. NULL with the cause in errno, which is ENOEXEC if it is not ELF. */
struct elf_file *elf_file_open(const char *path);
/* The same for a copy of `bytes`. */
struct elf_file *elf_file_from_bytes(struct span bytes, const char *name);
void elf_file_close(struct elf_file *file);

/* False if it was overwritten in place since it was opened: its mapping then holds other bytes. */
bool elf_file_is_unchanged(const struct elf_file *file);
/* Never NULL. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* The first section of that name, or of that type, that has contents in the file; or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type);
/* Empty for NULL or on failure. */
struct span elf_section_bytes(Elf_Scn *section);
/* Whether a section of strings is empty, or ends with a NUL and is not all NULs. */
bool elf_strings_are_sound(struct span text);
/* Empty unless the section is such, and starts with a NUL too. */
struct span elf_string_table(Elf *elf, size_t index);
/*
 * Reads .debug_sup, DWARF 5's link to shared debug information. In the shared file itself the name
 * is empty, and the checksum serves as its build id.
 */
bool elf_supplement(Elf *elf, const char **name, struct build_id *checksum);

bool elf_file_has_symtab(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
/* Ranks files by the names that they hold, from 0 up. */
unsigned elf_file_richness(const struct elf_file *file);
#define FULL_RICHNESS 3
/* False for a separate debug file, whose code sections are hollow. */
bool elf_file_has_code(const struct elf_file *file);

/* The GNU build id in a file of bare notes, such as /sys/kernel/notes. */
struct build_id build_id_in_notes_file(const char *path);
