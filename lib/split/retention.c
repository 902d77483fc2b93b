#include "split/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/vector.h"
#include "split/pattern.h"
#include "stream/seal.h"

#define LAST_WRITER "psplit "

struct old_file {
	char *path;
	uint64_t time, size;
	bool is_draft;
};

struct listing {
	const char *newest;
	VECTOR(struct old_file) files;
};

static bool written_by_psplit(int fd)
{
	uint8_t start[16 * KIB];
	ssize_t size = pread(fd, start, sizeof(start), 0);
	struct cursor cursor = cursor_over(span_of(start, size > 0 ? (size_t)size : 0));
	struct seal seal;

	if (cursor_u64(&cursor) != PERF_MAGIC || cursor_u64(&cursor) != PIPE_HEADER_SIZE)
		return false;

	struct cursor header = cursor;

	cursor_skip(&header, offsetof(struct perf_event_header, size));
	if (!seal_parse(cursor_bytes(&cursor, cursor_u16(&header)), false, &seal) ||
	    seal.kind != SEAL_OPEN || seal.count > seal.body.size || !seal.count)
		return false;

	const uint8_t *newline = memrchr(seal.body.data, '\n', seal.count - 1);
	const uint8_t *line = newline ? newline + 1 : seal.body.data;

	return (size_t)(seal.body.data + seal.count - line) > strlen(LAST_WRITER) &&
	       !memcmp(line, LAST_WRITER, strlen(LAST_WRITER));
}

static bool is_ours(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

static bool is_being_written(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) != 0;
}

static void list_file(void *context, const char *path, bool is_draft)
{
	struct listing *listing = context;
	struct stat status;

	if (lstat(path, &status) != 0 || !is_ours(&status))
		return;

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	uint64_t time = (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;

	if (fd < 0)
		return;
	/* Whatever the clock did, the piece just finished is the newest. */
	if (written_by_psplit(fd) && !(is_draft && is_being_written(fd)))
		vector_push(&listing->files,
			    (struct old_file){string_copy(path),
					      strcmp(path, listing->newest) ? time : UINT64_MAX,
					      (uint64_t)status.st_size, is_draft});
	(void)close(fd);
}

static int newest_first(const void *left, const void *right)
{
	const struct old_file *a = left, *b = right;

	return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
				  : strverscmp(b->path, a->path);
}

static void remove_file(const char *path)
{
	if (unlink(path) == 0)
		diag_verbose("%s: removed", path);
	else if (errno != ENOENT)
		diag_fail("%s: cannot remove: %s", path, strerror(errno));
}

uint64_t retention_apply(const struct retention *limits, const char *pattern, const char *newest,
			 uint64_t reserved, bool (*is_in_use)(void *context, const char *path),
			 void *context)
{
	struct listing listing = {.newest = newest ? newest : ""};
	uint64_t count = 0, size = reserved, kept = 0;

	if (!limits->count && !limits->size)
		return 0;
	pattern_each_file(pattern, list_file, &listing);
	vector_sort(&listing.files, newest_first);
	vector_for_each(file, &listing.files) {
		bool over = (limits->count && count >= limits->count) ||
			    (limits->size && size + file->size > limits->size);

		if (over && (count || file->is_draft) && !is_in_use(context, file->path))
			remove_file(file->path);
		else
			kept += file->size;
		count += !file->is_draft;
		size += over && file->is_draft ? 0 : file->size;
		free(file->path);
	}
	vector_free(&listing.files);
	return kept;
}
