#include "merge/sort.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/temp.h"
#include "merge/merge.h"
#include "stream/read/folder.h"

#define WIDEST_MERGE 256
/* An input, the records that its sorting spills, and those that wait for their turn. */
#define DESCRIPTORS_PER_INPUT 3

/* A reader, perhaps of a temporary file. */
struct source {
	struct reader *reader;
	int fd;         /* or -1 */
	char *name;     /* for messages */
	unsigned level; /* how many merges its records have been through */
};

typedef VECTOR(struct source) source_list;

struct sorter {
	const struct order_options *options;
	struct writer *writer;
	const struct output *output;
	source_list sources;
	bool failed, damaged; /* by any input so far, including those that have ended */
};

static void close_source(struct source *source)
{
	reader_destroy(source->reader);
	free(source->name);
	if (source->fd >= 0)
		(void)close(source->fd);
}

static void sort_stream(struct sorter *sorter, struct reader *reader)
{
	struct order *order = order_create(sorter->options, reader, NULL, NULL);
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

/* Moves each source to its next stream, and drops those that have none. */
static void next_streams(struct sorter *sorter)
{
	size_t kept = 0;

	vector_for_each(source, &sorter->sources) {
		reader_on_idle(source->reader, writer_flush_on_idle, sorter->writer);

		bool has_stream = reader_next_stream(source->reader);

		note_status(sorter, source->reader);
		if (has_stream)
			sorter->sources.items[kept++] = *source;
		else
			close_source(source);
	}
	sorter->sources.count = kept;
}

static bool merge_sources(struct sorter *sorter)
{
	VECTOR(struct reader *) readers = {0};

	vector_for_each(source, &sorter->sources)
		vector_push(&readers, source->reader);

	bool merged = merge_streams(readers.items, readers.count, sorter->options, !sorter->damaged,
				    sorter->writer, sorter->output);

	vector_free(&readers);
	return merged;
}

static void sort_sources(struct sorter *sorter, bool is_merge)
{
	for (unsigned written = 0; !sorter->output->failed; written++) {
		next_streams(sorter);
		if (!sorter->sources.count || (is_merge && sorter->failed))
			break;
		if (is_merge && written == 1)
			diag_warn("%s: its further streams stay separate; --merge merges those too",
				  reader_header(sorter->sources.items->reader)->input);
		if (!is_merge)
			sort_stream(sorter, sorter->sources.items->reader);
		else if ((sorter->failed = !merge_sources(sorter)))
			break;
	}
	vector_for_each(source, &sorter->sources)
		close_source(source);
	vector_free(&sorter->sources);
}

static struct source temporary_source(int fd, char *name, unsigned level)
{
	return (struct source){reader_create_from_fd(fd, name), fd, name, level};
}

/* Replaces the last `count` sources by a temporary file with their merge. */
static void merge_last(struct sorter *sorter, size_t count)
{
	struct output file = {.fd = temp_open(), .name = temp_directory()};

	sorter->failed |= file.fd < 0;
	if (file.fd < 0)
		return;

	const struct source *first = sorter->sources.items + (sorter->sources.count -= count);
	struct sorter part = {
		.options = sorter->options, .writer = writer_create(&file, NULL), .output = &file};
	char *name =
		string_format("%s%s", first->name, first->level ? "" : " (and those after it)");

	for (size_t i = 0; i < count; i++)
		vector_push(&part.sources, first[i]);
	sort_sources(&part, true);
	writer_destroy(part.writer);
	buffer_free(&file.buffer);
	sorter->failed |= part.failed || file.failed || lseek(file.fd, 0, SEEK_SET) != 0;
	sorter->damaged |= part.damaged;
	vector_push(&sorter->sources, temporary_source(file.fd, name, first->level + 1));
}

/* Half of the descriptors are left for the temporary files of earlier merges. */
static size_t widest_merge(void)
{
	struct rlimit limit = {0};

	(void)getrlimit(RLIMIT_NOFILE, &limit);
	return max_u64(2, min_u64(WIDEST_MERGE, limit.rlim_cur / 2 / DESCRIPTORS_PER_INPUT));
}

/* Past the widest merge, the newest sources of one level are first merged into a temporary file. */
static void add_source(struct sorter *sorter, struct source source)
{
	const struct source *items = sorter->sources.items;
	size_t total = sorter->sources.count, count = 2;

	if (total >= widest_merge()) {
		while (count < total && items[total - count - 1].level == items[total - 2].level)
			count++;
		merge_last(sorter, count);
	}
	vector_push(&sorter->sources, source);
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

static void add_each_stream(struct sorter *sorter, char *const *paths, size_t count)
{
	struct reader *reader = reader_create(paths, count);

	reader_allow_runs(reader);
	for (size_t number = 1; !sorter->failed && reader_next_stream(reader); number++) {
		int fd = temp_open();

		sorter->failed = fd < 0 || !copy_stream(reader, fd);
		if (fd >= 0)
			add_source(sorter,
				   temporary_source(fd,
						    string_format("%s (stream %zu)",
								  reader_header(reader)->input,
								  number),
						    0));
	}
	note_status(sorter, reader);
	reader_destroy(reader);
}

void sort_inputs(char *const *paths, size_t count, const struct sort_options *options,
		 struct writer *writer, const struct output *output)
{
	struct sorter sorter = {.options = &options->order, .writer = writer, .output = output};
	bool merge_all = options->merge_all;

	/* A reader gives a folder's recordings one after another, as if they were concatenated. */
	for (size_t i = 0; i < count; i++)
		merge_all |= is_folder(paths[i]);
	if (merge_all)
		add_each_stream(&sorter, paths, count);
	for (size_t i = 0; !merge_all && !sorter.failed && i < max_u64(count, 1); i++)
		add_source(&sorter, (struct source){.reader = reader_create(
							    count ? paths + i : NULL, count != 0),
						    .fd = -1,
						    .name = string_copy(count ? paths[i] : "-")});
	sort_sources(&sorter, merge_all || count > 1);
}
