#include "sym/dwarf/section_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "sym/user_cache.h"

#define DIRECTORY_NAME "perfpipe-dwarf"
#define LAYOUT 1 /* to be raised when the trailer or BLOCK_SIZE changes */
#define SMALLEST_SECTION (128 * KIB)
#define LARGEST_CACHE (1024 * MIB)
#define FREE_SPACE_FACTOR 10 /* a copy takes at most a tenth of what is free */
#define BLOCK_SIZE (2 * MIB)
#define NAME_SIZE 64

/* It follows the contents, so that they can be mapped. */
struct trailer {
	uint64_t layout, device, inode, file_size, ctime, head_hash, name_hash;
	uint64_t contents_hash;
};

static int open_directory(const struct cached_section *section)
{
	if (section->size < SMALLEST_SECTION || section->size >= LARGEST_CACHE)
		return -1;

	int parent = user_cache_directory(false);
	int directory = parent < 0 ? -1 : user_cache_subdirectory(parent, DIRECTORY_NAME);

	if (parent >= 0)
		(void)close(parent);
	return directory;
}

static const char *name_of(const struct cached_section *section, char name[NAME_SIZE])
{
	const struct stat *status = &section->file->status;

	(void)snprintf(name, NAME_SIZE, "%" PRIx64 "-%" PRIx64 "%s", (uint64_t)status->st_dev,
		       (uint64_t)status->st_ino, section->name);
	return name;
}

/* With `is_mapped`, each block is let go again, so that checking a copy takes no memory. */
static struct trailer trailer_of(const struct cached_section *section, uint8_t *contents,
				 bool is_mapped)
{
	const struct stat *status = &section->file->status;
	struct trailer trailer = {.layout = LAYOUT,
				  .device = status->st_dev,
				  .inode = status->st_ino,
				  .file_size = (uint64_t)status->st_size,
				  .ctime = timespec_ns(status->st_ctim),
				  .head_hash = section->file->head_hash,
				  .name_hash = hash_bytes(span_of_string(section->name))};

	for (uint64_t at = 0; at < section->size; at += BLOCK_SIZE) {
		size_t size = min_u64(BLOCK_SIZE, section->size - at);
		uint64_t block = hash_bytes(span_of(contents + at, size));

		trailer.contents_hash =
			hash_seeded(span_of(&block, sizeof(block)), trailer.contents_hash);
		if (is_mapped)
			(void)madvise(contents + at, size, MADV_DONTNEED);
	}
	return trailer;
}

static bool is_copy_of(const struct cached_section *section, int fd)
{
	uint8_t *contents = mmap(NULL, section->size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct sigbus_guard guard;
	struct trailer stored;

	if (contents == MAP_FAILED)
		return false;
	sigbus_guard_add(&guard, span_of(contents, section->size));

	struct trailer expected = trailer_of(section, contents, true);

	sigbus_guard_remove(&guard);
	(void)munmap(contents, section->size);
	return read_all_at(fd, &stored, sizeof(stored), section->size) &&
	       memcmp(&stored, &expected, sizeof(stored)) == 0;
}

bool section_cache_map(struct cached_section *section)
{
	int directory = open_directory(section);
	char name[NAME_SIZE];
	struct stat status;

	if (directory < 0)
		return false;

	int fd = user_cache_open(directory, name_of(section, name), &status);

	(void)close(directory);
	if (fd < 0)
		return false;

	bool usable = (uint64_t)status.st_size == section->size + sizeof(struct trailer) &&
		      is_copy_of(section, fd);

	if (usable) {
		if (mmap(section->data, section->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
		    MAP_FAILED)
			memory_exhausted();
		sigbus_guard_add(&section->guard, span_of(section->data, section->size));
		(void)futimens(fd, NULL);
	}
	(void)close(fd);
	return usable;
}

/* Removes the least recently used copy unless `size` more bytes fit. False if it removed none. */
static bool evict(DIR *copies, uint64_t size)
{
	char oldest[NAME_SIZE] = "";
	uint64_t oldest_time = UINT64_MAX;
	struct stat status;

	rewinddir(copies);
	for (const struct dirent *copy; (copy = readdir(copies));) {
		if (!strstr(copy->d_name, ".debug_") || strlen(copy->d_name) >= NAME_SIZE ||
		    fstatat(dirfd(copies), copy->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		size += (uint64_t)status.st_size;
		if (timespec_ns(status.st_mtim) < oldest_time) {
			oldest_time = timespec_ns(status.st_mtim);
			memcpy(oldest, copy->d_name, strlen(copy->d_name) + 1);
		}
	}
	return size > LARGEST_CACHE && unlinkat(dirfd(copies), oldest, 0) == 0;
}

void section_cache_store(const struct cached_section *section)
{
	int directory = open_directory(section);
	DIR *copies = directory < 0 ? NULL : fdopendir(directory);
	struct statvfs system;
	char name[NAME_SIZE];

	if (copies && elf_file_is_unchanged(section->file) && fstatvfs(directory, &system) == 0 &&
	    (uint64_t)system.f_bavail * system.f_frsize / FREE_SPACE_FACTOR >= section->size) {
		struct trailer trailer = trailer_of(section, section->data, false);
		const struct span parts[] = {span_of(section->data, section->size),
					     span_of(&trailer, sizeof(trailer))};

		while (evict(copies, section->size + sizeof(trailer)))
			continue;
		user_cache_write(directory, name_of(section, name), parts, ARRAY_SIZE(parts));
	}
	if (copies)
		(void)closedir(copies);
	else if (directory >= 0)
		(void)close(directory);
}
