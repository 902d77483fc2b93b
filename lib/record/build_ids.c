#include "record/build_ids.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"
#include "elf/notes.h"
#include "elf/process.h"

/* On btrfs, stat() and the mapping disagree about the device, but the generation can stand in. */
static bool is_on_device(int fd, const struct stat *file, const struct mmap_record *mapping)
{
	uint32_t generation[2] = {0}; /* the request is declared with a long, but gives an int */

	return file->st_dev == makedev(mapping->major, mapping->minor) ||
	       (mapping->generation && ioctl(fd, FS_IOC_GETVERSION, generation) == 0 &&
		generation[0] == mapping->generation);
}

/* Frees `path`. One that leads through the process needs no check of the device. */
static int open_if_mapped(char *path, const struct mmap_record *mapping, bool check_device)
{
	struct stat file;
	int fd = open_regular_file(path, &file);

	free(path);
	if (fd < 0 ||
	    (file.st_ino == mapping->inode && (!check_device || is_on_device(fd, &file, mapping))))
		return fd;
	(void)close(fd);
	return -1;
}

/* Unlike a reader (sym/locate), the recorder knows the inode and accepts no other file. */
static int open_mapped_file(const struct mmap_record *mapping)
{
	int fd = open_if_mapped(
		proc_map_files_path(mapping->tid, mapping->start, mapping->start + mapping->length),
		mapping, false);

	if (fd < 0)
		fd = open_if_mapped(proc_root_path(mapping->tid, mapping->path), mapping, false);
	if (fd < 0)
		fd = open_if_mapped(string_format("/proc/%d/exe", mapping->tid), mapping, true);
	return fd < 0 ? open_if_mapped(string_copy(mapping->path), mapping, true) : fd;
}

/* A process of another word size has another vDSO, which shows in its address. */
static bool is_own_vdso(const struct mmap_record *mapping)
{
	return !mapping->inode && !strcmp(mapping->path, "[vdso]") &&
	       (mapping->start > UINT32_MAX) == (sizeof(void *) > sizeof(uint32_t));
}

/* This runs while the rings fill, so it reads only the headers instead of using elf_file_open(). */
struct build_id build_id_of_mapping(const struct mmap_record *mapping)
{
	int fd = mapping->inode ? open_mapped_file(mapping) : -1;
	Elf *elf = NULL;

	(void)elf_version(EV_CURRENT);
	if (fd >= 0)
		elf = elf_begin(fd, ELF_C_READ, NULL);
	else if (is_own_vdso(mapping))
		elf = elf_memory((char *)own_vdso().data, own_vdso().size);

	struct build_id id = elf_segment_build_id(elf);

	/* Go 1.26 leaves the note out of PT_NOTE, so the kernel does not find it either. */
	if (!id.size)
		id = elf_build_id(elf);
	(void)elf_end(elf);
	if (fd >= 0)
		(void)close(fd);
	return id;
}
