/*
 * A table of typed cells, and its three renderings. Text is untrusted until it is rendered.
 *
 * Cells are added row by row, each naming its column. The first row's cells define the columns, and
 * every later row must have the same ones.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

enum cell_kind {
	CELL_SHARE,  /* percent */
	CELL_CHANGE, /* percentage points, with a sign */
	CELL_POINTS,
	CELL_COUNT,
	CELL_ID,   /* signed */
	CELL_WORD, /* the program's own text */
	CELL_NAME,
};

struct cell {
	const char *key;   /* in JSON, or NULL to leave it out there */
	const char *title; /* in text and Markdown, likewise */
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

static inline void table_name(struct table *table, const char *key, const char *title,
			      const char *text)
{
	vector_push(&table->cells, (struct cell){key, title, CELL_NAME, .text = text});
}

/* "FILE:LINE", kept by the table. */
const char *table_keep_line(struct table *table, const char *file, uint32_t line);
void table_free(struct table *table);

/* Each renders the first `row_limit` rows. */
void table_put_text(struct buffer *out, const struct table *table, size_t row_limit);
void table_put_markdown(struct buffer *out, const struct table *table, size_t row_limit);
void table_put_json(struct buffer *out, const struct table *table, size_t row_limit);

/* Untrusted text as a code span, in which Markdown and HTML mean nothing. */
void markdown_put_code(struct buffer *out, const char *text);
