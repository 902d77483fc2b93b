#include "merge/sort.h"

#include <unistd.h>

#include "base/diag.h"
#include "base/temp.h"
#include "merge/merge.h"

struct sorter {
	const struct order_options *options;
	struct writer *writer;
	const struct output *output;
	VECTOR(struct reader *) readers;
	bool failed, damaged; /* by any input so far, including those that have ended */
};

struct temp_copy {
	char *name;
	int fd;
};

static void sort_stream(struct sorter *sorter, struct reader *reader)
{
	struct order *order =
		order_create(sorter->options, reader_header(reader), order_read_reader, reader);
	struct record record;

	writer_begin(sorter->writer, reader_header(reader));
	while (!sorter->output->failed && order_next(order, &record))
		writer_put(sorter->writer, &record);
	writer_end(sorter->writer, reader_stream_is_whole(reader) && !order_failed(order));
	order_report(order);
	order_destroy(order);
}

static void note_status(struct sorter *sorter, const struct reader *reader)
{
	sorter->failed |= reader_status(reader) == STATUS_FAILED;
	sorter->damaged |= reader_status(reader) == STATUS_DAMAGED;
}

/* Moves each reader to its next stream, and drops those that have none. */
static void next_streams(struct sorter *sorter)
{
	size_t kept = 0;

	vector_for_each(reader, &sorter->readers) {
		reader_on_idle(*reader, writer_flush_on_idle, sorter->writer);

		bool has_stream = reader_next_stream(*reader);

		note_status(sorter, *reader);
		if (has_stream)
			sorter->readers.items[kept++] = *reader;
		else
			reader_destroy(*reader);
	}
	sorter->readers.count = kept;
}

static void sort_readers(struct sorter *sorter, bool is_merge)
{
	for (unsigned written = 0; !sorter->output->failed; written++) {
		next_streams(sorter);
		if (!sorter->readers.count || (is_merge && sorter->failed))
			break;
		if (is_merge && written == 1)
			diag_warn("%s: its further streams stay separate; --merge merges those too",
				  reader_header(sorter->readers.items[0])->input);
		if (!is_merge)
			sort_stream(sorter, sorter->readers.items[0]);
		else if (!merge_streams(sorter->readers.items, sorter->readers.count,
					sorter->options, !sorter->damaged, sorter->writer,
					sorter->output))
			break;
	}
	vector_for_each(reader, &sorter->readers)
		reader_destroy(*reader);
	vector_free(&sorter->readers);
}

/* Its reader has reported any damage, so the copy is sealed as whole. */
static bool copy_stream(struct reader *reader, int fd)
{
	struct output file = {.fd = fd, .name = temp_directory()};
	struct writer *writer = writer_create(&file, NULL);
	struct record record;

	writer_begin(writer, reader_header(reader));
	while (!file.failed && reader_next(reader, &record))
		writer_put(writer, &record);
	writer_end(writer, true);
	writer_destroy(writer);
	buffer_free(&file.buffer);
	return !file.failed && lseek(fd, 0, SEEK_SET) == 0;
}

static void merge_all(struct sorter *sorter, char *const *paths, size_t count)
{
	struct reader *reader = reader_create(paths, count);
	VECTOR(struct temp_copy) copies = {0};

	reader_allow_runs(reader);
	while (!sorter->failed && reader_next_stream(reader)) {
		struct temp_copy copy = {.fd = temp_open()};

		sorter->failed = copy.fd < 0;
		if (sorter->failed)
			break;
		copy.name = string_format("%s (stream %zu)", reader_header(reader)->input,
					  copies.count + 1);
		vector_push(&copies, copy);
		sorter->failed = !copy_stream(reader, copy.fd);
		if (!sorter->failed)
			vector_push(&sorter->readers, reader_create_from_fd(copy.fd, copy.name));
	}
	note_status(sorter, reader);
	reader_destroy(reader);
	sort_readers(sorter, true);
	vector_for_each(copy, &copies) {
		free(copy->name);
		(void)close(copy->fd);
	}
	vector_free(&copies);
}

void sort_inputs(char *const *paths, size_t count, const struct sort_options *options,
		 struct writer *writer, const struct output *output)
{
	struct sorter sorter = {.options = &options->order, .writer = writer, .output = output};

	if (options->merge_all) {
		merge_all(&sorter, paths, count);
		return;
	}
	for (size_t i = 0; i < max_u64(count, 1); i++)
		vector_push(&sorter.readers, reader_create(count ? paths + i : NULL, count != 0));
	sort_readers(&sorter, count > 1);
}
