/*
 * --annotate: a symbol's samples by source line, in the order of the source and with its text.
 * A line's self weight is from samples taken on it. Its total adds those in what it calls.
 */
#include "report/annotate.h"

#include "base/diag.h"
#include "base/source_files.h"
#include "report/symbol_set.h"

#define LONGEST_LINE 200
#define TAB_WIDTH 4
/* With no SYMBOL and no --top: at most so many functions, which but for the first have this share.
 */
#define HOTTEST_FUNCTIONS 5
#define HOTTEST_PERCENT 1

enum {
	VALUE_FILE,
	VALUE_LINE,
	VALUE_FILE_NAME,
	VALUE_COUNT
};

void annotate_add_weight(ranked_functions *ranked, uint32_t number, const char *name,
			 struct weight weight)
{
	vector_extend(ranked, (size_t)number + 1);
	ranked->items[number].number = number;
	ranked->items[number].name = name;
	weight_add(&ranked->items[number].weight, weight);
}

static int compare_functions(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;

	if (!a->name || !b->name)
		return !a->name - !b->name;
	if (a->weight.period != b->weight.period)
		return a->weight.period < b->weight.period ? 1 : -1;
	return strcmp(a->name, b->name);
}

void annotate_keep_hottest(ranked_functions *ranked, const struct profile_event *event,
			   const struct view_options *options)
{
	bool by_default = !options->top && !options->argument;
	size_t limit = by_default ? HOTTEST_FUNCTIONS : options->top ?: SIZE_MAX, kept = 0;

	if (ranked->count)
		qsort(ranked->items, ranked->count, sizeof(*ranked->items), compare_functions);
	while (kept < min_u64(ranked->count, limit) && ranked->items[kept].name &&
	       !(by_default && kept &&
		 percent_of(ranked->items[kept].weight.period, event->sum.period) <
			 HOTTEST_PERCENT))
		kept++;
	ranked->count = kept;
}

const char *annotate_display_line(struct table *table, struct span source)
{
	char line[LONGEST_LINE + TAB_WIDTH];
	size_t length = 0;

	for (size_t i = 0; i < source.size && length < LONGEST_LINE; i++) {
		char byte = (char)source.data[i];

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

/* Returns the total period of the samples that have the symbol in their stack. */
static uint64_t count_lines(struct rows *rows, const struct profile *profile,
			    const struct profile_event *event, const struct symbol_set *symbols)
{
	frame_list frames = {0};
	uint64_t period = 0;

	for (size_t number = 0; number < event->weights.count; number++) {
		struct weight weight = event->weights.items[number];
		bool is_in_stack = false;

		stack_frames(profile, event, number, &frames);
		rows->stacks_seen++;
		for (size_t i = 0; i < frames.count; i++) {
			const struct profile_frame *frame = frames.items[i];
			uint64_t values[VALUE_COUNT] = {frame->file, frame->line, frame->file_name};

			if (!symbol_set_has(symbols, frame))
				continue;
			rows_add_frame(rows, span_of(values, sizeof(values)), SIDE_INPUT, weight,
				       i == 0);
			is_in_stack = true;
		}
		period += is_in_stack ? weight.period : 0;
	}
	vector_free(&frames);
	return period;
}

static void put_lines(struct table *table, const struct profile *profile,
		      const struct profile_event *event, const struct view_options *options,
		      const char *symbol)
{
	const struct locations *locations = &profile->locations;
	struct symbol_set symbols = symbol_set_find(locations, symbol);
	struct rows rows = {0};
	struct source_files sources = {0};
	uint64_t whole = count_lines(&rows, profile, event, &symbols);

	if (rows.list.count)
		qsort_r(rows.list.items, rows.list.count, sizeof(struct row), compare_lines,
			(void *)locations);
	vector_for_each(row, &rows.list) {
		const uint64_t *values = row->values;
		const char *path = string_at(locations, (uint32_t)values[VALUE_FILE]);
		uint32_t line = (uint32_t)values[VALUE_LINE];

		if (percent_of(row->total->period, whole) < options->percent_limit)
			continue;
		table_real(table, CELL_SHARE, "self", "Self", percent_of(row->self->period, whole));
		table_real(table, CELL_SHARE, "total", "Total",
			   percent_of(row->total->period, whole));
		if (!options->hide_samples)
			table_count(table, "samples", "Samples", row->self->samples);
		view_put_period(table, event, options, "period", "Self time", "Self count",
				row->self->period);
		view_put_period(table, event, options, "total_period", "Total time", "Total count",
				row->total->period);
		if (!options->argument)
			table_name(table, "sym", "Symbol", symbol);
		table_name(table, "srcline", "Line",
			   table_source_line(table, locations, (uint32_t)values[VALUE_FILE_NAME],
					     line));
		table_name(table, "file", NULL, path);
		table_count(table, "line", NULL, line);
		table_name(table, "source", "Source",
			   annotate_display_line(table, source_files_line(&sources, path, line)));
		table->row_count++;
	}
	symbol_set_free(&symbols);
	source_files_free(&sources);
	rows_free(&rows);
}

/* By the samples that were taken on their own lines. */
static ranked_functions rank_functions(const struct profile *profile,
				       const struct profile_event *event)
{
	const struct locations *locations = &profile->locations;
	ranked_functions ranked = {0};

	for (size_t number = 0; number < event->weights.count; number++) {
		const struct profile_frame *frame =
			location_at(locations, *stack_at(event, number)->locations)->frames;
		uint32_t name = function_at(locations, frame->function)->name;

		if (frame->file && name != STRING_UNKNOWN)
			annotate_add_weight(&ranked, name, string_at(locations, name),
					    event->weights.items[number]);
	}
	return ranked;
}

void annotate_fill(struct table *table, const struct profile *profile,
		   const struct profile_event *event, const struct view_options *options)
{
	if (options->argument) {
		put_lines(table, profile, event, options, options->argument);
		return;
	}

	ranked_functions ranked = rank_functions(profile, event);
	uint64_t without_line = event->sum.period;

	vector_for_each(function, &ranked)
		without_line -= function->weight.period;
	annotate_keep_hottest(&ranked, event, options);
	vector_for_each(function, &ranked)
		put_lines(table, profile, event, options, function->name);
	if (without_line > event->sum.period / 2)
		diag_repeated("%s: %.1f%% is in code without source lines, which is left out; "
			      "build with -g, install debug files, or add --asm",
			      event->name, percent_of(without_line, event->sum.period));
	vector_free(&ranked);
}

bool annotate_check(const struct profile *profile, const struct view_options *options)
{
	return !options->argument || symbol_check(profile, options->argument, true);
}
