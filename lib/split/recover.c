#include "split/recover.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/diag.h"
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

static void recover(void *context, const char *path, bool is_draft)
{
	const struct split_options *options = context;
	struct piece_file file = {.pattern = options->pattern, .marks_unsent = options->retry};
	struct stat status;
	int fd = is_draft ? piece_open_own(path, &status) : -1;

	/* A run may be killed before its first write. */
	if (fd < 0 && is_draft && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    !status.st_size)
		(void)unlink(path);
	if (fd < 0)
		return;
	/* A run that is alive holds the lock. */
	if (flock(fd, LOCK_EX | LOCK_NB) == 0 && piece_file_rewrite(&file, path)) {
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
