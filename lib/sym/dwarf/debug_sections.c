#include "sym/dwarf/debug_sections.h"

#include <link.h>
#include <zstd.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define LARGEST_RATIO 1032   /* deflate's limit, so a small file cannot claim much memory */
#define NAME_SIZE 24

/* All that is read for inline frames, lines and unwinding. */
static const char section_names[][NAME_SIZE] = {
	".debug_line",  ".debug_info",   ".debug_abbrev",      ".debug_str",      ".debug_line_str",
	".debug_addr",  ".debug_ranges", ".debug_str_offsets", ".debug_rnglists", ".debug_frame",
	".debug_types", ".debug_sup",    ".gnu_debugaltlink",
};
#define LINE_SECTION 0
#define SECTION_COUNT ARRAY_SIZE(section_names)

struct section {
	struct span stored;
	uint32_t method; /* ELFCOMPRESS_*, or 0 if not compressed */
	uint64_t size;   /* 0 if the file lacks it */
	uint8_t *data;
};

/* The sections' contents follow. */
struct image {
	ElfW(Ehdr) header;
	ElfW(Shdr) sections[2 + SECTION_COUNT]; /* none, the names, then those that the file has */
	char names[1 + SECTION_COUNT][NAME_SIZE];
};

struct debug_sections {
	struct image *image;
	Elf *elf;
	struct section pending_lines;
	bool lines_are_damaged;
};

static bool is_native(const struct elf_file *file)
{
	const unsigned char *identity = file->header.e_ident;

	return identity[EI_CLASS] == (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) &&
	       identity[EI_DATA] == (HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB);
}

static bool describe_section(Elf *elf, const char *name, struct section *section)
{
	Elf_Scn *found = elf_section_named(elf, name);
	GElf_Shdr header;
	GElf_Chdr compression;

	*section = (struct section){0};
	if (!gelf_getshdr(found, &header))
		return true;

	struct cursor contents = cursor_over(elf_section_bytes(found));

	section->size = cursor_left(&contents);
	if (header.sh_flags & SHF_COMPRESSED) {
		if (!gelf_getchdr(found, &compression) ||
		    compression.ch_size > UINT64_MAX / (2 * SECTION_COUNT) ||
		    (compression.ch_type != ELFCOMPRESS_ZLIB &&
		     compression.ch_type != COMPRESSED_BY_ZSTD))
			return false;
		cursor_skip(&contents, sizeof(ElfW(Chdr)));
		section->method = compression.ch_type;
		section->size = compression.ch_size;
	}
	section->stored = cursor_bytes(&contents, cursor_left(&contents));
	return !contents.failed;
}

static bool inflate_section(const struct section *section)
{
#ifdef HAVE_LIBDEFLATE
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

	if (!inflater)
		memory_exhausted();

	bool whole = libdeflate_zlib_decompress(inflater, section->stored.data,
						section->stored.size, section->data, section->size,
						NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return whole;
#else
	uLongf size = section->size;

	return uncompress(section->data, &size, section->stored.data, section->stored.size) ==
		       Z_OK &&
	       size == section->size;
#endif
}

static bool fill_section(const struct section *section)
{
	if (!section->size)
		return true;
	if (section->method == ELFCOMPRESS_ZLIB)
		return inflate_section(section);
	if (section->method == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(section->data, section->size, section->stored.data,
				       section->stored.size) == section->size;
	memcpy(section->data, section->stored.data, section->size);
	return true;
}

/* Writes the headers, and assigns each section its place in the image. */
static void lay_out(struct image *image, const struct elf_file *file, struct section *sections)
{
	size_t offset = sizeof(*image);

	*image = (struct image){
		.header = {.e_type = file->header.e_type,
			   .e_machine = file->header.e_machine,
			   .e_version = EV_CURRENT,
			   .e_shoff = offsetof(struct image, sections),
			   .e_ehsize = sizeof(image->header),
			   .e_shentsize = sizeof(image->sections[0]),
			   .e_shnum = 2,
			   .e_shstrndx = 1},
		.sections[1] = {.sh_type = SHT_STRTAB,
				.sh_offset = offsetof(struct image, names),
				.sh_size = sizeof(image->names)},
	};
	memcpy(image->header.e_ident, file->header.e_ident, EI_NIDENT);
	memcpy(image->names + 1, section_names, sizeof(section_names));
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (!sections[i].size)
			continue;
		image->sections[image->header.e_shnum++] =
			(ElfW(Shdr)){.sh_name = (uint32_t)(1 + i) * NAME_SIZE,
				     .sh_type = SHT_PROGBITS,
				     .sh_offset = offset,
				     .sh_size = sections[i].size,
				     .sh_addralign = 1};
		sections[i].data = (uint8_t *)image + offset;
		offset += round_up_8(sections[i].size);
	}
}

struct debug_sections *debug_sections_create(const struct elf_file *file)
{
	struct section sections[SECTION_COUNT];
	uint64_t size = sizeof(struct image), stored_size = 0;
	bool any_compressed = false, whole = true;

	if (!is_native(file))
		return NULL;
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (!describe_section(file->elf, section_names[i], &sections[i]))
			return NULL;
		any_compressed |= sections[i].method != 0;
		size += round_up_8(sections[i].size);
		stored_size += sections[i].stored.size;
	}
	if (!any_compressed || size / LARGEST_RATIO > stored_size || size > SIZE_MAX / 2)
		return NULL;

	/* Not memory_alloc(): debug information that is too large must not end the run. */
	struct image *image = malloc(size);

	if (!image)
		return NULL;

	struct debug_sections *decompressed = memory_new(struct debug_sections);

	lay_out(image, file, sections);
	decompressed->image = image;
	decompressed->pending_lines = sections[LINE_SECTION];
	for (size_t i = 0; whole && i < SECTION_COUNT; i++)
		whole = i == LINE_SECTION || fill_section(&sections[i]);
	decompressed->elf = whole ? elf_memory((char *)image, size) : NULL;
	if (decompressed->elf)
		return decompressed;
	debug_sections_destroy(decompressed);
	return NULL;
}

void debug_sections_destroy(struct debug_sections *decompressed)
{
	if (!decompressed)
		return;
	(void)elf_end(decompressed->elf);
	free(decompressed->image);
	free(decompressed);
}

Elf *debug_sections_elf(const struct debug_sections *decompressed)
{
	return decompressed->elf;
}

bool debug_sections_load_lines(struct debug_sections *decompressed)
{
	if (!decompressed)
		return true;
	decompressed->lines_are_damaged |= !fill_section(&decompressed->pending_lines);
	decompressed->pending_lines.size = 0;
	return !decompressed->lines_are_damaged;
}
