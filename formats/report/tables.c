#include "formats/report/tables.h"

#include <math.h>

#include "base/json.h"

/* A longer name pushes the rest of its own row aside, rather than widening every row. */
#define WIDEST_COLUMN 48

static bool is_name(const struct cell *cell)
{
	return cell->kind == CELL_NAME || cell->kind == CELL_CHAIN || cell->kind == CELL_BRANCH;
}

static bool is_text(const struct cell *cell)
{
	return cell->kind == CELL_WORD || is_name(cell);
}

static void put_indent(struct buffer *out, const struct cell *cell, bool markdown)
{
	for (uint32_t level = 1; level <= cell->indent; level++) {
		if (cell->kind == CELL_NAME)
			buffer_put_string(out, markdown ? "&emsp;" : "  ");
		else if (cell->kind == CELL_BRANCH && level == cell->indent)
			buffer_put_string(out, markdown ? "+&ensp;" : "+ ");
		else
			buffer_put_string(out, markdown ? "&#124;&ensp;" : "| ");
	}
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
	case CELL_DURATION:
		text_duration(out, cell->count);
		break;
	case CELL_ID:
		text_signed(out, (int64_t)cell->count, 0);
		break;
	case CELL_BLANK:
		break;
	case CELL_WORD:
	case CELL_NAME:
	case CELL_CHAIN:
	case CELL_BRANCH:
		put_indent(out, cell, false);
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

static size_t column_width(const struct table *table, size_t column, struct buffer *scratch)
{
	size_t width = strlen(table->cells.items[column].title);

	for (size_t i = column; i < table->cells.count; i += table_column_count(table))
		width = max_u64(width, render(scratch, &table->cells.items[i], false));
	return min_u64(width, WIDEST_COLUMN);
}

void table_put_text(struct buffer *out, const struct table *table)
{
	size_t columns = table_column_count(table);
	VECTOR(size_t) widths = {0};
	struct buffer text = {0};

	for (size_t i = 0; i < columns; i++) {
		/* Text in the last column needs no padding, so do not spend time measuring it. */
		bool is_padded = table->cells.items[i].title &&
				 (i < columns - 1 || !is_text(&table->cells.items[i]));

		vector_push(&widths, is_padded ? column_width(table, i, &text) : 0);
	}
	/* Line 0 has the titles, which are taken from the first row. */
	for (size_t line = 0; columns && line <= table->row_count; line++) {
		const struct cell *cells = table->cells.items + (line ? line - 1 : 0) * columns;
		const char *gap = line ? "  " : "# ";

		for (size_t i = 0; i < columns; i++) {
			if (!cells[i].title)
				continue;

			size_t width = render(&text, &cells[i], line == 0);
			size_t padding = max_u64(widths.items[i], width) - width;

			buffer_put_string(out, gap);
			buffer_fill(out, ' ', is_text(&cells[i]) ? 0 : padding);
			buffer_put_span(out, buffer_span(&text));
			buffer_fill(out, ' ', is_text(&cells[i]) ? padding : 0);
			gap = "  ";
		}
		while (out->data[out->size - 1] == ' ')
			out->size--;
		buffer_put_byte(out, '\n');
	}
	vector_free(&widths);
	buffer_free(&text);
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

static void put_markdown_cell(struct buffer *out, const struct cell *cell)
{
	buffer_put_string(out, "| ");
	put_indent(out, cell, true);
	if (is_name(cell))
		markdown_put_code(out, cell->text);
	else
		put_cell(out, cell);
	buffer_put_byte(out, ' ');
}

void table_put_markdown(struct buffer *out, const struct table *table)
{
	size_t columns = table_column_count(table);
	struct buffer rule = {0};

	if (!columns)
		return;
	for (const struct cell *cell = table->cells.items; cell < table->cells.items + columns;
	     cell++) {
		if (cell->title) {
			text_format(out, "| %s ", cell->title);
			buffer_put_string(&rule, is_text(cell) ? "| :-- " : "| --: ");
		}
	}
	text_format(out, "|\n%s|\n", buffer_string(&rule));
	buffer_free(&rule);
	for (size_t i = 0; i < table->cells.count; i++) {
		if (table->cells.items[i].title)
			put_markdown_cell(out, &table->cells.items[i]);
		if ((i + 1) % columns == 0)
			buffer_put_string(out, "|\n");
	}
}

static void put_json_member(struct buffer *out, const struct cell *cell)
{
	text_json(out, span_of_string(cell->key));
	buffer_put_byte(out, ':');
	if (is_text(cell))
		text_json(out, span_of_string(cell->text));
	else if (cell->kind == CELL_DURATION)
		text_decimal(out, cell->count, 0);
	else if (cell->kind == CELL_COUNT || cell->kind == CELL_ID)
		put_cell(out, cell);
	else
		put_fixed(out, cell->real, 4, false);
	buffer_put_byte(out, ',');
}

void table_put_json_row(struct buffer *out, const struct table *table, size_t row)
{
	size_t columns = table_column_count(table);
	const struct cell *cells = table->cells.items + row * columns;

	buffer_put_byte(out, '{');
	for (size_t i = 0; i < columns; i++) {
		if (cells[i].key)
			put_json_member(out, &cells[i]);
	}
	json_close(out, '}');
}

void table_put_json(struct buffer *out, const struct table *table)
{
	buffer_put_byte(out, '[');
	for (size_t row = 0; row < table->row_count; row++) {
		table_put_json_row(out, table, row);
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
}
