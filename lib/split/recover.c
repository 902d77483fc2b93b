#include "split/recover.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "split/pattern.h"
#include "split/writer.h"

/* Returns whether it held any samples or other activity. */
static bool copy_records(struct reader *reader, struct writer *writer)
{
	struct record record;
	struct time_span span = {0};
	bool has_activity = false;

	if (!reader_next_stream(reader))
		return false;
	writer_begin(writer, reader_header(reader));
	while (reader_next(reader, &record)) {
		uint64_t time_of_day = record_time_of_day(reader_header(reader), &record);

		if (time_of_day && record_is_activity(&record))
			time_span_add(&span, time_of_day);
		has_activity |= record_is_activity(&record);
		writer_put(writer, &record);
	}
	writer_set_time_span(writer, span);
	writer_end(writer, true);
	return has_activity;
}

/* A run that is alive holds the lock, and renames its draft before it lets go of that. */
static bool lock_abandoned(int fd, const char *path)
{
	struct stat opened, named;

	return flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &opened) == 0 &&
	       lstat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

/* A run may be killed before its first write. */
static void remove_if_empty(const char *path)
{
	struct stat status;
	int fd = open_regular_file(path, &status);

	if (fd < 0)
		return;
	if (!status.st_size && lock_abandoned(fd, path))
		(void)unlink(path);
	(void)close(fd);
}

static void recover(void *context, const char *path, bool is_draft)
{
	const struct split_options *options = context;
	struct piece_file file = {.pattern = options->pattern, .marks_unsent = options->retry};
	struct stat status;
	int fd = is_draft ? piece_open_own(path, &status) : -1;

	if (fd < 0 && is_draft)
		remove_if_empty(path);
	if (fd < 0)
		return;
	if (lock_abandoned(fd, path) && piece_file_rewrite(&file, path)) {
		struct reader *reader = reader_create_from_fd(fd, path);
		struct writer *writer = piece_stream_writer(&file.output, options);
		char *name = NULL;

		if (copy_records(reader, writer))
			name = piece_file_publish(&file);
		else
			piece_file_discard(&file);
		if (name)
			diag_warn("%s: recovered from a run that was killed; it ends early", name);
		free(name);
		writer_destroy(writer);
		reader_destroy(reader);
	}
	piece_file_free(&file);
	(void)close(fd);
}

void recover_drafts(const struct split_options *options)
{
	pattern_each_file(options->pattern, recover, (void *)options);
}
