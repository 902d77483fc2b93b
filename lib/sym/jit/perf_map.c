/* The parser of perf-PID.map: a line for each function, "START SIZE NAME". */
#include <ctype.h>

#include "base/cursor.h"
#include "sym/jit/code.h"

static void skip_blanks(struct cursor *line)
{
	while (cursor_left(line) && isblank(*line->at))
		line->at++;
}

/* A number and the blanks after it. */
static uint64_t read_hex(struct cursor *line)
{
	uint64_t value = 0;
	unsigned digits = 0;

	if (cursor_left(line) > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		cursor_skip(line, 2);
	for (; cursor_left(line) && isxdigit(*line->at) && !(value >> 60); digits++) {
		int digit = tolower(cursor_u8(line));

		value = value << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	if (!digits || !isblank(cursor_u8(line)))
		cursor_fail(line);
	skip_blanks(line);
	return value;
}

static void parse_entry(struct jit_code *code, struct span text)
{
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;

	struct cursor line = cursor_over(text);

	if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
		cursor_skip(&line, 3);
	skip_blanks(&line);
	if (!cursor_left(&line))
		return;

	uint64_t start = read_hex(&line), size = read_hex(&line);
	struct span name = cursor_text(&line, cursor_left(&line));

	if (line.failed || !name.size)
		code->malformed++;
	else
		(void)jit_code_add(code,
				   (struct jit_function){.start = start,
							 .size = size,
							 .name = jit_code_keep_name(code, name)});
}

static bool starts_entry(struct cursor text)
{
	(void)read_hex(&text);
	(void)read_hex(&text);
	return !text.failed;
}

/* A carriage return ends an entry if another follows, and is otherwise part of the name. */
void jit_parse_map_line(struct jit_code *code, struct span line)
{
	struct cursor rest = cursor_over(line);
	const uint8_t *start = line.data;

	for (const uint8_t *end;
	     cursor_left(&rest) && (end = memchr(rest.at, '\r', cursor_left(&rest)));) {
		rest.at = end + 1;
		if (starts_entry(rest)) {
			parse_entry(code, span_of(start, (size_t)(end - start)));
			start = rest.at;
		}
	}
	parse_entry(code, span_of(start, line.size - (size_t)(start - line.data)));
}

uint64_t jit_parse_map(struct jit_code *code, struct span bytes)
{
	struct cursor text = cursor_over(bytes);

	for (const uint8_t *end; (end = memchr(text.at, '\n', cursor_left(&text)));)
		jit_parse_map_line(code, cursor_bytes(&text, (uint64_t)(end - text.at) + 1));
	if (cursor_left(&text) >= JIT_WINDOW) {
		code->malformed++;
		return bytes.size;
	}
	return bytes.size - cursor_left(&text);
}
