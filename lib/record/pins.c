#include "record/pins.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/diag.h"
#include "base/hash.h"
#include "elf/cache_entry.h"
#include "elf/process.h"
#include "elf/same_code.h"

/* Each takes two of the 65,530 mappings that a process may have by default. */
#define MOST_PINS 16384

static bool next_mapped_file(struct span *records, struct mmap_record *mapping, uint64_t *key)
{
	for (struct record record; record_next(records, &record);) {
		if (record.type != PERF_RECORD_MMAP2 || !mmap_parse(&record, mapping) ||
		    !mapping->build_id.size || mapping->path[0] != '/' ||
		    !(mapping->protection & PROT_EXEC))
			continue;
		*key = hash_seeded(
			span_of(mapping->path, (size_t)path_length_undeleted(mapping->path)),
			hash_bytes(span_of(mapping->build_id.bytes, BUILD_ID_MAX)));
		return true;
	}
	return false;
}

/* Frees `path`. */
static struct elf_file *open_with_id(char *path, const struct mmap_record *mapping)
{
	struct elf_file *file = elf_file_open(path, NULL);

	free(path);
	if (file && build_id_equal(&file->id, &mapping->build_id))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *open_mapped(const struct mmap_record *mapping)
{
	uint64_t end = mapping->start + mapping->length;
	struct elf_file *file = open_with_id(proc_root_path(mapping->pid, mapping->path), mapping);

	if (!file)
		file = open_with_id(proc_map_files_path(mapping->pid, mapping->start, end),
				    mapping);
	if (!file)
		file = open_with_id(string_format("/proc/%d/exe", mapping->pid), mapping);
	return file ? file : open_with_id(string_copy(mapping->path), mapping);
}

void pins_add(struct pins *pins, struct span records)
{
	struct mmap_record mapping;

	for (uint64_t key; next_mapped_file(&records, &mapping, &key);) {
		struct elf_file *file = map_get(&pins->files, key) || pins->files.count >= MOST_PINS
						? NULL
						: open_mapped(&mapping);

		if (file)
			map_put(&pins->files, key, file);
	}
}

static bool is_at_its_path(const struct elf_file *pinned, const struct mmap_record *mapping)
{
	struct elf_file *file = open_with_id(
		memory_copy(span_of(mapping->path, (size_t)path_length_undeleted(mapping->path))),
		mapping);
	bool is_there =
		file && (file->status.st_ino == pinned->status.st_ino || !elf_id_is_shared(file));

	elf_file_close(file);
	return is_there;
}

static void save(const struct elf_file *file, const char *path)
{
	const char *home = getenv("HOME");
	char *cache = string_format("%s/.debug", home ? home : "~");

	if (!home ||
	    !cache_entry_store_file(&(struct cache_entry){cache, path, file->id}, "elf", file))
		diag_warn(
			"%s: replaced since it was mapped, and cannot be saved in %s: %s; its frames "
			"will be unknown",
			path, cache, home ? strerror(errno) : "HOME is not set");
	free(cache);
}

void pins_save_replaced(struct pins *pins, struct span records)
{
	struct mmap_record mapping;
	struct map seen = {0};

	for (uint64_t key; next_mapped_file(&records, &mapping, &key);) {
		const struct elf_file *file = map_get(&pins->files, key);

		if (file && !map_get(&seen, key) && !is_at_its_path(file, &mapping))
			save(file, mapping.path);
		if (file)
			map_put(&seen, key, file);
	}
	map_free(&seen);
}

void pins_keep_only(struct pins *pins, struct span records)
{
	struct mmap_record mapping;
	struct map kept = {0};

	for (uint64_t key; next_mapped_file(&records, &mapping, &key);) {
		const struct elf_file *file = map_get(&pins->files, key);

		if (file) {
			map_put(&kept, key, file);
			map_remove(&pins->files, key);
		}
	}
	map_for_each(slot, &pins->files)
		elf_file_close(map_slot_pointer(slot));
	map_free(&pins->files);
	pins->files = kept;
}
