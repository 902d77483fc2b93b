/* The search for a kernel module's file, of which a recording may give only the name. */
#include <dirent.h>

#include "sym/locate/locate.h"

#define DEEPEST_FOLDER 16

/* The kernel shows a file name's dashes as underscores. */
static bool is_file_of(const char *file, const char *module)
{
	for (; *module; file++, module++) {
		if (*module != (*file == '-' ? '_' : *file))
			return false;
	}
	return strncmp(file, ".ko", strlen(".ko")) == 0;
}

/* Frees `path`. Links to folders are not followed: they lead to the kernel's source. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void search_folder(struct debug_search *search, char *path, const char *module, int depth)
{
	DIR *folder = depth < DEEPEST_FOLDER ? opendir(path) : NULL;

	for (const struct dirent *entry; folder && !search->best && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (is_file_of(name, module))
			debug_search_path(search, string_format("%s/%s", path, name));
		else if (*name != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
			search_folder(search, string_format("%s/%s", path, name), module,
				      depth + 1);
	}
	if (folder)
		(void)closedir(folder);
	free(path);
}

struct elf_file *locate_module(struct locator *locator, const char *name, const struct build_id *id)
{
	static const char *const prefixes[] = {DEBUG_DIRECTORY, "", "/usr"};
	struct debug_search search = {.id = *id, .min_rank = 1, .decompress = dwelf_elf_begin};
	const char *release = locator->host.header->os_release;

	if (!release || strchr(release, '/'))
		release = "";
	for (size_t i = 0; id->size && i < ARRAY_SIZE(prefixes); i++)
		search_folder(&search,
			      string_format("%s%s/lib/modules/%s", locator->paths.root, prefixes[i],
					    release),
			      name, 0);
	return search.best;
}
