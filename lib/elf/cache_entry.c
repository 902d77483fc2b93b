#include "elf/cache_entry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "elf/debug_file.h"
#include "elf/process.h"

/* A recorded path is untrusted, so the result has no "..", and no leading slash. */
static char *relative_directory(const char *path, const struct build_id *id)
{
	char digits[BUILD_ID_TEXT_SIZE];
	const char *end = path + path_length_undeleted(path);
	struct buffer text = {0};

	while (path < end) {
		struct span part =
			span_of(path, min_u64(strcspn(path, "/"), (uint64_t)(end - path)));

		if (strspn(path, ".") < part.size) {
			buffer_put_span(&text, part);
			buffer_put_byte(&text, '/');
		}
		path += part.size + 1;
	}
	buffer_put_string(&text, build_id_text(id, digits));
	return (char *)buffer_string(&text);
}

static bool make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';

		bool made = mkdir(path, 0777) == 0 || errno == EEXIST;

		*slash = '/';
		if (!made)
			return false;
	}
	return true;
}

/* A copy, since a hard link would change with the original. It appears whole or not at all. */
static bool write_atomically(const char *path, struct span bytes, mode_t mode)
{
	char *temporary = string_format("%s.%d", path, getpid());
	int fd = make_parents(temporary)
			 ? open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
			 : -1;
	bool written = fd >= 0 && write_all(fd, bytes);

	if (fd >= 0)
		written = close(fd) == 0 && written && rename(temporary, path) == 0;

	int cause = errno;

	if (fd >= 0 && !written)
		(void)unlink(temporary);
	free(temporary);
	errno = cause;
	return written;
}

static bool link_entry(const struct cache_entry *entry, const char *relative)
{
	char *link = build_id_path(entry->cache, &entry->id, "");
	char *destination = string_format("../../%s", relative);
	struct stat status;

	if (stat(link, &status) != 0 || !S_ISDIR(status.st_mode))
		(void)unlink(link);

	bool linked = make_parents(link) && (symlink(destination, link) == 0 || errno == EEXIST);

	free(link);
	free(destination);
	return linked;
}

bool cache_entry_store(const struct cache_entry *entry, const char *name, struct span bytes,
		       mode_t mode)
{
	char *relative = relative_directory(entry->path, &entry->id);
	char *path = string_format("%s/%s/%s", entry->cache, relative, name);
	struct stat status;
	bool stored = ((stat(path, &status) == 0 && (uint64_t)status.st_size >= bytes.size) ||
		       write_atomically(path, bytes, mode)) &&
		      link_entry(entry, relative);

	free(relative);
	free(path);
	return stored;
}

bool cache_entry_store_file(const struct cache_entry *entry, const char *name,
			    const struct elf_file *file)
{
	struct span image = file->image;

	if (!elf_file_is_unchanged(file))
		return true;
	if (memcmp(image.data, ELFMAG, SELFMAG) != 0)
		image.data = (const uint8_t *)elf_rawfile(file->elf, &image.size);
	/* No one gains access to a binary that they could not read before. */
	return !image.data ||
	       cache_entry_store(entry, name, image, 0600 | (file->status.st_mode & 0044));
}
