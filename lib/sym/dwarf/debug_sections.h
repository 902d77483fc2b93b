/*
 * A file's compressed debug sections, unpacked into an ELF image in memory for libdw.
 *
 * Left to itself, libdw inflates every section that it knows, with zlib, and that can take longer
 * than the whole profile. Here the sections that nothing reads are left out, the line tables wait
 * until lines are wanted, and libdeflate does the work if the build has it. This also reads zstd,
 * which older libdw cannot.
 */
#pragma once

#include "elf/file.h"

struct debug_sections;

/*
 * NULL if nothing is compressed, the file is not of this machine's class and byte order, or a
 * section is damaged; libdw can then take the file itself. The file must outlast the result.
 */
struct debug_sections *debug_sections_create(const struct elf_file *file);
void debug_sections_destroy(struct debug_sections *decompressed);
Elf *debug_sections_elf(const struct debug_sections *decompressed);
/* Must precede any use of line tables. False if they are too damaged to use. Takes NULL. */
bool debug_sections_load_lines(struct debug_sections *decompressed);
