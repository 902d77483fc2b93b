/* A Go program's function table, and the decoding of code that has no size. The input is ELF. */
#include "elf/go_table.h"
#include "elf/code_extent.h"

#define MOST_LOOK_UPS 256
#define MOST_FRAMES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(const struct go_table *table, uint64_t address)
{
	struct go_frame frames[MOST_FRAMES];

	for (size_t i = go_table_frames(table, address, frames, MOST_FRAMES); i--;) {
		if (!strlen(frames[i].function) || (frames[i].file && !strlen(frames[i].file)))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span tail = span_of(data + size / 2, size - size / 2);

	if (code_extent(EM_X86_64, tail) > tail.size || code_extent(EM_AARCH64, tail) > tail.size)
		abort();

	struct elf_file *file =
		elf_file_from_bytes(span_of(data, size), "/nonexistent/input", NULL);
	struct go_table *table = file ? go_table_open(file) : NULL;
	struct symtab symbols = {0};

	if (table)
		go_table_add_symbols(table, &symbols);
	for (size_t i = 0; symbols.symbols.all.count && i < MOST_LOOK_UPS; i++)
		look_up(table,
			symbols.symbols.all.items[i % symbols.symbols.all.count].start + i / 4);
	symtab_free(&symbols);
	go_table_close(table);
	elf_file_close(file);
	return 0;
}
