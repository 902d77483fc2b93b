#include "daemon/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/parse.h"
#include "base/vector.h"

struct ini_parser {
	struct cursor text;
	unsigned lines_read;
	VECTOR(unsigned) starts; /* for each joined line, the number of its first line */
	struct buffer line;
	void (*visit)(void *context, const struct ini_entry *entry);
	void *context;
};

/* Appends a line without the space around it, and tells whether a backslash continues it. */
static bool append_line(struct ini_parser *parser)
{
	struct buffer *line = &parser->line;

	parser->lines_read++;
	for (uint8_t byte; cursor_left(&parser->text) && (byte = cursor_u8(&parser->text)) != '\n';)
		buffer_put_byte(line, byte);

	struct span trimmed = trim_item(span_of(buffer_string(line), line->size));

	memmove(line->data, trimmed.data, trimmed.size);
	line->size = trimmed.size;
	if (!line->size || strchr("#;", line->data[0]) || line->data[line->size - 1] != '\\')
		return false;
	line->size--;
	return true;
}

/* inih has room for a short line only, so it gets the start, and take_key() reads the value here.
 */
static char *read_line(char *to, int room, void *context)
{
	struct ini_parser *parser = context;

	if (!cursor_left(&parser->text))
		return NULL;
	parser->line.size = 0;
	vector_push(&parser->starts, parser->lines_read + 1);
	while (append_line(parser) && cursor_left(&parser->text))
		continue;

	const char *line = buffer_string(&parser->line);
	struct span start = trim_item(span_of(line, strcspn(line, "=")));

	(void)snprintf(to, (size_t)room, "%.*s%s\n", (int)min_u64(start.size, room - 4), line,
		       isalpha((unsigned char)*line) || strchr(line, '=') ? "=" : "");
	return to;
}

static int take_key(void *context, const char *section, const char *key, const char *ignored)
{
	struct ini_parser *parser = context;
	const char *value = strchrnul(buffer_string(&parser->line), '=');

	(void)ignored;
	value += *value == '=';
	value = (const char *)trim_item(span_of_string(value)).data;
	parser->visit(parser->context,
		      &(struct ini_entry){section, key, value,
					  parser->starts.items[parser->starts.count - 1]});
	return true;
}

unsigned ini_each(struct span text, void (*visit)(void *context, const struct ini_entry *entry),
		  void *context)
{
	struct ini_parser parser = {.text = cursor_over(text), .visit = visit, .context = context};
	int wrong = ini_parse_stream(read_line, &parser, take_key, &parser);

	if (wrong < 0)
		memory_exhausted();

	unsigned line = wrong ? parser.starts.items[wrong - 1] : 0;

	vector_free(&parser.starts);
	buffer_free(&parser.line);
	return line;
}

char *ini_unquote(const char *value)
{
	struct buffer text = {0};
	size_t kept = 0; /* leaves out the space before a comment */
	bool quoted = false;

	for (; *value && (quoted || !strchr("#;", *value)); value++) {
		const char *closing = *value == '\'' && !quoted ? strchr(value + 1, '\'') : NULL;

		if (closing) {
			buffer_put(&text, value, (size_t)(closing - value));
			value = closing;
		} else if (*value == '"') {
			quoted = !quoted;
			continue;
		}
		value += *value == '\\' && (value[1] == '"' || value[1] == '\\');
		buffer_put_byte(&text, (uint8_t)*value);
		if (quoted || !isspace((unsigned char)*value))
			kept = text.size;
	}
	text.size = kept;

	char *result = quoted ? NULL : memory_copy(buffer_span(&text));

	buffer_free(&text);
	return result;
}
