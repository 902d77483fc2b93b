/* The search for debug files, supplementary DWARF files and vmlinux. */
#include "sym/locate/locate.h"

static struct debug_search for_reader(struct debug_search search, const struct locator *locator)
{
	search.cache = locator->cache;
	search.decompress = dwelf_elf_begin;
	return search;
}

struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *main,
				   const char *path, const struct process *process)
{
	struct debug_search search = for_reader(debug_search_for(main), locator);

	debug_search_by_id(&search, locator->root);
	debug_search_by_path(&search, locator->root, path);
	if (process && process->pid > 0 && locator_sees_processes(locator)) {
		char *root = proc_root_path(process->pid, "");

		debug_search_by_id(&search, root);
		debug_search_by_path(&search, root, path);
		free(root);
	}
	return search.best;
}

struct elf_file *locate_supplementary_dwarf(struct locator *locator, const struct elf_file *debug,
					    const char *name, const struct build_id *id)
{
	struct debug_search search = for_reader((struct debug_search){.id = *id}, locator);
	char *real = realpath(debug->path, NULL);

	if (name[0] == '/')
		debug_search_path(&search, string_format("%s%s", locator->root, name));
	else if (real)
		debug_search_path(
			&search,
			string_format("%.*s/%s", (int)(strrchr(real, '/') - real), real, name));
	free(real);
	if (!search.best)
		debug_search_by_id(&search, locator->root);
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
	struct debug_search search =
		for_reader((struct debug_search){.id = *id, .min_rank = 1}, locator);
	const char *release = locator->host.header->os_release;

	debug_search_by_id(&search, locator->root);
	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++)
		debug_search_path(&search, string_format("%s%s%s%s", locator->root, places[i][0],
							 release, places[i][1]));
	return search.best;
}
