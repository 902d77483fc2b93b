/* -F srccode: lines of source files, from the few files that were needed last. */
#include <sys/stat.h>

#include "aggregate/locations.h"
#include "base/io.h"
#include "base/text.h"
#include "formats/text/printer.h"

#define KEPT_FILES 64
#define KEPT_THREADS 256
#define LARGEST_FILE (4 * MIB)

struct source_file {
	const char *path; /* the resolver's */
	struct buffer text;
	VECTOR(uint32_t) line_starts;
};

struct source_files {
	struct source_file files[KEPT_FILES];
	size_t oldest;
	struct shown_line {
		int32_t tid;
		struct source_line source;
	} shown[KEPT_THREADS];
};

void source_files_destroy(struct source_files *files)
{
	for (size_t i = 0; files && i < KEPT_FILES; i++) {
		buffer_free(&files->files[i].text);
		vector_free(&files->files[i].line_starts);
	}
	free(files);
}

/* The recording chose the path, so it may name a device or a pipe. */
static void load_file(struct source_file *file, const char *path)
{
	struct stat status;

	file->path = path;
	file->text.size = file->line_starts.count = 0;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    (uint64_t)status.st_size > LARGEST_FILE || !read_file(path, &file->text))
		return;
	for (uint32_t i = 0; i < file->text.size; i++) {
		if (i == 0 || file->text.data[i - 1] == '\n')
			vector_push(&file->line_starts, i);
	}
}

static const struct source_file *find_file(struct source_files *files, const char *path)
{
	for (size_t i = 0; i < KEPT_FILES && files->files[i].path; i++) {
		if (!strcmp(files->files[i].path, path))
			return &files->files[i];
	}

	struct source_file *file = &files->files[files->oldest++ % KEPT_FILES];

	load_file(file, path);
	return file;
}

/* Tabs are kept, since they are the code's indentation. */
static void print_code(struct span rest, struct buffer *out)
{
	size_t start = 0, end = 0;

	for (; end < rest.size && rest.data[end] != '\n' && rest.data[end] != '\r'; end++) {
		if (rest.data[end] == '\t') {
			text_escaped(out, span_of(rest.data + start, end - start));
			buffer_put_byte(out, '\t');
			start = end + 1;
		}
	}
	text_escaped(out, span_of(rest.data + start, end - start));
}

void text_print_source_code(struct text_printer *printer, const struct step *step)
{
	struct source_line source =
		place_innermost_line(session_ip_frame(printer->session, 0).place);

	if (!source.file || !source.line)
		return;
	if (!printer->sources)
		printer->sources = memory_new(struct source_files);

	struct shown_line *shown =
		&printer->sources->shown[(uint32_t)step->sample.tid % KEPT_THREADS];

	if (shown->tid == step->sample.tid && shown->source.line == source.line &&
	    !strcmp(shown->source.file, source.file))
		return;
	*shown = (struct shown_line){step->sample.tid, source};

	const struct source_file *file = find_file(printer->sources, source.file);

	if (source.line > file->line_starts.count)
		return;

	uint32_t start = file->line_starts.items[source.line - 1];

	text_format(printer->out, "|%-8u ", source.line);
	print_code(span_of(file->text.data + start, file->text.size - start), printer->out);
	buffer_put_byte(printer->out, '\n');
}
