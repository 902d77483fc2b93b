#include "sym/kallsyms_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "sym/kernel.h"

#define COPY_NAME "perfpipe-kallsyms"
#define SAMPLE_SIZE 2048
/* The first line: the stamp and the copy's size, in the shape of a symbol that readers skip. */
#define LABEL_FORMAT "0 A %016llx-%016llx\n"
#define LABEL_SIZE 38

/*
 * The boot, and how /proc/kallsyms starts for this process. Some kernels start it with per-CPU
 * offsets, but one of the first few is then not 0, as all are for a reader without the right.
 */
static uint64_t current_stamp(void)
{
	struct buffer facts = {0};
	int fd = open(RUNNING_KALLSYMS, O_RDONLY | O_CLOEXEC);
	uint64_t stamp = 0;

	if (fd >= 0 && read_all_at(fd, buffer_extend(&facts, SAMPLE_SIZE), SAMPLE_SIZE, 0) &&
	    read_file("/proc/sys/kernel/random/boot_id", &facts))
		stamp = hash_bytes(buffer_span(&facts));
	if (fd >= 0)
		(void)close(fd);
	buffer_free(&facts);
	return stamp;
}

/* Under sudo the environment may name another user's directories, which must be left alone. */
static int open_own(int parent, const char *path, int flags, struct stat *status)
{
	int fd = path && *path ? openat(parent, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags)
			       : -1;

	if (fd < 0 || (fstat(fd, status) == 0 && status->st_uid == geteuid()))
		return fd;
	(void)close(fd);
	return -1;
}

static int open_directory(void)
{
	const char *chosen = getenv("PERFPIPE_CACHE_DIR");
	struct stat status;

	if (chosen)
		return open_own(AT_FDCWD, chosen, O_DIRECTORY, &status);

	int directory = open_own(AT_FDCWD, getenv("XDG_RUNTIME_DIR"), O_DIRECTORY, &status);

	if (directory < 0)
		directory = open_own(AT_FDCWD, getenv("XDG_CACHE_HOME"), O_DIRECTORY, &status);

	int home = directory < 0 ? open_own(AT_FDCWD, getenv("HOME"), O_DIRECTORY, &status) : -1;

	if (home < 0)
		return directory;
	(void)mkdirat(home, ".cache", 0700);
	directory = open_own(home, ".cache", O_DIRECTORY, &status);
	(void)close(home);
	return directory;
}

static void make_label(char label[LABEL_SIZE + 1], uint64_t stamp, uint64_t size)
{
	(void)snprintf(label, LABEL_SIZE + 1, LABEL_FORMAT, (unsigned long long)stamp,
		       (unsigned long long)size);
}

static int open_current(int directory, uint64_t stamp)
{
	struct stat status;
	char expected[LABEL_SIZE + 1], found[LABEL_SIZE];
	int fd = open_own(directory, COPY_NAME, O_NOFOLLOW, &status);

	if (fd < 0)
		return -1;
	make_label(expected, stamp, (uint64_t)status.st_size);
	if (read_all_at(fd, found, LABEL_SIZE, 0) && memcmp(found, expected, LABEL_SIZE) == 0)
		return fd;
	(void)close(fd);
	return -1;
}

/* The kernel's own symbols come first, and only the others have a tab in their lines. */
static bool copy_own_symbols(int to, uint64_t *size)
{
	int from = open(RUNNING_KALLSYMS, O_RDONLY | O_CLOEXEC);
	char chunk[16 * KIB];
	uint64_t copied = *size;
	ssize_t got = -1;

	while (from >= 0 && (got = read(from, chunk, sizeof(chunk))) > 0) {
		const char *tab = memchr(chunk, '\t', (size_t)got);
		const char *line_end =
			memrchr(chunk, '\n', tab ? (size_t)(tab - chunk) : (size_t)got);

		if (!write_all_at(to, span_of(chunk, (size_t)got), copied))
			break;
		if (line_end)
			*size = copied + (size_t)(line_end + 1 - chunk);
		copied += (size_t)got;
		if (tab) {
			got = 0;
			break;
		}
	}
	if (from >= 0)
		(void)close(from);
	return got == 0 && ftruncate(to, (off_t)*size) == 0;
}

/* The file gets its name only when it is complete, so a killed run leaves nothing behind. */
static int make_copy(int directory, uint64_t stamp)
{
	int fd = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char label[LABEL_SIZE + 1], self[64];
	uint64_t size = LABEL_SIZE;

	if (fd < 0)
		return -1;

	bool copied = copy_own_symbols(fd, &size);

	make_label(label, stamp, size);
	if (!copied || !write_all_at(fd, span_of(label, LABEL_SIZE), 0)) {
		(void)close(fd);
		return -1;
	}
	(void)snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	(void)unlinkat(directory, COPY_NAME, 0);
	(void)linkat(AT_FDCWD, self, directory, COPY_NAME, AT_SYMLINK_FOLLOW);
	return fd;
}

int kallsyms_copy_open(void)
{
	uint64_t stamp = current_stamp();
	int directory = stamp ? open_directory() : -1;

	if (directory < 0)
		return -1;

	int fd = open_current(directory, stamp);

	if (fd < 0)
		fd = make_copy(directory, stamp);
	(void)close(directory);
	return fd;
}
