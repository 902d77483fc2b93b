#include "base/source_files.h"

#include <unistd.h>

#include "base/io.h"

#define LARGEST_FILE (64 * MIB)
#define CACHE_LIMIT (64 * MIB)

static VECTOR(const char *) source_maps;

const char *source_map_parse(void *unused, const char *argument)
{
	const char *equals = strchr(argument, '=');
	struct stat status;

	(void)unused;
	if (!equals)
		return "expected OLD=NEW, where OLD begins the paths in the debug information";
	if (stat(equals + 1, &status) != 0 || !S_ISDIR(status.st_mode))
		return "NEW is not a folder";
	vector_push(&source_maps, argument);
	return NULL;
}

void source_files_free(struct source_files *files)
{
	vector_for_each(text, &files->texts) {
		buffer_free(&text->bytes);
		vector_free(&text->line_starts);
	}
	vector_free(&files->texts);
	intern_free(&files->paths);
	*files = (struct source_files){0};
}

/* The headers of the C++ library have no extension. The path must really lead there. */
static bool is_cxx_header(const char *path)
{
	char *real = realpath(path, NULL);
	bool found = real && strstr(real, "/include/c++/");

	free(real);
	return found;
}

static struct source_text read_source(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	struct source_text text = {0};
	struct stat status;

	if (*name == '.' || !(strchr(name, '.') || is_cxx_header(path)))
		return text;

	int fd = open_regular_file(path, &status);

	if (fd < 0)
		return text;

	size_t size = (uint64_t)status.st_size <= LARGEST_FILE ? (size_t)status.st_size : 0;

	if (size && !read_all_at(fd, buffer_extend(&text.bytes, size), size, 0))
		size = 0;
	(void)close(fd);
	for (uint32_t i = 0; i < size; i++) {
		if (i == 0 || text.bytes.data[i - 1] == '\n')
			vector_push(&text.line_starts, i);
	}
	return text;
}

/* The first mapped path that can be read counts, and otherwise the path itself. */
static struct source_text read_mapped(const char *path)
{
	vector_for_each(map, &source_maps) {
		const char *folder = strchr(*map, '=') + 1;
		size_t length = (size_t)(folder - 1 - *map);

		while (length && (*map)[length - 1] == '/')
			length--;
		if (strncmp(path, *map, length) != 0 || (length && path[length] != '/'))
			continue;

		char *mapped = string_format("%s/%s", folder, path + length);
		struct source_text text = read_source(mapped);

		free(mapped);
		if (text.bytes.size)
			return text;
	}
	return read_source(path);
}

static const struct source_text *find_text(struct source_files *files, const char *path)
{
	uint32_t number = intern_find(&files->paths, span_of_string(path));

	if (number < files->texts.count)
		return &files->texts.items[number];
	if (files->total_size > CACHE_LIMIT)
		source_files_free(files);

	struct source_text text = read_mapped(path);

	files->total_size += text.bytes.size;
	vector_push(&files->texts, text);
	return &files->texts.items[intern_add(&files->paths, span_of_string(path))];
}

struct span source_files_line(struct source_files *files, const char *path, uint32_t number)
{
	const struct source_text *text = find_text(files, path);

	if (!number || number > text->line_starts.count)
		return (struct span){0};

	const uint8_t *start = text->bytes.data + text->line_starts.items[number - 1];
	const uint8_t *limit = text->bytes.data + text->bytes.size, *end = start;

	while (end < limit && *end != '\n' && *end != '\r')
		end++;
	return span_of(start, (size_t)(end - start));
}
