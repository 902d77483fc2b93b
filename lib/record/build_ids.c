#include "record/build_ids.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"

#define LARGEST_NOTES (64 * KIB)

static void skip_padding(struct cursor *cursor, struct span notes, size_t alignment)
{
	size_t used = notes.size - cursor_left(cursor);

	cursor_skip(cursor, min_u64(-used % alignment, cursor_left(cursor)));
}

static struct build_id find_in_notes(struct span notes, uint64_t segment_alignment)
{
	size_t alignment = segment_alignment == 8 ? 8 : 4;

	for (struct cursor cursor = cursor_over(notes); cursor_left(&cursor);) {
		uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct span name = cursor_bytes(&cursor, name_size);

		skip_padding(&cursor, notes, alignment);

		struct span contents = cursor_bytes(&cursor, size);

		if (!cursor.failed && type == NT_GNU_BUILD_ID &&
		    span_equal(name, span_of("GNU", 4)))
			return build_id_of(contents);
		skip_padding(&cursor, notes, alignment);
	}
	return (struct build_id){0};
}

struct build_id build_id_from_notes_file(const char *path)
{
	struct buffer notes = {0};
	struct build_id id = {0};

	if (read_file(path, &notes))
		id = find_in_notes(buffer_span(&notes), 4);
	buffer_free(&notes);
	return id;
}

static struct build_id read_from_own_vdso(void)
{
	const uint8_t *image = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image;
	struct build_id id = {0};

	for (size_t i = 0; image && !id.size && i < header->e_phnum; i++) {
		const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(image + header->e_phoff) + i;

		if (segment->p_type == PT_NOTE)
			id = find_in_notes(span_of(image + segment->p_offset, segment->p_filesz),
					   segment->p_align);
	}
	return id;
}

static struct build_id read_from_elf(int fd)
{
	struct build_id id = {0};
	struct buffer notes = {0};
	size_t count = 0;

	(void)elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (elf && elf_getphdrnum(elf, &count) != 0)
		count = 0;
	for (size_t i = 0; !id.size && i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf, (int)i, &segment) || segment.p_type != PT_NOTE)
			continue;

		size_t size = min_u64(segment.p_filesz, LARGEST_NOTES);

		if (read_all_at(fd, buffer_reserve(&notes, size), size, segment.p_offset))
			id = find_in_notes(span_of(notes.data, size), segment.p_align);
	}
	(void)elf_end(elf);
	buffer_free(&notes);
	return id;
}

/* On overlayfs and btrfs, stat() and the mapping disagree about the device. */
static bool is_mapped_file(const struct stat *file, const struct mmap_record *mapping,
			   bool check_device)
{
	return S_ISREG(file->st_mode) && file->st_ino == mapping->inode &&
	       (!check_device || file->st_dev == makedev(mapping->major, mapping->minor));
}

static int open_if_mapped(const char *path, const struct mmap_record *mapping, bool check_device)
{
	struct stat file;

	/* Looking first, because merely opening a device can have effects. */
	if (stat(path, &file) != 0 || !is_mapped_file(&file, mapping, check_device))
		return -1;

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);

	if (fd < 0 || (fstat(fd, &file) == 0 && is_mapped_file(&file, mapping, check_device)))
		return fd;
	(void)close(fd);
	return -1;
}

static struct build_id read_from_mapped_file(const struct mmap_record *mapping)
{
	char path[PATH_MAX + 64];
	struct build_id id = {0};

	/* This way always leads to the file, but it takes CAP_SYS_ADMIN. */
	(void)snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		       mapping->start, mapping->start + mapping->length);

	int fd = open_if_mapped(path, mapping, false);

	if (fd < 0) {
		(void)snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->tid, mapping->path);
		fd = open_if_mapped(path, mapping, false);
	}
	if (fd < 0) {
		(void)snprintf(path, sizeof(path), "/proc/%d/exe", mapping->tid);
		fd = open_if_mapped(path, mapping, true);
	}
	if (fd < 0)
		fd = open_if_mapped(mapping->path, mapping, true);
	if (fd >= 0) {
		id = read_from_elf(fd);
		(void)close(fd);
	}
	return id;
}

struct build_id build_id_of_mapping(const struct mmap_record *mapping)
{
	if (mapping->inode)
		return read_from_mapped_file(mapping);
	/* A process of another word size has another vDSO, and its address gives that away. */
	if (!strcmp(mapping->path, "[vdso]") &&
	    (mapping->start > UINT32_MAX) == (sizeof(void *) > sizeof(uint32_t)))
		return read_from_own_vdso();
	return (struct build_id){0};
}
