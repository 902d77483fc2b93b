#include "elf/notes.h"

#include "base/io.h"
#include "elf/section.h"

#define SDT_NOTE_TYPE 3
#define LARGEST_NOTE_SEGMENT (64 * KIB)

/* The notes' headers are in the host's byte order. */
struct note_reader {
	struct cursor cursor;
	const uint8_t *start;
	size_t alignment;
};

static struct note_reader notes_in(struct span bytes, size_t alignment)
{
	return (struct note_reader){cursor_over(bytes), bytes.data, alignment};
}

static struct note_reader notes_in_data(const Elf_Data *data)
{
	if (!data || !data->d_buf)
		return notes_in(span_of(NULL, 0), 4);
	return notes_in(span_of(data->d_buf, data->d_size), data->d_type == ELF_T_NHDR8 ? 8 : 4);
}

/* The last note may lack its padding. */
static struct span read_padded(struct note_reader *notes, uint32_t size)
{
	struct span bytes = cursor_bytes(&notes->cursor, size);
	size_t padding = (size_t)(notes->start - notes->cursor.at) % notes->alignment;

	cursor_skip(&notes->cursor, min_u64(padding, cursor_left(&notes->cursor)));
	return bytes;
}

static bool next_note(struct note_reader *notes, const char *owner, uint32_t type,
		      struct span *descriptor)
{
	struct cursor *cursor = &notes->cursor;

	while (cursor_left(cursor)) {
		uint32_t name_size = cursor_u32(cursor), size = cursor_u32(cursor);
		uint32_t found_type = cursor_u32(cursor);
		struct span name = read_padded(notes, name_size);

		*descriptor = read_padded(notes, size);
		if (!cursor->failed && found_type == type &&
		    span_equal(name, span_of(owner, strlen(owner) + 1)))
			return true;
	}
	return false;
}

static struct build_id find_build_id(struct note_reader notes)
{
	struct span id;

	return next_note(&notes, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &id) ? build_id_of(id)
								     : (struct build_id){0};
}

struct build_id elf_segment_build_id(Elf *elf)
{
	struct build_id id = {0};
	GElf_Phdr segment;

	for (int i = 0; !id.size && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			id = find_build_id(notes_in_data(elf_getdata_rawchunk(
				elf, (int64_t)segment.p_offset,
				min_u64(segment.p_filesz, LARGEST_NOTE_SEGMENT),
				segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR)));
	}
	return id;
}

struct build_id elf_build_id(Elf *elf)
{
	struct build_id id = {0};
	GElf_Shdr header;

	if (!elf_nextscn(elf, NULL))
		return elf_segment_build_id(elf);
	for (Elf_Scn *section = NULL; !id.size && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			id = find_build_id(notes_in_data(elf_getdata(section, NULL)));
	}
	return id;
}

struct build_id running_kernel_build_id(const char *module)
{
	return kernel_build_id_under("", module);
}

struct build_id kernel_build_id_under(const char *root, const char *module)
{
	char *path =
		module ? string_format("%s/sys/module/%s/notes/.note.gnu.build-id", root, module)
		       : string_format("%s/sys/kernel/notes", root);
	struct buffer notes = {0};

	(void)read_file(path, &notes);

	struct build_id id = find_build_id(notes_in(buffer_span(&notes), 4));

	buffer_free(&notes);
	free(path);
	return id;
}

static uint64_t read_address(struct cursor *cursor, Elf *elf)
{
	return gelf_getclass(elf) == ELFCLASS64 ? cursor_u64(cursor) : cursor_u32(cursor);
}

sdt_note_list elf_sdt_notes(Elf *elf)
{
	struct note_reader notes =
		notes_in_data(elf_getdata(elf_section_named(elf, ".note.stapsdt"), NULL));
	GElf_Shdr base;
	bool has_base = gelf_getshdr(elf_section_named(elf, ".stapsdt.base"), &base);
	sdt_note_list list = {0};

	for (struct span descriptor; next_note(&notes, "stapsdt", SDT_NOTE_TYPE, &descriptor);) {
		struct cursor cursor = cursor_over(descriptor);
		struct sdt_note note = {.address = read_address(&cursor, elf)};
		uint64_t noted_base = read_address(&cursor, elf);
		/* Prelinking moves the code without updating the notes. */
		uint64_t shift = has_base ? base.sh_addr - noted_base : 0;

		note.semaphore = read_address(&cursor, elf);
		note.provider = cursor_string(&cursor);
		note.name = cursor_string(&cursor);
		note.arguments = cursor_string(&cursor);
		/* Address 0 is a site in code that the linker discarded. */
		if (cursor.failed || !note.address)
			continue;
		note.address += shift;
		note.semaphore += note.semaphore ? shift : 0;
		vector_push(&list, note);
	}
	return list;
}
