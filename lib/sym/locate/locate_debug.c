/*
 * The search for files that add to a binary: its debug file, shared DWARF, a kernel's image.
 */
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "sym/locate/locate.h"

/* The wanted file is known by its id, or else by its checksum. */
struct companion {
	struct build_id id;
	uint32_t checksum;
	unsigned least_richness;
	struct elf_file *best;
};

static bool belongs(const struct companion *search, const struct elf_file *file)
{
	if (search->id.size)
		return build_id_equal(&file->id, &search->id);
	return crc32_z(0, file->image.data, file->image.size) == search->checksum;
}

/* Takes over `path`. */
static void try_companion(struct companion *search, char *path)
{
	struct elf_file *file = search->least_richness > FULL_RICHNESS ? NULL : elf_file_open(path);

	if (file && elf_file_richness(file) >= search->least_richness && belongs(search, file)) {
		elf_file_close(search->best);
		search->best = file;
		search->least_richness = elf_file_richness(file) + 1;
	} else {
		elf_file_close(file);
	}
	free(path);
}

static void try_companion_stores(struct companion *search, const struct locator *locator,
				 const char *root)
{
	static const char *const in_cache[] = {"/debug", "/elf", "", ".debug"};

	if (!search->id.size)
		return;

	char *system = string_format("%s" DEBUG_DIRECTORY, root);

	for (size_t i = 0; locator->cache && i < ARRAY_SIZE(in_cache); i++)
		try_companion(search, build_id_path(locator->cache, &search->id, in_cache[i]));
	try_companion(search, build_id_path(system, &search->id, ".debug"));
	if (*root)
		try_companion(search, build_id_path(root, &search->id, ".debug"));
	free(system);
}

static void try_beside(struct companion *search, const char *root, const char *path,
		       const char *link)
{
	if (path[0] != '/')
		return;

	int length = path_length_undeleted(path), directory = (int)(strrchr(path, '/') - path);

	if (link) {
		try_companion(search, string_format("%s%.*s/%s", root, directory, path, link));
		try_companion(search,
			      string_format("%s%.*s/.debug/%s", root, directory, path, link));
		try_companion(search, string_format("%s" DEBUG_DIRECTORY "%.*s/%s", root, directory,
						    path, link));
	}
	if (search->id.size) {
		try_companion(search, string_format("%s%.*s", root, length, path));
		try_companion(search,
			      string_format("%s" DEBUG_DIRECTORY "%.*s", root, length, path));
		try_companion(search,
			      string_format("%s" DEBUG_DIRECTORY "%.*s.debug", root, length, path));
	}
}

struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *main,
				   const char *path, const struct process *process)
{
	struct companion search = {.id = main->id, .least_richness = elf_file_richness(main) + 1};
	const char *link = dwelf_elf_gnu_debuglink(main->elf, &search.checksum);

	try_companion_stores(&search, locator, locator->root);
	try_beside(&search, locator->root, path, link);
	if (process && process->pid > 0 && locator_sees_processes(locator)) {
		char *root = string_format("/proc/%d/root", process->pid);

		try_companion_stores(&search, locator, root);
		try_beside(&search, root, path, link);
		free(root);
	}
	return search.best;
}

struct elf_file *locate_shared_dwarf(struct locator *locator, const struct elf_file *debug,
				     const char *name, const struct build_id *id)
{
	struct companion search = {.id = *id};
	char *real = realpath(debug->path, NULL);

	if (name[0] == '/')
		try_companion(&search, string_format("%s%s", locator->root, name));
	else if (real)
		try_companion(&search, string_format("%.*s/%s", (int)(strrchr(real, '/') - real),
						     real, name));
	free(real);
	if (!search.best)
		try_companion_stores(&search, locator, locator->root);
	return search.best ? search.best : debuginfod_fetch(locator->servers, FETCH_DEBUG_FILE, id);
}

struct elf_file *locate_vmlinux(struct locator *locator, const struct build_id *id)
{
	static const char *const places[][2] = {
		{DEBUG_DIRECTORY "/boot/vmlinux-", ""},
		{DEBUG_DIRECTORY "/lib/modules/", "/vmlinux"},
		{"/lib/modules/", "/build/vmlinux"},
		{"/boot/vmlinux-", ""},
	};
	struct companion search = {.id = *id, .least_richness = 1};
	const char *release = locator->origin.header->os_release;

	try_companion_stores(&search, locator, locator->root);
	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++)
		try_companion(&search, string_format("%s%s%s%s", locator->root, places[i][0],
						     release, places[i][1]));
	return search.best;
}
