/*
 * Writes perf's build-id cache: PATH/ID/ holds the files, and .build-id/xx/yyyy links to it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sym/view.h"

struct entry {
	struct resolver *resolver;
	const char *cache;
	struct build_id id;
	char *relative; /* its directory within the cache */
};

/* A recorded path may lead anywhere. The result has no "..", and no leading slash. */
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

static void report_failure(const struct entry *entry, const char *path)
{
	if (!entry->resolver->cache_failed)
		diag_fail("%s: cannot write to the cache: %s", path, strerror(errno));
	entry->resolver->cache_failed = true;
}

/* A copy, since a hard link would change with the original. It appears whole or not at all. */
static bool write_whole(const char *path, struct span bytes, mode_t mode)
{
	char *draft = string_format("%s.%d", path, getpid());
	int fd = make_parents(draft) ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
				     : -1;
	bool written = fd >= 0 && write_all(fd, bytes);

	if (fd >= 0)
		written = close(fd) == 0 && written && rename(draft, path) == 0;

	int cause = errno;

	if (fd >= 0 && !written)
		(void)unlink(draft);
	free(draft);
	errno = cause;
	return written;
}

static void link_entry(const struct entry *entry)
{
	char *link = build_id_path(entry->cache, &entry->id, "");
	char *target = string_format("../../%s", entry->relative);
	struct stat status;

	if (stat(link, &status) != 0 || !S_ISDIR(status.st_mode))
		(void)unlink(link);
	if (!make_parents(link) || (symlink(target, link) != 0 && errno != EEXIST))
		report_failure(entry, link);
	free(link);
	free(target);
}

static void store(const struct entry *entry, const char *name, struct span bytes, mode_t mode)
{
	char *path = string_format("%s/%s/%s", entry->cache, entry->relative, name);
	struct stat status;

	if ((stat(path, &status) == 0 && (uint64_t)status.st_size >= bytes.size) ||
	    write_whole(path, bytes, mode))
		link_entry(entry);
	else
		report_failure(entry, path);
	free(path);
}

static void store_file(const struct entry *entry, const char *name, const struct elf_file *file)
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

static void store_object(const struct entry *entry, const struct object *object, const char *name)
{
	store_file(entry, object->has_code ? name : "debug", object->main);
	if (object->debug)
		store_file(entry, "debug", object->debug);
}

/* The copy tells where the kernel lies, which is a secret. */
static void store_kallsyms(const struct entry *entry)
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

static void store_kernel_part(const struct entry *entry, struct target *target)
{
	struct resolver *resolver = entry->resolver;
	const struct binary *binary = target->binary;

	if (binary->kind == BINARY_KERNEL) {
		const struct mapping *kernel = resolver_kernel_mapping(resolver);

		if (kernel && kernel_running_id(&resolver->kernels, kernel).size)
			store_kallsyms(entry);
		return;
	}

	struct binary identified = *binary;

	identified.build_id = entry->id;

	struct located found = locate_binary(&resolver->locator, &identified, NULL);

	if (found.file)
		store_file(entry, "elf", found.file);
	elf_file_close(found.file);
}

void resolver_cache_binary(struct resolver *resolver, const struct process *process,
			   const struct binary *binary, const char *directory)
{
	struct target *target = target_of(resolver, binary);

	if (target->cached || binary->kind == BINARY_ANONYMOUS || binary->kind == BINARY_KSYMBOL)
		return;
	target->cached = true;

	struct entry entry = {resolver, directory, resolver_build_id(resolver, process, binary),
			      NULL};

	if (!entry.id.size)
		return;
	entry.relative = relative_directory(binary->path, &entry.id);
	if (target->dso->dso.in_kernel)
		store_kernel_part(&entry, target);
	else if (target_object(resolver, target, process))
		store_object(&entry, target->object, binary->kind == BINARY_VDSO ? "vdso" : "elf");
	else
		diag_warn("%s: not cached: %s", binary->path, target->reason);
	free(entry.relative);
}
