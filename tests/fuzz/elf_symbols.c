/*
 * An ELF file: its segments, symbols, PLT, MiniDebugInfo and DWARF, and the demangling of its
 * names.
 */
#include "base/diag.h"
#include "elf/demangle.h"
#include "elf/notes.h"
#include "sym/object_store.h"

#define MOST_LOOK_UPS 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct object *object, uint64_t address, struct buffer *scratch)
{
	struct names names = {0};

	object_find(object, address, address % 2, (struct detail){true, true}, &names);
	if (names.symbol ? names.offset > names.size : !names.reason)
		abort();
	if (names.symbol)
		(void)demangle(names.symbol, scratch);
	(void)object_link_address(object, address, &address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stream_header header = {0};
	struct objects objects = {0};
	struct buffer scratch = {0};
	struct locator locator;

	diag_init("fuzz", VERBOSITY_SILENT);

	struct elf_file *file =
		elf_file_from_bytes(span_of(data, size), "/nonexistent/input", NULL);

	if (!file)
		return 0;

	sdt_note_list notes = elf_sdt_notes(file->elf);

	vector_free(&notes);
	(void)elf_segment_build_id(file->elf);
	locator_init(&locator, &(struct resolver_options){.symfs = "/nonexistent"});
	locator.host.header = &header;

	struct object *object = objects_adopt(&objects, &locator, file, "/input", NULL);
	const struct address_ranges *symbols = &object_symbols(object)->symbols;

	for (size_t i = 0; i < min_u64(symbols->all.count, MOST_LOOK_UPS); i++)
		look_up(object, symbols->all.items[i].start + i % 16, &scratch);
	buffer_free(&scratch);
	objects_free(&objects);
	locator_free(&locator);
	return 0;
}
