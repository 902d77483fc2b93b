/*
 * An ELF file, mapped into memory. It holds no descriptor, so any number may be open. Only regular
 * files are opened.
 *
 * All of elf/ uses libelf but not libdw, so that the static recorder stays small.
 */
#pragma once

#include <sys/stat.h>

#include "base/sigbus_guard.h"
#include "elf/section.h"

struct elf_file {
	Elf *elf;
	char *path;
	struct span image; /* the file as it is on disk; libelf edits its own view */
	struct sigbus_guard image_guard, view_guard;
	uint64_t head_hash; /* of the start of the image, when it was opened */
	GElf_Ehdr header;
	struct build_id id;
	struct stat status;
	uint32_t generation; /* of the inode, or 0 if the file system does not tell */
	/* On overlayfs and btrfs, stat() and the kernel's records can number a file differently. */
	bool renumbered;
	bool damaged; /* its section headers cannot be read */
};

/* Opens a compressed kernel or module. Readers pass libdw's dwelf_elf_begin(); others NULL. */
typedef Elf *elf_decompressor(int fd);

/* NULL with the cause in errno, which is ENOEXEC if the file is not ELF. */
struct elf_file *elf_file_open(const char *path, elf_decompressor *decompress);
/* The same for a copy of `bytes`. */
struct elf_file *elf_file_from_bytes(struct span bytes, const char *name,
				     elf_decompressor *decompress);
void elf_file_close(struct elf_file *file);

/* False if the file was overwritten in place, so that its mapping now holds other bytes. */
bool elf_file_is_unchanged(const struct elf_file *file);

bool elf_file_has_symtab(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
/* 0 for a stripped file, 1 with .symtab, 2 with DWARF, 3 with both. */
unsigned elf_file_symbol_rank(const struct elf_file *file);
#define MAX_SYMBOL_RANK 3
/* False for a separate debug file, whose code sections are SHT_NOBITS. */
bool elf_file_has_code(const struct elf_file *file);
