#include "sys/fs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"

PRINTF_LIKE(3, 0)
static const char *read_text(struct buffer *text, int directory, const char *path_format,
			     va_list arguments)
{
	char path[PATH_MAX];

	text->size = 0;
	errno = ENAMETOOLONG;
	if (vsnprintf(path, sizeof(path), path_format, arguments) >= PATH_MAX ||
	    !read_file_at(directory, path, text))
		return NULL;
	if (text->size && text->data[text->size - 1] == '\n')
		text->size--;
	return buffer_string(text);
}

const char *fs_read(struct buffer *text, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	const char *contents = read_text(text, AT_FDCWD, path_format, arguments);

	va_end(arguments);
	return contents;
}

char *fs_text(int directory, const char *path_format, ...)
{
	struct buffer text = {0};
	va_list arguments;

	va_start(arguments, path_format);
	bool whole = read_text(&text, directory, path_format, arguments);

	va_end(arguments);
	if (!whole) {
		buffer_free(&text);
		return NULL;
	}
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;
	return (char *)buffer_string(&text);
}

strlist fs_list(int directory, const char *path, const char *glob)
{
	strlist names = {0};
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries) {
		if (fd >= 0)
			(void)close(fd);
		return names;
	}
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_name[0] != '.' && !fnmatch(glob, entry->d_name, 0))
			vector_push(&names, string_copy(entry->d_name));
	}
	(void)closedir(entries);
	strlist_sort(&names);
	return names;
}

bool is_glob(const char *text)
{
	return strpbrk(text, "*?[") != NULL;
}

void fs_make_parents(const char *path, mode_t mode)
{
	char *copy = string_copy(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		(void)mkdir(copy, mode);
		*slash = '/';
	}
	free(copy);
}
