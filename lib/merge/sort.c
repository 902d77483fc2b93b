#include "merge/sort.h"

#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "merge/merge.h"

typedef VECTOR(struct reader *) reader_list;

struct set_aside {
	char *name;
	int fd;
};

static void sort_stream(struct reader *reader, const struct order_options *options,
			struct writer *writer, const struct output *output)
{
	struct order *order =
		order_create(options, reader_header(reader), order_read_reader, reader);
	struct record record;

	writer_begin(writer, reader_header(reader));
	while (!output->failed && order_next(order, &record))
		writer_put(writer, &record);
	writer_end(writer, reader_stream_is_whole(reader) && !order_failed(order));
	order_report(order);
	order_destroy(order);
}

/* Drops the readers that have no further stream. */
static void next_streams(reader_list *readers, struct writer *writer)
{
	size_t kept = 0;

	vector_for_each(reader, readers) {
		reader_on_idle(*reader, writer_flush_on_idle, writer);
		if (reader_next_stream(*reader))
			readers->items[kept++] = *reader;
		else
			reader_destroy(*reader);
	}
	readers->count = kept;
}

static void sort_readers(reader_list *readers, const struct order_options *options, bool is_merge,
			 struct output *output)
{
	struct writer *writer = writer_create(output, NULL);

	writer_pass_status_on(writer);
	for (unsigned written = 0; !output->failed; written++) {
		next_streams(readers, writer);
		if (!readers->count || (is_merge && diag_status() == STATUS_FAILED))
			break;
		if (is_merge && written == 1)
			diag_warn("%s: its further streams stay separate; --merge merges those too",
				  reader_header(readers->items[0])->input);
		if (!is_merge)
			sort_stream(readers->items[0], options, writer, output);
		else if (!merge_streams(readers->items, readers->count, options, writer, output))
			break;
	}
	vector_for_each(reader, readers)
		reader_destroy(*reader);
	vector_free(readers);
	writer_destroy(writer);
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

static void merge_all(char *const *paths, size_t count, const struct order_options *options,
		      struct output *output)
{
	struct reader *reader = reader_create(paths, count);
	VECTOR(struct set_aside) copies = {0};
	reader_list readers = {0};

	reader_allow_runs(reader);
	for (int fd; reader_next_stream(reader) && (fd = temp_open()) >= 0;) {
		char *name = string_format("%s (stream %zu)", reader_header(reader)->input,
					   copies.count + 1);

		vector_push(&copies, (struct set_aside){name, fd});
		if (!copy_stream(reader, fd))
			break;
		vector_push(&readers, reader_create_from_fd(fd, name));
	}
	reader_destroy(reader);
	sort_readers(&readers, options, true, output);
	vector_for_each(copy, &copies) {
		free(copy->name);
		(void)close(copy->fd);
	}
	vector_free(&copies);
}

void sort_inputs(char *const *paths, size_t count, const struct sort_options *options,
		 struct output *output)
{
	reader_list readers = {0};

	if (options->merge_all) {
		merge_all(paths, count, &options->order, output);
		return;
	}
	for (size_t i = 0; i < max_u64(count, 1); i++)
		vector_push(&readers, reader_create(count ? paths + i : NULL, count != 0));
	sort_readers(&readers, &options->order, count > 1, output);
}
