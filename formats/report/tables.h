/* A view's table as text, Markdown or JSON. Each function prints the first `row_limit` rows. */
#pragma once

#include "report/table.h"

void table_put_text(struct buffer *out, const struct table *table, size_t row_limit);
void table_put_markdown(struct buffer *out, const struct table *table, size_t row_limit);
void table_put_json(struct buffer *out, const struct table *table, size_t row_limit);

/* Prints untrusted text as a code span, where neither Markdown nor HTML is interpreted. */
void markdown_put_code(struct buffer *out, const char *text);
