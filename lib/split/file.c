#include "split/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/date.h"
#include "base/diag.h"
#include "split/pattern.h"
#include "stream/seal.h"
#include "sys/fs.h"

#define LAST_WRITER "psplit "

/* Numbers only rise, so that a name that retention has freed is not given to a newer piece. */
static void choose_name(struct piece_file *file)
{
	uint64_t when = file->recorded_at ?: time_of_day_now();
	char *name = pattern_expand(file->pattern, (time_t)(when / NS_PER_SECOND));

	if (!file->name || strcmp(name, file->name) != 0) {
		uint64_t highest = pattern_highest_number(file->pattern, name);

		file->sequence = highest ? highest + 1 : 0;
	}
	free(file->name);
	file->name = name;
}

bool piece_file_open(struct piece_file *file)
{
	choose_name(file);
	fs_make_parents(file->name, 0777);
	file->draft = pattern_draft(file->name);
	file->output.name = file->name;
	file->output.written = 0;
	file->output.fd = mkostemps(file->draft, (int)strlen(DRAFT_SUFFIX), O_CLOEXEC);
	if (file->output.fd < 0) {
		output_fail(&file->output);
		free(file->draft);
		file->draft = NULL;
		return false;
	}
	(void)flock(file->output.fd, LOCK_EX | LOCK_NB); /* some file systems have no locks */
	return true;
}

bool piece_file_rewrite(struct piece_file *file, const char *draft)
{
	file->name = pattern_name_of_draft(draft);
	file->draft = string_copy(draft);
	file->rewrite = string_format("%s.new", draft);
	file->output.name = file->name;
	file->output.fd =
		open(file->rewrite, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (file->output.fd < 0)
		output_fail(&file->output);
	else
		(void)flock(file->output.fd, LOCK_EX | LOCK_NB);
	return !file->output.failed;
}

static void close_draft(struct piece_file *file)
{
	if (close(file->output.fd) != 0)
		output_fail(&file->output);
	file->output.fd = -1;
	file->recorded_at = 0;
	free(file->draft);
	file->draft = NULL;
	if (file->rewrite)
		(void)unlink(file->rewrite);
}

static bool rename_if_free(const char *from, const char *to)
{
	/* musl has no function for it. */
	if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
	/* NFS lacks that, but a link replaces nothing either. */
	return (errno == EINVAL || errno == ENOSYS) && link(from, to) == 0 && unlink(from) == 0;
}

/* Removes the directories of `old` that are empty and are not also those of `kept`. */
static void remove_unused_parents(char *old, const char *kept)
{
	for (char *slash;
	     (slash = strrchr(old, '/')) && strncmp(old, kept, (size_t)(slash + 1 - old)) != 0;) {
		*slash = '\0';
		if (rmdir(old) != 0)
			return;
	}
}

/* A first piece is opened before any of its records has a time, so its draft may have to move. */
void piece_file_date(struct piece_file *file, uint64_t time_of_day)
{
	file->recorded_at = time_of_day;
	if (!file->draft)
		return;
	choose_name(file);
	file->output.name = file->name;

	char *draft = pattern_draft(file->name);
	size_t tail = strlen("XXXXXX" DRAFT_SUFFIX);

	memcpy(draft + strlen(draft) - tail, file->draft + strlen(file->draft) - tail, tail);
	fs_make_parents(file->name, 0777);
	if (strcmp(draft, file->draft) != 0 && !rename_if_free(file->draft, draft)) {
		output_fail(&file->output);
		free(draft);
		return;
	}
	remove_unused_parents(file->draft, draft);
	free(file->draft);
	file->draft = draft;
}

/* The mark comes first, so that no crash can leave a piece that wrongly counts as sent. */
static bool mark_unsent(const char *name)
{
	if (access(name, F_OK) == 0) {
		errno = EEXIST;
		return false;
	}

	char *mark = pattern_unsent_mark(name);
	int fd = open(mark, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	free(mark);
	return fd >= 0 && close(fd) == 0;
}

static char *take_name(struct piece_file *file)
{
	for (;;) {
		char *name = pattern_numbered(file->pattern, file->name, file->sequence++);

		if ((!file->marks_unsent || mark_unsent(name)) && rename_if_free(file->draft, name))
			return name;
		if (errno != EEXIST)
			output_fail(&file->output);
		free(name);
		if (file->output.failed)
			return NULL;
	}
}

char *piece_file_publish(struct piece_file *file)
{
	struct output *output = &file->output;
	struct timespec times[2];

	output_flush(output);
	/* Retention goes by this time, and the file system's own clock is too coarse for it. */
	(void)clock_gettime(CLOCK_REALTIME, &times[0]);
	times[1] = times[0];
	(void)futimens(output->fd, times);
	if (!output->failed && fdatasync(output->fd) != 0 && errno != EINVAL)
		output_fail(output);
	if (!output->failed && file->rewrite && rename(file->rewrite, file->draft) != 0)
		output_fail(output);

	char *name = output->failed ? NULL : take_name(file);

	if (!name && !file->rewrite && lseek(output->fd, 0, SEEK_END) == 0)
		(void)unlink(file->draft);
	else if (!name)
		diag_alert("%s: what was written of it is in %s", file->name, file->draft);
	close_draft(file);
	return name;
}

void piece_file_discard(struct piece_file *file)
{
	(void)unlink(file->draft);
	close_draft(file);
}

void piece_file_free(struct piece_file *file)
{
	buffer_free(&file->output.buffer);
	free(file->name);
	free(file->draft);
	free(file->rewrite);
}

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

int piece_open_own(const char *path, struct stat *status)
{
	int fd = lstat(path, status) == 0 && is_ours(status)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
			 : -1;

	if (fd < 0 || written_by_psplit(fd))
		return fd;
	(void)close(fd);
	return -1;
}

bool piece_is_unsent(const char *path)
{
	char *mark = pattern_unsent_mark(path);
	bool is_marked = access(mark, F_OK) == 0;

	free(mark);
	return is_marked;
}

void piece_remove_mark(const char *path)
{
	char *mark = pattern_unsent_mark(path);

	if (unlink(mark) != 0 && errno != ENOENT)
		diag_fail("%s: cannot remove: %s", mark, strerror(errno));
	free(mark);
}
