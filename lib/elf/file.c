#include "elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/io.h"
#include "elf/notes.h"

/* Enough for the headers and the build id. */
#define HEAD_SIZE (4 * KIB)

/* Only kernels and modules come compressed. Decompressing any named file could fill memory. */
static bool is_compressed(int fd, const char *path)
{
	char magic[SELFMAG];
	const char *name = strrchr(path, '/');

	if (name && !strstr(name, ".ko") && !strstr(name, "vmlinu"))
		return false;
	return read_all_at(fd, magic, sizeof(magic), 0) && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/* The result no longer needs `fd`. The mapping is private because libelf may edit its headers. */
static Elf *begin_elf(int fd, const char *path, elf_decompressor *decompress)
{
	if (decompress && is_compressed(fd, path))
		return decompress(fd);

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

	sigbus_guard_add(&file->view_guard, span_of(view, size));
	sigbus_guard_add(&file->image_guard, file->image);
	file->head_hash = hash_head(file);
}

static bool has_valid_sections(Elf *elf)
{
	size_t count, names;

	return elf_getshdrnum(elf, &count) == 0 && count && elf_getshdrstrndx(elf, &names) == 0 &&
	       (names == SHN_UNDEF || elf_string_table(elf, names).size);
}

static void read_headers(struct elf_file *file)
{
	const char *link;
	struct build_id checksum;

	file->id = elf_build_id(file->elf);
	if (!file->id.size && elf_supplement(file->elf, &link, &checksum) && !*link)
		file->id = checksum;
	file->damaged = file->header.e_shoff && !has_valid_sections(file->elf);
}

/* Closes `fd`. */
static struct elf_file *open_fd(int fd, const char *path, const struct stat *status,
				elf_decompressor *decompress)
{
	struct elf_file *file = memory_new(struct elf_file);
	struct statfs system;
	long generation = 0;

	(void)elf_version(EV_CURRENT);
	file->path = string_copy(path);
	file->status = *status;
	/* Files in /proc claim to be empty, and reading some of them blocks. */
	if (status->st_size >= (off_t)sizeof(Elf32_Ehdr))
		file->elf = begin_elf(fd, path, decompress);

	bool valid = file->elf && gelf_getehdr(file->elf, &file->header);
	void *image = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	int fault = image == MAP_FAILED && errno == ENOMEM ? ENOMEM : ENOEXEC;

	/* Said here, as callers pass over a debug file that does not open. */
	if (fault == ENOMEM)
		diag_repeated("%s: not read, for lack of memory; see ulimit -v", path);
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
		errno = fault;
		return NULL;
	}
	guard_mappings(file);
	read_headers(file);
	return file;
}

struct elf_file *elf_file_open(const char *path, elf_decompressor *decompress)
{
	struct stat status;
	int fd = open_regular_file(path, &status);

	return fd < 0 ? NULL : open_fd(fd, path, &status, decompress);
}

struct elf_file *elf_file_from_bytes(struct span bytes, const char *name,
				     elf_decompressor *decompress)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return NULL;
	if (write_all(fd, bytes) && fstat(fd, &status) == 0)
		return open_fd(fd, name, &status, decompress);
	(void)close(fd);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	sigbus_guard_remove(&file->view_guard);
	sigbus_guard_remove(&file->image_guard);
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
	/* A path through /proc disappears with its process, but the file may still exist. */
	if (stat(file->path, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino)
		return hash_head(file) == file->head_hash;
	return now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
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

unsigned elf_file_symbol_rank(const struct elf_file *file)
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
