/* The search for debug files, supplementary DWARF files and vmlinux. */
#include "sym/locate/locate.h"

static struct debug_search for_reader(struct debug_search search, const struct search_paths *paths)
{
	search.cache = paths->cache;
	search.decompress = dwelf_elf_begin;
	return search;
}

struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *main,
				   const char *path, const struct process *process)
{
	struct debug_search search = for_reader(debug_search_for(main), &locator->paths);

	/* Several builds may have one id, so what lies beside the file comes first. */
	debug_search_by_path(&search, locator->paths.root, path);
	debug_search_by_id(&search, locator->paths.root);
	if (process && process->pid > 0 && locator_sees_processes(locator)) {
		char *root = proc_root_path(process->pid, "");

		debug_search_by_path(&search, root, path);
		debug_search_by_id(&search, root);
		free(root);
	}
	return search.best;
}

struct elf_file *locate_supplementary_dwarf(const struct search_paths *paths,
					    const struct elf_file *debug, const char *name,
					    const struct build_id *id)
{
	struct debug_search search = for_reader((struct debug_search){.id = *id}, paths);
	char *real = realpath(debug->path, NULL);

	if (name[0] == '/')
		debug_search_path(&search, string_format("%s%s", paths->root, name));
	else if (real)
		debug_search_path(
			&search,
			string_format("%.*s/%s", (int)(strrchr(real, '/') - real), real, name));
	free(real);
	if (!search.best)
		debug_search_by_id(&search, paths->root);
	return search.best ? search.best : debuginfod_fetch(paths->servers, FETCH_DEBUG_FILE, id);
}

struct elf_file *locate_vmlinux(struct locator *locator, const struct build_id *id)
{
	static const char *const places[][2] = {
		{DEBUG_DIRECTORY "/boot/vmlinux-", ""},
		{DEBUG_DIRECTORY "/lib/modules/", "/vmlinux"},
		{"/lib/modules/", "/build/vmlinux"},
		{"/boot/vmlinux-", ""},
	};
	struct debug_search search =
		for_reader((struct debug_search){.id = *id, .min_rank = 1}, &locator->paths);
	const char *release = locator->host.header->os_release;

	debug_search_by_id(&search, locator->paths.root);
	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++)
		debug_search_path(&search, string_format("%s%s%s%s", locator->paths.root,
							 places[i][0], release, places[i][1]));
	return search.best;
}
