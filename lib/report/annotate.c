/*
 * A symbol's samples by source line, beside the source where that can be read. A line's self weight
 * is that of samples taken there; its total adds those taken in what it calls.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "report/views.h"

#define LARGEST_SOURCE (64 * MIB)
#define LONGEST_LINE 200
#define TAB_WIDTH 4

enum {
	VALUE_FILE,
	VALUE_LINE,
	VALUE_FILE_NAME,
	VALUE_COUNT
};

/* The file whose lines are being shown; they are asked for in rising order. */
struct source_file {
	uint32_t file, line;
	struct buffer text;
	size_t at; /* where `line` starts */
};

/* The recording chooses the path, so it must at least look like source, and be no device. */
static void read_source(const char *path, struct buffer *text)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	struct stat status;

	if (*name == '.' || !strchr(name, '.') || stat(path, &status) != 0 ||
	    !S_ISREG(status.st_mode) || (uint64_t)status.st_size > LARGEST_SOURCE)
		return;

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t size = (size_t)status.st_size;

	if (fd < 0)
		return;
	if (!read_all_at(fd, buffer_extend(text, size), size, 0))
		text->size = 0;
	(void)close(fd);
}

static const char *source_text(struct table *table, struct source_file *source,
			       const struct locations *locations, const uint64_t *values)
{
	char line[LONGEST_LINE + TAB_WIDTH];
	size_t length = 0;

	if (values[VALUE_FILE] != source->file) {
		source->file = (uint32_t)values[VALUE_FILE];
		source->line = 1;
		source->at = source->text.size = 0;
		read_source(string_at(locations, source->file), &source->text);
	}
	for (; source->at < source->text.size && source->line < values[VALUE_LINE]; source->at++)
		source->line += source->text.data[source->at] == '\n';
	if (source->line != values[VALUE_LINE])
		return "";
	for (size_t i = source->at; i < source->text.size && length < LONGEST_LINE; i++) {
		char byte = (char)source->text.data[i];

		if (byte == '\n' || byte == '\r')
			break;
		do
			line[length++] = (char)(byte == '\t' ? ' ' : byte);
		while (byte == '\t' && length % TAB_WIDTH);
	}
	return arena_copy(&table->texts, span_of(line, length));
}

static int compare_lines(const void *left, const void *right, void *locations)
{
	const uint64_t *a = ((const struct row *)left)->values;
	const uint64_t *b = ((const struct row *)right)->values;

	if (a[VALUE_FILE] != b[VALUE_FILE])
		return strcmp(string_at(locations, (uint32_t)a[VALUE_FILE]),
			      string_at(locations, (uint32_t)b[VALUE_FILE]));
	return (a[VALUE_LINE] > b[VALUE_LINE]) - (a[VALUE_LINE] < b[VALUE_LINE]);
}

/* Returns the period of the samples that the symbol is in. */
static uint64_t count_lines(struct rows *rows, const struct profile *profile,
			    const struct profile_event *event, uint32_t symbol)
{
	level_list levels = {0};
	uint64_t period = 0;

	for (size_t number = 0; number < event->weights.count; number++) {
		struct weight weight = event->weights.items[number];
		bool is_in_stack = false;

		stack_levels(profile, event, number, &levels);
		rows->stacks_seen++;
		for (size_t i = 0; i < levels.count; i++) {
			const struct level *level = levels.items[i];
			uint64_t values[VALUE_COUNT] = {level->file, level->line, level->file_name};

			if (function_at(&profile->locations, level->function)->name != symbol)
				continue;
			rows_count(rows, rows_find(rows, values, VALUE_COUNT), SIDE_INPUT, weight,
				   i == 0);
			is_in_stack = true;
		}
		period += is_in_stack ? weight.period : 0;
	}
	vector_free(&levels);
	return period;
}

void view_lines(struct table *table, const struct profile *profile,
		const struct profile_event *event, const struct view_options *options)
{
	const struct locations *locations = &profile->locations;
	uint32_t symbol = intern_find(&locations->strings, span_of_string(options->annotate));
	struct rows rows = {0};
	struct source_file source = {0};
	uint64_t whole = count_lines(&rows, profile, event, symbol);

	if (rows.list.count)
		qsort_r(rows.list.items, rows.list.count, sizeof(struct row), compare_lines,
			(void *)locations);
	vector_for_each(row, &rows.list) {
		const uint64_t *values = row->values;
		const char *name = string_at(locations, (uint32_t)values[VALUE_FILE_NAME]);

		if (percent_of(row->total->period, whole) < options->percent_limit)
			continue;
		table_real(table, CELL_SHARE, "self", "Self", percent_of(row->self->period, whole));
		table_real(table, CELL_SHARE, "total", "Total",
			   percent_of(row->total->period, whole));
		if (!options->hide_samples)
			table_count(table, "samples", "Samples", row->self->samples);
		table_count(table, "period", NULL, row->self->period);
		table_count(table, "total_period", NULL, row->total->period);
		table_name(table, "srcline", "Line",
			   values[VALUE_FILE]
				   ? table_keep_line(table, name, (uint32_t)values[VALUE_LINE])
				   : name);
		table_name(table, "file", NULL, string_at(locations, (uint32_t)values[VALUE_FILE]));
		table_count(table, "line", NULL, values[VALUE_LINE]);
		table_name(table, "source", "Source",
			   source_text(table, &source, locations, values));
		table->row_count++;
	}
	buffer_free(&source.text);
	rows_free(&rows);
}
