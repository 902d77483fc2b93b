#include "sym/object_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/io.h"
#include "elf/same_code.h"
#include "sym/kernel/kallsyms_cache.h"

void object_store_free(struct object_store *store)
{
	vector_for_each(object, &store->objects)
		object_destroy(*object);
	vector_free(&store->objects);
	map_free(&store->objects_by_key);
	map_for_each(slot, &store->kallsyms_files)
		kallsyms_free(&((struct kallsyms_file *)map_slot_pointer(slot))->table);
	map_free_with_values(&store->kallsyms_files);
	intern_free(&store->paths);
	debuginfod_destroy(store->servers);
}

void object_store_report(const struct object_store *store)
{
	vector_for_each(object, &store->objects)
		object_report(*object);
}

static const char *keep_path(struct object_store *store, const char *path)
{
	uint32_t number = intern_add(&store->paths, span_of_string(path));

	return intern_text(&store->paths, number);
}

struct search_paths object_store_paths(struct object_store *store,
				       const struct resolver_options *options)
{
	const char *home = options->symfs ? options->symfs : getenv("HOME");
	struct search_paths paths = {
		.root = keep_path(store, options->symfs ? options->symfs : "")};

	if (options->buildid_dir) {
		paths.cache = keep_path(store, options->buildid_dir);
	} else if (home) {
		char *cache = string_format("%s/.debug", home);

		paths.cache = keep_path(store, cache);
		free(cache);
	}
	if (options->debuginfod && !store->servers)
		store->servers = debuginfod_create();
	paths.servers = options->debuginfod ? store->servers : NULL;
	return paths;
}

static uint64_t key_of(const struct elf_file *file)
{
	if (file->id.size)
		return hash_bytes(span_of(file->id.bytes, file->id.size));
	return file->status.st_ino;
}

/* overlayfs gives one image's file another device in each container. */
static bool is_same_file(const struct elf_file *a, const struct elf_file *b)
{
	return a->status.st_ino == b->status.st_ino &&
	       (a->status.st_dev == b->status.st_dev ||
		(build_id_equal(&a->id, &b->id) && a->status.st_size == b->status.st_size &&
		 timespec_ns(a->status.st_ctim) == timespec_ns(b->status.st_ctim)));
}

/* GNU ld leaves the symbol table out of the id, so files with one id may differ in it. */
static bool have_other_names(const struct elf_file *a, const struct elf_file *b)
{
	struct span ours = elf_section_bytes(elf_section_named(a->elf, ".strtab"));
	struct span theirs = elf_section_bytes(elf_section_named(b->elf, ".strtab"));

	return ours.size && theirs.size && !span_equal(ours, theirs);
}

/* Files with one id can differ: in their code, their symbols, or where their segments are. */
static bool can_replace(const struct object *old, const struct object *new)
{
	if (old->overwritten || !elf_file_is_unchanged(old->main))
		return false;
	if (!is_same_file(old->main, new->main) &&
	    (!build_id_equal(&old->main->id, &new->main->id) ||
	     have_other_names(old->main, new->main) || !elf_have_same_code(old->main, new->main)))
		return false;
	if (!span_equal(
		    span_of(old->segments.items, old->segments.count * sizeof(struct load_segment)),
		    span_of(new->segments.items,
			    new->segments.count * sizeof(struct load_segment))))
		return false;
	return old->has_code >= new->has_code && old->symbol_rank >= new->symbol_rank;
}

struct object *object_store_add(struct object_store *store, struct locator *locator,
				struct elf_file *file, const char *path,
				const struct process *process)
{
	struct object *object = object_create(file, locate_debug_file(locator, file, path, process),
					      &locator->paths);

	object->same_key = map_get(&store->objects_by_key, key_of(file));
	for (struct object *old = object->same_key; old; old = old->same_key) {
		if (can_replace(old, object)) {
			object_destroy(object);
			return old;
		}
	}
	object->index = (uint32_t)store->objects.count;
	vector_push(&store->objects, object);
	map_put(&store->objects_by_key, key_of(file), object);
	return object;
}

const struct kallsyms_file *object_store_kallsyms(struct object_store *store, const char *path,
						  bool user_gave_it, bool needs_modules)
{
	/* The cached copy lacks the modules, so it has a key of its own. */
	bool may_use_cache = !user_gave_it && !needs_modules && strcmp(path, RUNNING_KALLSYMS) == 0;
	uintptr_t key = may_use_cache ? 0 : (uintptr_t)keep_path(store, path);
	struct kallsyms_file *file = map_get(&store->kallsyms_files, key);
	struct stat status;

	if (file)
		return file;
	file = memory_new(struct kallsyms_file);
	map_put(&store->kallsyms_files, key, file);

	if (!may_use_cache || !kallsyms_cache_read(&file->table)) {
		int fd = user_gave_it ? open(path, O_RDONLY | O_CLOEXEC)
				      : open_regular_file(path, &status);

		if (fd < 0 || !kallsyms_read(&file->table, fd))
			file->error = errno;
		if (fd >= 0)
			(void)close(fd);
	}
	if (file->table.malformed_lines && file->table.has_addresses)
		diag_warn("%s: skipped %" PRIu64 " lines that are not ADDRESS TYPE NAME", path,
			  file->table.malformed_lines);
	if (!file->error)
		diag_verbose("%s: loaded %zu symbols", path,
			     file->table.core.count + file->table.modules.count);
	return file;
}
