#include "elf/debug_file.h"

#include <zlib.h>

#include "elf/process.h"
#include "elf/same_code.h"

char *build_id_path(const char *directory, const struct build_id *id, const char *suffix)
{
	char digits[BUILD_ID_TEXT_SIZE];

	(void)build_id_text(id, digits);
	return string_format("%s/.build-id/%.2s/%s%s", directory, digits, digits + 2, suffix);
}

/* .gnu_debuglink holds a file name, padding, and a CRC in its last four bytes. */
struct debug_search debug_search_for(const struct elf_file *main)
{
	struct debug_search search = {
		.main = main, .id = main->id, .min_rank = elf_file_symbol_rank(main) + 1};
	struct cursor link = cursor_swapped(
		elf_section_bytes(elf_section_named(main->elf, ".gnu_debuglink")),
		(main->header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN);
	const char *name = cursor_string(&link);

	cursor_skip(&link, cursor_left(&link) - sizeof(search.crc));
	search.crc = cursor_u32(&link);
	search.link = link.failed ? NULL : name;
	return search;
}

static bool matches(const struct debug_search *search, const struct elf_file *file)
{
	if (search->id.size)
		return build_id_equal(&file->id, &search->id) &&
		       (!search->main || elf_have_same_code(search->main, file));
	return crc32_z(0, file->image.data, file->image.size) == search->crc;
}

void debug_search_path(struct debug_search *search, char *path)
{
	struct elf_file *file =
		search->min_rank > MAX_SYMBOL_RANK ? NULL : elf_file_open(path, search->decompress);

	if (file && elf_file_symbol_rank(file) >= search->min_rank && matches(search, file)) {
		elf_file_close(search->best);
		search->best = file;
		search->min_rank = elf_file_symbol_rank(file) + 1;
	} else {
		elf_file_close(file);
	}
	free(path);
}

void debug_search_by_id(struct debug_search *search, const char *root)
{
	static const char *const in_cache[] = {"/debug", "/elf", "", ".debug"};

	if (!search->id.size)
		return;

	char *system = string_format("%s" DEBUG_DIRECTORY, root);

	for (size_t i = 0; search->cache && i < ARRAY_SIZE(in_cache); i++)
		debug_search_path(search, build_id_path(search->cache, &search->id, in_cache[i]));
	debug_search_path(search, build_id_path(system, &search->id, ".debug"));
	if (*root)
		debug_search_path(search, build_id_path(root, &search->id, ".debug"));
	free(system);
}

void debug_search_by_path(struct debug_search *search, const char *root, const char *path)
{
	/* What goes before and after the file's directory, or its whole path. */
	static const char *const by_link[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_DIRECTORY, ""}};
	static const char *const by_name[][2] = {
		{"", ""}, {DEBUG_DIRECTORY, ""}, {DEBUG_DIRECTORY, ".debug"}};

	if (path[0] != '/')
		return;

	int length = path_length_undeleted(path), directory = (int)(strrchr(path, '/') - path);

	for (size_t i = 0; search->link && i < ARRAY_SIZE(by_link); i++)
		debug_search_path(search,
				  string_format("%s%s%.*s%s/%s", root, by_link[i][0], directory,
						path, by_link[i][1], search->link));
	for (size_t i = 0; search->id.size && i < ARRAY_SIZE(by_name); i++)
		debug_search_path(search, string_format("%s%s%.*s%s", root, by_name[i][0], length,
							path, by_name[i][1]));
}
