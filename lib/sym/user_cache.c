#include "sym/user_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"

static int open_own(int parent, const char *path, int flags, struct stat *status)
{
	int fd = path && *path ? openat(parent, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags)
			       : -1;

	if (fd < 0 || (fstat(fd, status) == 0 && status->st_uid == geteuid()))
		return fd;
	(void)close(fd);
	return -1;
}

static int open_variable(const char *name)
{
	return open_own(AT_FDCWD, getenv(name), O_DIRECTORY, &(struct stat){0});
}

int user_cache_subdirectory(int directory, const char *name)
{
	(void)mkdirat(directory, name, 0700);
	return open_own(directory, name, O_DIRECTORY, &(struct stat){0});
}

int user_cache_directory(bool is_small)
{
	if (getenv("PERFPIPE_CACHE_DIR"))
		return open_variable("PERFPIPE_CACHE_DIR");

	int directory = is_small ? open_variable("XDG_RUNTIME_DIR") : -1;

	if (directory < 0)
		directory = open_variable("XDG_CACHE_HOME");

	int home = directory < 0 ? open_variable("HOME") : -1;

	if (home < 0)
		return directory;
	directory = user_cache_subdirectory(home, ".cache");
	(void)close(home);
	return directory;
}

int user_cache_open(int directory, const char *name, struct stat *status)
{
	return open_own(directory, name, O_NOFOLLOW, status);
}

/* The file gets its name only when it is complete, so a killed run leaves nothing behind. */
void user_cache_write(int directory, const char *name, const struct span *parts, size_t count)
{
	int fd = openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	size_t written = 0;
	char self[64];

	if (fd < 0)
		return;
	while (written < count && write_all(fd, parts[written]))
		written++;
	if (written == count) {
		(void)snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
		(void)unlinkat(directory, name, 0);
		(void)linkat(AT_FDCWD, self, directory, name, AT_SYMLINK_FOLLOW);
	}
	(void)close(fd); /* the reader's check catches a failed write */
}
