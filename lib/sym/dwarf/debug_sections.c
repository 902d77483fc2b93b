#include "sym/dwarf/debug_sections.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#include "sym/dwarf/section_cache.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define LARGEST_RATIO 1032   /* deflate's limit, so a small file cannot claim much memory */
#define SMALLEST_RELEASED (16 * MIB)
#define NAME_SIZE 24

/* All that is read for inline frames, lines and unwinding. */
static const char section_names[][NAME_SIZE] = {
	".debug_line",        ".debug_frame",    ".debug_info",  ".debug_abbrev",
	".debug_str",         ".debug_line_str", ".debug_addr",  ".debug_ranges",
	".debug_str_offsets", ".debug_rnglists", ".debug_types", ".debug_sup",
	".gnu_debugaltlink",  ".debug_aranges",
};
#define LINE_SECTION 0
#define FRAME_SECTION 1
#define SECTION_COUNT ARRAY_SIZE(section_names)

struct section {
	struct span stored;
	uint32_t method; /* ELFCOMPRESS_*, or 0 if not compressed */
	bool is_filled;
	struct cached_section contents; /* its size is 0 if the file lacks it */
};

/* The sections' contents follow. */
struct image {
	ElfW(Ehdr) header;
	ElfW(Shdr) sections[2 + SECTION_COUNT]; /* none, the names, then those that the file has */
	char names[1 + SECTION_COUNT][NAME_SIZE];
};

struct debug_sections {
	struct image *image;
	size_t size;
	Elf *elf;
	struct section sections[SECTION_COUNT];
	bool lines_are_damaged;
};

static bool is_native(const struct elf_file *file)
{
	const unsigned char *identity = file->header.e_ident;

	return identity[EI_CLASS] == (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) &&
	       identity[EI_DATA] == (HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB);
}

static bool describe_section(const struct elf_file *file, const char *name, struct section *section)
{
	Elf_Scn *found = elf_section_named(file->elf, name);
	GElf_Shdr header;
	GElf_Chdr compression;

	*section = (struct section){.contents = {.file = file, .name = name}};
	if (!gelf_getshdr(found, &header))
		return true;

	struct cursor contents = cursor_over(elf_section_bytes(found));

	section->contents.size = cursor_left(&contents);
	if (header.sh_flags & SHF_COMPRESSED) {
		if (!gelf_getchdr(found, &compression) ||
		    compression.ch_size > UINT64_MAX / (2 * SECTION_COUNT) ||
		    (compression.ch_type != ELFCOMPRESS_ZLIB &&
		     compression.ch_type != COMPRESSED_BY_ZSTD))
			return false;
		if (memcmp(file->image.data, ELFMAG, SELFMAG) == 0) {
			/* These pages can be given back afterwards, unlike those of libelf's view.
			 */
			struct cursor image = cursor_over(file->image);

			cursor_skip(&image, header.sh_offset);
			contents = cursor_over(cursor_bytes(&image, header.sh_size));
		}
		cursor_skip(&contents, sizeof(ElfW(Chdr)));
		section->method = compression.ch_type;
		section->contents.size = compression.ch_size;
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
						section->stored.size, section->contents.data,
						section->contents.size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return whole;
#else
	uLongf size = section->contents.size;

	return uncompress(section->contents.data, &size, section->stored.data,
			  section->stored.size) == Z_OK &&
	       size == section->contents.size;
#endif
}

static bool decompress_section(const struct section *section)
{
	const struct cached_section *contents = &section->contents;

	(void)madvise(contents->data, contents->size, MADV_HUGEPAGE);
	if (section->method == ELFCOMPRESS_ZLIB)
		return inflate_section(section);
	return ZSTD_decompress(contents->data, contents->size, section->stored.data,
			       section->stored.size) == contents->size;
}

static bool fill_section(struct section *section)
{
	struct cached_section *contents = &section->contents;

	if (!contents->size || section->is_filled)
		return true;
	section->is_filled = true;
	if (!section->method) {
		memcpy(contents->data, section->stored.data, contents->size);
	} else if (!section_cache_map(contents)) {
		if (!decompress_section(section))
			return false;
		(void)madvise((void *)contents->file->image.data, contents->file->image.size,
			      MADV_DONTNEED);
		section_cache_store(contents);
	}
	return true;
}

/* Each section starts a page, so that a cached copy can be mapped in its place. */
static uint64_t in_pages(uint64_t size)
{
	uint64_t page = (uint64_t)getpagesize();

	return (size + page - 1) / page * page;
}

/* Writes the headers, and assigns each section its place in the image. */
static void lay_out(struct image *image, const struct elf_file *file, struct section *sections)
{
	size_t offset = in_pages(sizeof(*image));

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
		if (!sections[i].contents.size)
			continue;
		image->sections[image->header.e_shnum++] =
			(ElfW(Shdr)){.sh_name = (uint32_t)(1 + i) * NAME_SIZE,
				     .sh_type = SHT_PROGBITS,
				     .sh_offset = offset,
				     .sh_size = sections[i].contents.size,
				     .sh_addralign = 1};
		sections[i].contents.data = (uint8_t *)image + offset;
		offset += in_pages(sections[i].contents.size);
	}
}

/* The size of the image, or 0 if libdw should read the file itself. */
static uint64_t describe_sections(const struct elf_file *file, enum debug_use use,
				  struct section *sections)
{
	uint64_t size = in_pages(sizeof(struct image)), claimed_size = 0, stored_size = 0;
	bool any_compressed = false;

	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (!describe_section(file, section_names[i], &sections[i]))
			return 0;
		any_compressed |= sections[i].method != 0;
		claimed_size += sections[i].contents.size;
		stored_size += sections[i].stored.size;
		if ((i == FRAME_SECTION) != (use == DEBUG_FOR_UNWINDING))
			sections[i].contents.size = 0;
		size += in_pages(sections[i].contents.size);
	}
	return any_compressed && claimed_size / LARGEST_RATIO <= stored_size && size <= SIZE_MAX / 2
		       ? size
		       : 0;
}

static bool build_image(struct debug_sections *decompressed, const struct elf_file *file,
			enum debug_use use)
{
	uint64_t size = is_native(file) ? describe_sections(file, use, decompressed->sections) : 0;
	void *image =
		size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
		     : MAP_FAILED;

	/* Debug information that is too large must not end the run. */
	if (image == MAP_FAILED)
		return false;
	decompressed->image = image;
	decompressed->size = size;
	lay_out(image, file, decompressed->sections);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (i != LINE_SECTION && !fill_section(&decompressed->sections[i]))
			return false;
	}
	decompressed->elf = elf_memory(image, size);
	return decompressed->elf;
}

struct debug_sections *debug_sections_create(const struct elf_file *file, enum debug_use use)
{
	struct debug_sections *decompressed = memory_new(struct debug_sections);

	if (build_image(decompressed, file, use))
		return decompressed;
	debug_sections_destroy(decompressed);
	return NULL;
}

void debug_sections_destroy(struct debug_sections *decompressed)
{
	if (!decompressed)
		return;
	(void)elf_end(decompressed->elf);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		sigbus_guard_remove(&decompressed->sections[i].contents.guard);
	if (decompressed->image)
		(void)munmap(decompressed->image, decompressed->size);
	free(decompressed);
}

void debug_sections_release(const struct debug_sections *decompressed)
{
	for (size_t i = 0; decompressed && i < SECTION_COUNT; i++) {
		struct span copy = decompressed->sections[i].contents.guard.mapping;

		if (copy.size >= SMALLEST_RELEASED)
			(void)madvise((void *)copy.data, copy.size, MADV_DONTNEED);
	}
}

Elf *debug_sections_elf(const struct debug_sections *decompressed)
{
	return decompressed->elf;
}

bool debug_sections_load_lines(struct debug_sections *decompressed)
{
	if (!decompressed)
		return true;
	decompressed->lines_are_damaged |= !fill_section(&decompressed->sections[LINE_SECTION]);
	return !decompressed->lines_are_damaged;
}
