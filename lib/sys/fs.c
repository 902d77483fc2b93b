#include "sys/fs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/io.h"

char *fs_text(int directory, const char *path)
{
	struct buffer contents = {0};
	bool whole = read_file_at(directory, path, &contents);
	int cause = errno;

	while (contents.size && isspace(contents.data[contents.size - 1]))
		contents.size--;

	char *text = whole ? string_copy(buffer_string(&contents)) : NULL;

	buffer_free(&contents);
	errno = cause;
	return text;
}

bool fs_number(int directory, const char *path, int64_t *number)
{
	char *text = fs_text(directory, path), *end;

	if (!text)
		return false;
	*number = strtoll(text, &end, 10);

	bool is_number = end != text && !*end;

	free(text);
	errno = EINVAL;
	return is_number;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(strlist *names)
{
	vector_sort(names, compare_names);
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

void strlist_free(strlist *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_free(names);
}

bool is_glob(const char *text)
{
	return strpbrk(text, "*?[") != NULL;
}
