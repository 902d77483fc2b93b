/* A view's table as text, Markdown or JSON. */
#pragma once

#include "report/table.h"

void table_put_text(struct buffer *out, const struct table *table);
void table_put_markdown(struct buffer *out, const struct table *table);
void table_put_json(struct buffer *out, const struct table *table);
void table_put_json_row(struct buffer *out, const struct table *table, size_t row);

/* Prints untrusted text as a code span, where neither Markdown nor HTML is interpreted. */
void markdown_put_code(struct buffer *out, const char *text);
