#include "formats/report/tables.h"

#include <math.h>

#include "base/json.h"

/* A longer name pushes the rest of its own row aside, rather than widening every row. */
#define WIDEST_COLUMN 48

static size_t column_count(const struct table *table)
{
	return table->row_count ? table->cells.count / table->row_count : 0;
}

static bool is_text(const struct cell *cell)
{
	return cell->kind == CELL_WORD || cell->kind == CELL_NAME;
}

static void put_fixed(struct buffer *out, double value, unsigned decimals, bool with_plus)
{
	uint64_t unit = 1;

	for (unsigned i = 0; i < decimals; i++)
		unit *= 10;

	uint64_t digits = (uint64_t)llrint(fabs(value) * (double)unit);

	if (value < 0 && digits)
		buffer_put_byte(out, '-');
	else if (with_plus)
		buffer_put_byte(out, '+');
	text_decimal(out, digits / unit, 0);
	buffer_put_byte(out, '.');
	text_decimal_zeros(out, digits % unit, decimals);
}

static void put_cell(struct buffer *out, const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_SHARE:
		put_fixed(out, cell->real, 2, false);
		buffer_put_byte(out, '%');
		break;
	case CELL_CHANGE:
	case CELL_POINTS:
		put_fixed(out, cell->real, 2, cell->kind == CELL_CHANGE);
		break;
	case CELL_COUNT:
		text_decimal(out, cell->count, 0);
		break;
	case CELL_ID:
		text_signed(out, (int64_t)cell->count, 0);
		break;
	case CELL_WORD:
	case CELL_NAME:
		buffer_fill(out, ' ', 2 * cell->indent);
		text_escaped(out, span_of_string(cell->text));
		break;
	}
}

/* Replaces `text` by the cell or its title, and returns the width in characters. */
static size_t render(struct buffer *text, const struct cell *cell, bool as_title)
{
	size_t width = 0;

	text->size = 0;
	if (as_title)
		buffer_put_string(text, cell->title);
	else
		put_cell(text, cell);
	for (size_t i = 0; i < text->size; i++)
		width += (text->data[i] & 0xc0) != 0x80;
	return width;
}

struct layout {
	size_t columns, last_shown;
	size_t *widths;
	struct buffer text;
};

static void measure(struct layout *layout, const struct table *table, size_t rows)
{
	for (size_t column = 0; column < layout->columns; column++) {
		if (table->cells.items[column].title)
			layout->last_shown = column;
	}
	for (size_t column = 0; column < layout->columns; column++) {
		const struct cell *cell = &table->cells.items[column];
		size_t *width = &layout->widths[column];

		if (!cell->title || (column == layout->last_shown && is_text(cell)))
			continue;
		*width = strlen(cell->title);
		for (size_t row = 0; row < rows; row++, cell += layout->columns)
			*width = max_u64(*width, render(&layout->text, cell, false));
		*width = min_u64(*width, WIDEST_COLUMN);
	}
}

static void put_text_row(struct buffer *out, struct layout *layout, const struct cell *cells,
			 bool as_titles)
{
	const char *gap = as_titles ? "# " : "  ";

	for (size_t column = 0; column < layout->columns; column++) {
		const struct cell *cell = &cells[column];

		if (!cell->title)
			continue;

		size_t width = render(&layout->text, cell, as_titles);
		size_t padding = max_u64(layout->widths[column], width) - width;

		buffer_put_string(out, gap);
		buffer_fill(out, ' ', is_text(cell) ? 0 : padding);
		buffer_put_span(out, buffer_span(&layout->text));
		buffer_fill(out, ' ', is_text(cell) ? padding : 0);
		gap = "  ";
	}
	while (out->data[out->size - 1] == ' ')
		out->size--;
	buffer_put_byte(out, '\n');
}

void table_put_text(struct buffer *out, const struct table *table, size_t row_limit)
{
	size_t rows = min_u64(table->row_count, row_limit);
	struct layout layout = {.columns = column_count(table)};

	if (!rows)
		return;
	layout.widths = memory_zeroed(layout.columns, sizeof(*layout.widths));
	measure(&layout, table, rows);
	put_text_row(out, &layout, table->cells.items, true);
	for (size_t row = 0; row < rows; row++)
		put_text_row(out, &layout, table->cells.items + row * layout.columns, false);
	free(layout.widths);
	buffer_free(&layout.text);
}

void markdown_put_code(struct buffer *out, const char *text)
{
	struct buffer escaped = {0};

	if (!*text)
		return;
	text_escaped(&escaped, span_of_string(text));
	buffer_put_byte(out, '`');
	for (size_t i = 0; i < escaped.size; i++) {
		uint8_t byte = escaped.data[i];

		/* Renderers disagree on whether \\| ends a cell. */
		if (byte == '`' || (byte == '|' && i && escaped.data[i - 1] == '\\'))
			text_format(out, "\\x%02x", byte);
		else if (byte == '|')
			buffer_put_string(out, "\\|");
		else
			buffer_put_byte(out, byte);
	}
	buffer_put_byte(out, '`');
	buffer_free(&escaped);
}

static void put_markdown_title(struct buffer *out, const struct cell *cell)
{
	buffer_put_string(out, cell->title);
}

static void put_markdown_rule(struct buffer *out, const struct cell *cell)
{
	buffer_put_string(out, is_text(cell) ? ":--" : "--:");
}

static void put_markdown_cell(struct buffer *out, const struct cell *cell)
{
	for (uint32_t i = 0; i < cell->indent; i++)
		buffer_put_string(out, "&emsp;");
	if (cell->kind == CELL_NAME)
		markdown_put_code(out, cell->text);
	else
		put_cell(out, cell);
}

static void put_markdown_row(struct buffer *out, const struct cell *cells, size_t count,
			     void (*put)(struct buffer *out, const struct cell *cell))
{
	for (size_t i = 0; i < count; i++) {
		if (!cells[i].title)
			continue;
		buffer_put_string(out, "| ");
		put(out, &cells[i]);
		buffer_put_byte(out, ' ');
	}
	buffer_put_string(out, "|\n");
}

void table_put_markdown(struct buffer *out, const struct table *table, size_t row_limit)
{
	size_t rows = min_u64(table->row_count, row_limit), columns = column_count(table);

	if (!rows)
		return;
	put_markdown_row(out, table->cells.items, columns, put_markdown_title);
	put_markdown_row(out, table->cells.items, columns, put_markdown_rule);
	for (size_t row = 0; row < rows; row++)
		put_markdown_row(out, table->cells.items + row * columns, columns,
				 put_markdown_cell);
}

static void put_json_member(struct buffer *out, const struct cell *cell)
{
	text_json(out, span_of_string(cell->key));
	buffer_put_byte(out, ':');
	if (is_text(cell))
		text_json(out, span_of_string(cell->text));
	else if (cell->kind == CELL_COUNT || cell->kind == CELL_ID)
		put_cell(out, cell);
	else
		put_fixed(out, cell->real, 4, false);
	buffer_put_byte(out, ',');
}

void table_put_json(struct buffer *out, const struct table *table, size_t row_limit)
{
	size_t rows = min_u64(table->row_count, row_limit), columns = column_count(table);

	buffer_put_byte(out, '[');
	for (size_t row = 0; row < rows; row++) {
		const struct cell *cells = table->cells.items + row * columns;

		buffer_put_byte(out, '{');
		for (size_t i = 0; i < columns; i++) {
			if (cells[i].key)
				put_json_member(out, &cells[i]);
		}
		json_close(out, '}');
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
}
