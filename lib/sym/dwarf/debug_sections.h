/*
 * A file's compressed debug sections, decompressed into an ELF image in memory for libdw.
 *
 * libdw would inflate every debug section with zlib, which can take longer than the rest of the
 * run. This skips unused sections, delays .debug_line until lines are needed, and uses libdeflate
 * if the build has it. It also reads zstd, which older libdw cannot. Large sections are
 * decompressed only once: see section_cache.h.
 */
#pragma once

#include "elf/file.h"

struct debug_sections;

enum debug_use {
	DEBUG_FOR_NAMES,
	DEBUG_FOR_UNWINDING, /* only .debug_frame */
};

/*
 * NULL if nothing is compressed, the file is not of this machine's class and byte order, or a
 * section is damaged; libdw can then take the file itself. The file must outlast the result.
 */
struct debug_sections *debug_sections_create(const struct elf_file *file, enum debug_use use);
void debug_sections_destroy(struct debug_sections *decompressed);
Elf *debug_sections_elf(const struct debug_sections *decompressed);
/* Must precede any use of line tables. False if they are too damaged to use. Takes NULL. */
bool debug_sections_load_lines(struct debug_sections *decompressed);
/* Gives back the memory of large cached copies, which stay readable. Takes NULL. */
void debug_sections_release(const struct debug_sections *decompressed);
