#include "sym/buildid_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"

struct cache_entry {
	struct machine_view *view;
	const char *cache;
	struct build_id id;
	char *relative; /* its directory within the cache */
};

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

static void report_failure(const struct cache_entry *entry, const char *path)
{
	if (!entry->view->buildid_cache_failed)
		diag_fail("%s: cannot write to the cache: %s", path, strerror(errno));
	entry->view->buildid_cache_failed = true;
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

static void link_entry(const struct cache_entry *entry)
{
	char *link = build_id_path(entry->cache, &entry->id, "");
	char *destination = string_format("../../%s", entry->relative);
	struct stat status;

	if (stat(link, &status) != 0 || !S_ISDIR(status.st_mode))
		(void)unlink(link);
	if (!make_parents(link) || (symlink(destination, link) != 0 && errno != EEXIST))
		report_failure(entry, link);
	free(link);
	free(destination);
}

static void store(const struct cache_entry *entry, const char *name, struct span bytes, mode_t mode)
{
	char *path = string_format("%s/%s/%s", entry->cache, entry->relative, name);
	struct stat status;

	if ((stat(path, &status) == 0 && (uint64_t)status.st_size >= bytes.size) ||
	    write_atomically(path, bytes, mode))
		link_entry(entry);
	else
		report_failure(entry, path);
	free(path);
}

static void store_file(const struct cache_entry *entry, const char *name,
		       const struct elf_file *file)
{
	struct span image = file->image;

	if (!elf_file_is_unchanged(file))
		return;
	if (memcmp(image.data, ELFMAG, SELFMAG) != 0)
		image.data = (const uint8_t *)elf_rawfile(file->elf, &image.size);
	/* No one gains access to a binary that they could not read before. */
	if (image.data)
		store(entry, name, image, 0600 | (file->status.st_mode & 0044));
}

static void store_object(const struct cache_entry *entry, const struct object *object,
			 const char *name)
{
	store_file(entry, object->has_code ? name : "debug", object->main);
	if (object->debug)
		store_file(entry, "debug", object->debug);
}

/* Only its owner may read the copy, because it reveals the kernel's load address. */
static void store_kallsyms(const struct cache_entry *entry)
{
	struct buffer text = {0};

	if (read_file(RUNNING_KALLSYMS, &text) && text.size) {
		const char *start = strstr(buffer_string(&text), " T _stext\n");

		if (start && start - (const char *)text.data >= 8 &&
		    memcmp(start - 8, "00000000", 8) == 0 && start[-9] == '0')
			diag_warn(RUNNING_KALLSYMS ": not cached, because it hides its addresses");
		else
			store(entry, "kallsyms", buffer_span(&text), 0600);
	}
	buffer_free(&text);
}

static void store_kernel_part(const struct cache_entry *entry, struct binary_state *state)
{
	struct machine_view *view = entry->view;
	const struct binary *binary = state->binary;

	if (binary->kind == BINARY_KERNEL) {
		const struct mapping *kernel = view_kernel_mapping(view);

		if (kernel && kernel_running_id(&view->kernels, kernel).size)
			store_kallsyms(entry);
		return;
	}

	struct binary identified = *binary;

	identified.build_id = entry->id;

	struct located found = locate_binary(&view->locator, &identified, NULL);

	if (found.file)
		store_file(entry, "elf", found.file);
	elf_file_close(found.file);
}

void buildid_cache_add(struct machine_view *view, const struct process *process,
		       const struct binary *binary, const char *directory)
{
	struct binary_state *state = view_binary(view, binary);

	if (state->in_buildid_cache || binary->kind == BINARY_ANONYMOUS ||
	    binary->kind == BINARY_KSYMBOL)
		return;
	state->in_buildid_cache = true;

	struct cache_entry entry = {view, directory, view_build_id(view, process, binary), NULL};

	if (!entry.id.size)
		return;
	entry.relative = relative_directory(binary->path, &entry.id);
	if (state->dso->dso.in_kernel)
		store_kernel_part(&entry, state);
	else if (view_object(view, state, process))
		store_object(&entry, state->object, binary->kind == BINARY_VDSO ? "vdso" : "elf");
	else
		diag_warn("%s: not cached: %s", binary->path, state->reason);
	free(entry.relative);
}
