/*
 * An ELF file: its segments, symbols, PLT, MiniDebugInfo and DWARF, and the demangling of its
 * names.
 */
#include "base/diag.h"
#include "base/short_name.h"
#include "elf/demangle.h"
#include "elf/notes.h"
#include "sym/object.h"

#define MOST_LOOK_UPS 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct object *object, uint64_t address, struct buffer *scratch)
{
	struct lookup_result result = {0};
	struct buffer shortened = {0};

	object_find(object, address, address % 2,
		    LOOKUP_INLINES | LOOKUP_LINES | LOOKUP_SPLIT_UNKNOWN, &result);
	if (result.symbol ? result.offset > result.size : !result.reason)
		abort();
	if (result.symbol)
		(void)short_name(demangle(result.symbol, scratch), &shortened);
	buffer_free(&shortened);
	(void)object_link_address(object, address, &address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer scratch = {0};

	diag_init("fuzz", VERBOSITY_SILENT);

	struct elf_file *file =
		elf_file_from_bytes(span_of(data, size), "/nonexistent/input", NULL);

	if (!file)
		return 0;

	sdt_note_list notes = elf_sdt_notes(file->elf);

	vector_free(&notes);
	(void)elf_segment_build_id(file->elf);

	struct object *object =
		object_create(file, NULL, &(struct search_paths){.root = "/nonexistent"});
	const struct address_ranges *symbols = &object_symbols(object)->symbols;

	for (size_t i = 0; i < min_u64(symbols->all.count, MOST_LOOK_UPS); i++)
		look_up(object, symbols->all.items[i].start + i % 16, &scratch);
	look_up(object, file->header.e_entry, &scratch);
	look_up(object, 0, &scratch); /* has no symbol, so .eh_frame is read */
	buffer_free(&scratch);
	object_report(object);
	object_destroy(object);
	return 0;
}
