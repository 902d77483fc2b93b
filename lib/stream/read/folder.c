#include "stream/read/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/intern.h"
#include "base/io.h"
#include "stream/read/start.h"
#include "stream/time_span.h"

struct listed {
	char *path;
	uint64_t first; /* a time of day; that of its last change if it has no date */
};

struct listing {
	const struct time_range *range;
	folder_probe *probe;
	struct intern inodes;
	VECTOR(struct listed) wanted;
	strlist empty;
	char *outside; /* one of those that lie outside the range */
	size_t outside_count;
	struct time_span outside_span;
	bool failed;
};

bool is_folder(const char *path)
{
	char *data = string_format("%s/data", path);
	int fd = open(data, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	uint8_t start[START_SIZE];
	struct stat status;
	/* The files of a folder may have any name, so `data` must be perf's index. */
	bool has_index = fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
			 start_at(span_of(start, sizeof(start))).form == START_FILE;

	if (fd >= 0)
		(void)close(fd);
	free(data);
	return !has_index && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_first_visit(struct listing *listing, const struct stat *status)
{
	const uint64_t inode[] = {status->st_dev, status->st_ino};
	size_t known = listing->inodes.keys.count;

	return intern_add(&listing->inodes, span_of(inode, sizeof(inode))) == known;
}

static void add(struct listing *listing, const char *path, uint64_t first)
{
	vector_push(&listing->wanted, (struct listed){string_copy(path), first});
}

static void add_piece(struct listing *listing, const char *path, struct time_span span)
{
	if (time_range_overlaps(listing->range, span.first, span.last)) {
		add(listing, path, span.first);
		return;
	}
	listing->outside_count++;
	if (!listing->outside)
		listing->outside = string_copy(path);
	time_span_add(&listing->outside_span, span.first);
	time_span_add(&listing->outside_span, span.last);
}

/* What starts or ends as a recording is listed however damaged, so that the damage is reported. */
static void add_if_recording(struct listing *listing, int fd, const char *path,
			     const struct stat *status)
{
	struct time_span span = {0};
	bool is_sealed = time_span_of_file(fd, (uint64_t)status->st_size, &span);

	if (span.first) {
		add_piece(listing, path, span);
		return;
	}

	uint8_t bytes[START_SIZE];
	ssize_t size = read(fd, bytes, sizeof(bytes)); /* fails for a directory too */
	struct span start = span_of(bytes, size > 0 ? (size_t)size : 0);
	bool is_plain = size < 0 || is_sealed || start_at(start).form || start_looks_damaged(start);
	uint64_t first = timespec_ns(status->st_mtim);

	if (((is_plain || wrapper_at(start)) && listing->probe(path, &first)) || is_plain)
		add(listing, path, first);
	else if (!size)
		vector_push(&listing->empty, string_copy(path));
	else
		diag_verbose("%s: skipped, as it is not a recording", path);
}

static const char *extension_of(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strchr(dot, '/') ? dot : "";
}

/* psplit's drafts are hidden, and so are rsync's. Downloads are often called NAME.part. */
static bool is_ignored(const char *name)
{
	return *name == '.' || !strcmp(extension_of(name), ".part") || !strcmp(name, "lost+found");
}

static void list_directory(struct listing *listing, const char *path);

static void visit(struct listing *listing, int directory, const struct dirent *entry,
		  const char *path)
{
	struct stat status = {0};

	/* Merely opening a device or a FIFO can have effects. */
	if (entry->d_type != DT_REG && (fstatat(directory, entry->d_name, &status, 0) != 0 ||
					!(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))))
		return;

	int fd = openat(directory, entry->d_name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0) {
		if (errno != ENOENT)
			add(listing, path, 0);
		return;
	}
	if (fstat(fd, &status) == 0 && !is_first_visit(listing, &status))
		diag_verbose("%s: skipped, as it is another name of a file already seen", path);
	else if (S_ISDIR(status.st_mode) && is_folder(path))
		list_directory(listing, path);
	else
		add_if_recording(listing, fd, path, &status);
	(void)close(fd);
}

static void list_directory(struct listing *listing, const char *path)
{
	DIR *directory = opendir(path);
	struct buffer entry_path = {0};

	buffer_put_string(&entry_path, path);
	if (*path && path[strlen(path) - 1] != '/')
		buffer_put_byte(&entry_path, '/');

	size_t prefix = entry_path.size;

	for (struct dirent *entry; directory && (errno = 0, entry = readdir(directory));) {
		entry_path.size = prefix;
		buffer_put_string(&entry_path, entry->d_name);
		if (!is_ignored(entry->d_name))
			visit(listing, dirfd(directory), entry, buffer_string(&entry_path));
	}
	if (errno && errno != ENOENT) {
		diag_fail("%s: cannot list: %s", path, strerror(errno));
		listing->failed = true;
	}
	if (directory)
		(void)closedir(directory);
	buffer_free(&entry_path);
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return strverscmp(a->path, b->path);
}

static void keep_one_outside(struct listing *listing, const char *folder)
{
	char first[DATE_TEXT_SIZE], last[DATE_TEXT_SIZE];

	diag_warn("%s: none of its recordings is from that time; they are from %s to %s", folder,
		  date_text(listing->outside_span.first, 0, first),
		  date_text(listing->outside_span.last, 0, last));
	vector_push(&listing->wanted, (struct listed){listing->outside, 0});
	listing->outside = NULL;
}

/* Locks and logs are often empty, but not named as the recordings are. */
static void report_empty_file(const struct listing *listing, const char *path)
{
	const char *extension = extension_of(path);

	vector_for_each(listed, &listing->wanted) {
		if (*extension && !strcmp(extension, extension_of(listed->path))) {
			diag_warn("%s: skipped, as it is empty", path);
			return;
		}
	}
	diag_verbose("%s: skipped, as it is not a recording", path);
}

bool folder_list(const char *folder, const struct time_range *range, folder_probe *probe,
		 strlist *paths)
{
	struct listing listing = {.range = range, .probe = probe};
	struct stat status;

	if (stat(folder, &status) == 0)
		(void)is_first_visit(&listing, &status);
	list_directory(&listing, folder);
	vector_for_each(path, &listing.empty)
		report_empty_file(&listing, *path);
	strlist_free(&listing.empty);
	diag_verbose("%s: %zu recordings to read, and %zu from other times", folder,
		     listing.wanted.count, listing.outside_count);
	if (!listing.wanted.count && listing.outside)
		keep_one_outside(&listing, folder);
	if (!listing.wanted.count && !listing.failed) {
		diag_fail("%s: a directory, but not a recording, and there is none under it",
			  folder);
		listing.failed = true;
	}
	vector_sort(&listing.wanted, compare_listed);
	vector_for_each(listed, &listing.wanted)
		vector_push(paths, listed->path);
	vector_free(&listing.wanted);
	intern_free(&listing.inodes);
	free(listing.outside);
	return !listing.failed;
}
