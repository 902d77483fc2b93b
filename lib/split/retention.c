#include "split/retention.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/date.h"
#include "base/diag.h"
#include "base/io.h"
#include "base/vector.h"
#include "split/file.h"
#include "split/pattern.h"

struct old_file {
	char *path;
	uint64_t time, size;
	bool is_draft, is_unsent;
};

struct listing {
	const char *newest;
	VECTOR(struct old_file) files;
};

static void list_file(void *context, const char *path, bool is_draft)
{
	struct listing *listing = context;
	struct stat status;
	int fd = piece_open_own(path, &status);

	if (fd < 0)
		return;

	/* Whatever the clock did, the piece just finished is the newest. */
	uint64_t time = strcmp(path, listing->newest) ? timespec_ns(status.st_mtim) : UINT64_MAX;
	bool is_being_written = is_draft && flock(fd, LOCK_SH | LOCK_NB) != 0;

	if (!is_being_written)
		vector_push(&listing->files,
			    (struct old_file){string_copy(path), time, (uint64_t)status.st_size,
					      is_draft, !is_draft && piece_is_unsent(path)});
	(void)close(fd);
}

static void mark_newest(struct listing *listing)
{
	struct old_file *newest = NULL;

	vector_for_each(file, &listing->files) {
		if (!file->is_draft && (!newest || file->time > newest->time))
			newest = file;
	}
	if (newest)
		newest->time = UINT64_MAX;
}

static int last_to_go_first(const void *left, const void *right)
{
	const struct old_file *a = left, *b = right;

	if (a->is_unsent != b->is_unsent && a->time != UINT64_MAX && b->time != UINT64_MAX)
		return b->is_unsent - a->is_unsent;
	return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
				  : strverscmp(b->path, a->path);
}

static void remove_file(const struct old_file *file)
{
	if (unlink(file->path) != 0) {
		if (errno != ENOENT)
			diag_fail("%s: cannot remove: %s", file->path, strerror(errno));
	} else if (file->is_unsent) {
		piece_remove_mark(file->path);
		diag_alert(
			"%s: removed unsent, before the --exec command had succeeded on it; mend "
			"the command, or keep more pieces",
			file->path);
	} else {
		diag_verbose("%s: removed", file->path);
	}
}

struct retained retention_apply(const struct retention *limits, const char *pattern,
				const char *newest, uint64_t reserved,
				bool (*is_in_use)(void *context, const char *path), void *context)
{
	struct listing listing = {.newest = newest ? newest : ""};
	uint64_t count = 0, size = reserved, now = time_of_day_now();
	struct retained kept = {0};

	if (!limits->count && !limits->size && !limits->age)
		return kept;
	pattern_each_file(pattern, list_file, &listing);
	if (!newest)
		mark_newest(&listing);
	vector_sort(&listing.files, last_to_go_first);
	vector_for_each(file, &listing.files) {
		bool expired = limits->age && file->time < now && now - file->time > limits->age;
		bool over = expired || (limits->count && count >= limits->count) ||
			    (limits->size && size + file->size > limits->size);
		bool goes = over && (count || file->is_draft) && !is_in_use(context, file->path);

		if (goes)
			remove_file(file);
		else
			kept = (struct retained){kept.count + 1, kept.size + file->size};
		/* Once a piece has not fitted, no older one takes its place. */
		if (!goes || !(expired || file->is_draft)) {
			count += !file->is_draft;
			size += file->size;
		}
		free(file->path);
	}
	vector_free(&listing.files);
	return kept;
}
