#include "elf/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/memory.h"

/* Enough for the headers and the build id. */
#define HEAD_SIZE (4 * KIB)
#define LARGEST_LINK (8 * KIB) /* a path and a checksum */

static bool is_packed(int fd, const char *path)
{
	char magic[SELFMAG];
	const char *name = strrchr(path, '/');

	/*
	 * Only kernels and modules come packed; unpacking any file that is named could fill memory.
	 */
	if (name && !strstr(name, ".ko") && !strstr(name, "vmlinu"))
		return false;
	return read_all_at(fd, magic, sizeof(magic), 0) && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/*
 * The result no longer needs `fd`. The mapping is private as libelf may edit headers in it.
 */
static Elf *begin_elf(int fd, const char *path)
{
	if (is_packed(fd, path))
		return dwelf_elf_begin(fd);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	if (elf_cntl(elf, ELF_C_FDREAD) == 0)
		return elf;
	(void)elf_end(elf);
	return NULL;
}

static uint64_t hash_head(const struct elf_file *file)
{
	return hash_bytes(span_of(file->image.data, min_u64(file->image.size, HEAD_SIZE)));
}

static void guard_mappings(struct elf_file *file)
{
	size_t size = 0;
	const char *view = elf_rawfile(file->elf, &size);

	guard_add(&file->view_guard, span_of(view, size));
	guard_add(&file->image_guard, file->image);
	file->head_hash = hash_head(file);
}

static bool has_sound_sections(Elf *elf)
{
	size_t count, names;

	return elf_getshdrnum(elf, &count) == 0 && count && elf_getshdrstrndx(elf, &names) == 0 &&
	       (names == SHN_UNDEF || elf_string_table(elf, names).size);
}

static void read_headers(struct elf_file *file)
{
	const void *id;
	ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	const char *link;
	struct build_id checksum;

	if (id_size > 0)
		file->id = build_id_of(span_of(id, (size_t)id_size));
	else if (elf_supplement(file->elf, &link, &checksum) && !*link)
		file->id = checksum;
	file->damaged = file->header.e_shoff && !has_sound_sections(file->elf);
}

/* Closes `fd`. */
static struct elf_file *adopt(int fd, const char *path, const struct stat *status)
{
	struct elf_file *file = memory_new(struct elf_file);
	struct statfs system;
	long generation = 0;

	(void)elf_version(EV_CURRENT);
	file->path = string_copy(path);
	file->status = *status;
	/* Files in /proc claim to be empty, and reading some of them blocks. */
	if (status->st_size >= (off_t)sizeof(Elf32_Ehdr))
		file->elf = begin_elf(fd, path);

	bool valid = file->elf && gelf_getehdr(file->elf, &file->header);
	void *image = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (image != MAP_FAILED)
		file->image = span_of(image, (size_t)status->st_size);
	if (valid && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		file->generation = load_u32(&generation);
	file->renumbered =
		fstatfs(fd, &system) == 0 && ((uint32_t)system.f_type == OVERLAYFS_SUPER_MAGIC ||
					      (uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
	(void)close(fd);
	if (!valid || !file->image.size) {
		elf_file_close(file);
		errno = ENOEXEC;
		return NULL;
	}
	guard_mappings(file);
	read_headers(file);
	return file;
}

struct elf_file *elf_file_open(const char *path)
{
	struct stat status;
	int fd = open_regular_file(path, &status);

	return fd < 0 ? NULL : adopt(fd, path, &status);
}

struct elf_file *elf_file_from_bytes(struct span bytes, const char *name)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return NULL;
	if (write_all(fd, bytes) && fstat(fd, &status) == 0)
		return adopt(fd, name, &status);
	(void)close(fd);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	guard_remove(&file->view_guard);
	guard_remove(&file->image_guard);
	(void)elf_end(file->elf);
	if (file->image.size)
		(void)munmap((void *)file->image.data, file->image.size);
	free(file->path);
	free(file);
}

bool elf_file_is_unchanged(const struct elf_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	if (file->image_guard.tripped || file->view_guard.tripped)
		return false;
	/* A path through /proc ends with its process, but the file may live on. */
	if (stat(file->path, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino)
		return hash_head(file) == file->head_hash;
	return now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(elf, &names) == 0
				   ? elf_strptr(elf, names, header->sh_name)
				   : NULL;

	return name ? name : "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(elf_section_name(elf, &header), name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	}
	return NULL;
}

struct span elf_section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? span_of(data->d_buf, data->d_size) : span_of(NULL, 0);
}

bool elf_strings_are_sound(struct span text)
{
	return !text.size ||
	       (!text.data[text.size - 1] &&
		(text.size < 3 || memcmp(text.data, text.data + 1, text.size - 1) != 0));
}

struct span elf_string_table(Elf *elf, size_t index)
{
	struct span text = elf_section_bytes(elf_getscn(elf, index));

	return text.size && !text.data[0] && elf_strings_are_sound(text) ? text : span_of(NULL, 0);
}

bool elf_supplement(Elf *elf, const char **name, struct build_id *checksum)
{
	Elf_Scn *section = elf_section_named(elf, ".debug_sup");
	GElf_Chdr packing;

	if (gelf_getchdr(section, &packing) &&
	    (packing.ch_size > LARGEST_LINK || elf_compress(section, 0, 0) < 0))
		return false;

	struct cursor link = cursor_over(elf_section_bytes(section));

	cursor_skip(&link, sizeof(uint16_t) + sizeof(uint8_t)); /* version and role */
	*name = cursor_string(&link);
	*checksum = build_id_of(cursor_bytes(&link, cursor_varint(&link)));
	return !link.failed;
}

bool elf_file_has_symtab(const struct elf_file *file)
{
	return file && elf_section_of_type(file->elf, SHT_SYMTAB);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return file && (elf_section_named(file->elf, ".debug_info") ||
			elf_section_named(file->elf, ".zdebug_info"));
}

unsigned elf_file_richness(const struct elf_file *file)
{
	return 2 * elf_file_has_dwarf(file) + elf_file_has_symtab(file);
}

bool elf_file_has_code(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    header.sh_size)
			return header.sh_type != SHT_NOBITS;
	}
	return true;
}

struct build_id build_id_in_notes_file(const char *path)
{
	struct buffer notes = {0};
	struct build_id id = {0};

	(void)read_file(path, &notes);
	for (struct cursor cursor = cursor_over(buffer_span(&notes)); cursor_left(&cursor);) {
		uint64_t owner_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct span owner = cursor_text(&cursor, (owner_size + 3) & ~3ULL);
		struct span contents = cursor_bytes(&cursor, size);

		if (type == NT_GNU_BUILD_ID && span_equal(owner, span_of_string("GNU"))) {
			id = build_id_of(contents);
			break;
		}
		cursor_skip(&cursor, -size % 4);
	}
	buffer_free(&notes);
	return id;
}
