/*
 * A table of typed cells, which a view fills and formats/report/ prints. Text is not yet escaped.
 *
 * Cells are added row by row, each naming its column. The first row's cells define the columns, and
 * every later row must have the same ones.
 */
#pragma once

#include "aggregate/locations.h"

enum cell_kind {
	CELL_SHARE,  /* percent */
	CELL_CHANGE, /* percentage points, with a sign */
	CELL_POINTS,
	CELL_COUNT,
	CELL_DURATION, /* nanoseconds, in `count`; people see three digits and a unit */
	CELL_ID,       /* signed */
	CELL_BLANK,    /* in a column of numbers, for people only */
	CELL_WORD,     /* our own text */
	CELL_NAME,     /* text from a recording */
	/*
	 * Names in a tree too deep to indent at every level. An only child stays below its parent,
	 * and `indent` counts just the branches, which lines mark.
	 */
	CELL_CHAIN,
	CELL_BRANCH,
};

struct cell {
	const char *key;   /* in JSON, or NULL to leave it out there */
	const char *title; /* in text and Markdown, or NULL to leave it out there */
	enum cell_kind kind;
	uint32_t indent; /* of a name, in levels of a tree */
	union {
		double real;
		uint64_t count;
		const char *text; /* must last as long as the table */
	};
};

struct table {
	VECTOR(struct cell) cells;
	size_t row_count;
	struct arena texts;
};

static inline void table_real(struct table *table, enum cell_kind kind, const char *key,
			      const char *title, double real)
{
	vector_push(&table->cells, (struct cell){key, title, kind, .real = real});
}

static inline void table_count(struct table *table, const char *key, const char *title,
			       uint64_t count)
{
	vector_push(&table->cells, (struct cell){key, title, CELL_COUNT, .count = count});
}

static inline void table_duration(struct table *table, const char *key, const char *title,
				  uint64_t ns)
{
	vector_push(&table->cells, (struct cell){key, title, CELL_DURATION, .count = ns});
}

static inline void table_name(struct table *table, const char *key, const char *title,
			      const char *text)
{
	vector_push(&table->cells, (struct cell){key, title, CELL_NAME, .text = text});
}

/* A copy that lasts as long as the table. */
static inline const char *table_keep(struct table *table, const char *text)
{
	return arena_copy(&table->texts, span_of_string(text));
}

/* Returns "FILE:LINE", or "[unknown]". `file` is a string's number. The table owns the result. */
static inline const char *table_source_line(struct table *table, const struct locations *locations,
					    uint32_t file, uint32_t line)
{
	char *text = string_format(file ? "%s:%u" : "%s", string_at(locations, file), line);
	const char *kept = table_keep(table, text);

	free(text);
	return kept;
}

static inline size_t table_column_count(const struct table *table)
{
	return table->row_count ? table->cells.count / table->row_count : 0;
}

static inline void table_keep_rows(struct table *table, size_t count)
{
	table->cells.count = table_column_count(table) * min_u64(table->row_count, count);
	table->row_count = min_u64(table->row_count, count);
}

static inline void table_free(struct table *table)
{
	vector_free(&table->cells);
	arena_free(&table->texts);
}
