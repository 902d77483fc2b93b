/*
 * Validates a print format before libtraceevent parses it. A valid one is a string and a list of C
 * expressions, of bounded size and depth, over the event's own fields and the kernel's helper
 * macros. Each accepted token is written out again, so both parsers see the same tokens.
 * Parentheses are added wherever libtraceevent would misparse.
 */
#include "base/text.h"
#include "tracepoint/program.h"

/* Several times what the largest of the kernel's formats needs. */
#define MAX_FORMAT_SIZE (256 * KIB)
#define MAX_NESTING 128
#define MAX_OPERATORS 1024 /* in one argument or label; each may be a level of recursion */

enum token_kind {
	TOKEN_END,
	TOKEN_BAD,
	TOKEN_WORD, /* a name or a number */
	TOKEN_STRING,
	TOKEN_CHARACTER,
	TOKEN_PUNCTUATION,
};

struct token {
	enum token_kind kind;
	struct span text;
};

struct parser {
	const struct event_format *format;
	const uint8_t *end;
	struct token token; /* the next one */
	struct buffer *out;
	unsigned depth, operators;
	bool in_label; /* only constants can be used here */
};

static struct token quoted_token(const uint8_t *start, const uint8_t *end)
{
	for (const uint8_t *at = start + 1; at < end && *at; at++) {
		if (*at == *start)
			return (struct token){*start == '"' ? TOKEN_STRING : TOKEN_CHARACTER,
					      span_of(start, (size_t)(at + 1 - start))};
		if (*at == '\\' && at + 1 < end && (at[1] == '\\' || at[1] == *start))
			at++;
	}
	return (struct token){TOKEN_BAD, span_of(end, 0)};
}

static struct token token_after(const struct parser *parser, struct token previous)
{
	static const char pairs[] = "-><<>><=>===!=&&||";
	const uint8_t *at = previous.text.data + previous.text.size;
	size_t size = 0;

	while (at < parser->end && (*at == ' ' || *at == '\t' || *at == '\n'))
		at++;
	if (at == parser->end || !*at)
		return (struct token){TOKEN_END, span_of(at, 0)};
	if (*at == '"' || *at == '\'')
		return quoted_token(at, parser->end);
	while (at + size < parser->end && is_word_byte(at[size]))
		size++;
	if (size)
		return (struct token){TOKEN_WORD, span_of(at, size)};
	for (const char *pair = pairs; *pair && at + 1 < parser->end; pair += 2) {
		if (memcmp(at, pair, 2) == 0)
			return (struct token){TOKEN_PUNCTUATION, span_of(at, 2)};
	}
	return (struct token){TOKEN_PUNCTUATION, span_of(at, 1)};
}

static bool token_is(struct token token, const char *text)
{
	return span_equal(token.text, span_of_string(text));
}

static bool token_is_among(struct token token, const char *const *texts)
{
	while (*texts && !token_is(token, *texts))
		texts++;
	return *texts;
}

static bool token_is_name(struct token token)
{
	return token.kind == TOKEN_WORD && token.text.data[0] > '9' && !token_is(token, "REC");
}

static void skip(struct parser *parser)
{
	parser->token = token_after(parser, parser->token);
}

static bool take(struct parser *parser)
{
	buffer_put_byte(parser->out, ' ');
	buffer_put_span(parser->out, parser->token.text);
	skip(parser);
	return true;
}

static bool accept(struct parser *parser, const char *text)
{
	return token_is(parser->token, text) && take(parser);
}

static bool drop(struct parser *parser, const char *text)
{
	if (!token_is(parser->token, text))
		return false;
	skip(parser);
	return true;
}

static bool put(struct parser *parser, const char *text)
{
	buffer_put_string(parser->out, text);
	return true;
}

static bool put_number(struct parser *parser, uint64_t value)
{
	buffer_put_byte(parser->out, ' ');
	text_decimal(parser->out, value, 0);
	return true;
}

/* libtraceevent takes only printable ASCII, so the rest goes through it as octal escapes. */
static void put_string_contents(struct buffer *out, struct span quoted)
{
	for (size_t i = 1; i + 1 < quoted.size; i++) {
		bool escaped = quoted.data[i] == '\\';
		uint8_t byte = quoted.data[i += escaped];

		if (byte == '\n')
			buffer_put_string(out, "\\n");
		else if (byte < ' ' || byte >= 0x7f)
			text_format(out, "\\%03o", byte);
		else
			buffer_put(out, quoted.data + i - escaped, 1 + escaped);
	}
}

/* Adjacent strings become one. */
static bool parse_string(struct parser *parser)
{
	if (parser->token.kind != TOKEN_STRING)
		return false;
	buffer_put_string(parser->out, " \"");
	for (; parser->token.kind == TOKEN_STRING; skip(parser))
		put_string_contents(parser->out, parser->token.text);
	buffer_put_byte(parser->out, '"');
	return true;
}

/* Writes a character constant as a number, since libtraceevent reads every character as 0. */
static bool parse_character(struct parser *parser)
{
	struct span text = parser->token.text;
	uint8_t last = text.data[text.size - 2];

	skip(parser);
	if (text.size == 4 && text.data[1] == '\\')
		return put_number(parser, last == '0'   ? 0
					  : last == 'n' ? '\n'
					  : last == 't' ? '\t'
							: last);
	return text.size == 3 && put_number(parser, last);
}

static const struct trace_field *next_field(const struct parser *parser)
{
	return token_is_name(parser->token) ? fields_find(parser->format, parser->token.text)
					    : NULL;
}

/* The token after the type name that starts at `token`; `token` itself if none does. */
static struct token skip_type(const struct parser *parser, struct token token, unsigned *length)
{
	for (*length = 0; token_is_name(token); ++*length)
		token = token_after(parser, token);
	for (; *length && token_is(token, "*"); ++*length)
		token = token_after(parser, token);
	return token;
}

/* Whether the next "(" opens a cast. A single name counts as a type only if an operand follows. */
static bool at_cast(const struct parser *parser)
{
	unsigned length;
	struct token close = skip_type(parser, token_after(parser, parser->token), &length);

	if (!length || length > 8 || !token_is(close, ")"))
		return false;

	struct token next = token_after(parser, close);

	return length > 1 || next.kind != TOKEN_PUNCTUATION || token_is(next, "(");
}

/* Replaces sizeof(...) by its value on the recorded machine. */
static bool parse_sizeof(struct parser *parser)
{
	const struct trace_field *field;
	struct buffer type = {0};

	if (!drop(parser, "("))
		return false;
	if (drop(parser, "REC")) {
		if (!drop(parser, "->") || !(field = next_field(parser)))
			return false;
		skip(parser);
		return drop(parser, ")") && put_number(parser, field->size);
	}
	for (; token_is_name(parser->token) || token_is(parser->token, "*"); skip(parser)) {
		buffer_put_byte(&type, ' ');
		buffer_put_span(&type, parser->token.text);
	}

	unsigned size = type_size(buffer_string(&type), parser->format->catalog->tracing.long_size);

	buffer_free(&type);
	return size && drop(parser, ")") && put_number(parser, size);
}

static bool parse_expression(struct parser *parser);

/* Adds parentheses, without which libtraceevent regroups the expression or fails on it. */
static bool parse_enclosed(struct parser *parser)
{
	return put(parser, " (") && parse_expression(parser) && put(parser, " )");
}

/* A list may end with a null name, written as any expression for 0. */
static bool parse_label_name(struct parser *parser)
{
	size_t start = parser->out->size;

	if (parser->token.kind == TOKEN_STRING)
		return parse_string(parser);
	if (!parse_expression(parser))
		return false;
	parser->out->size = start;
	return put_number(parser, 0);
}

/* One or more of: , { CONSTANT, NAME } */
static bool parse_labels(struct parser *parser)
{
	unsigned operators = parser->operators;
	bool ok;

	parser->in_label = true;
	do {
		parser->operators = operators;
		ok = accept(parser, ",") && accept(parser, "{") && parse_expression(parser) &&
		     accept(parser, ",") && parse_label_name(parser) && accept(parser, "}");
	} while (ok && token_is(parser->token, ","));
	parser->in_label = false;
	return ok;
}

static bool parse_parameter(struct parser *parser, char letter)
{
	const struct trace_field *field = next_field(parser);

	switch (letter) {
	case 'e':
		return parse_enclosed(parser);
	case 's':
		return parse_string(parser);
	case 'f':
		return field && field->storage >= STORED_DATA_LOC && take(parser);
	case 'l':
		return parse_labels(parser);
	default:
		return accept(parser, ",");
	}
}

static bool parse_call(struct parser *parser)
{
	/* Parameters: an expression, a string, a dynamic field, a list of labels. */
	static const struct {
		const char *name, *parameters;
	} helpers[] = {
		{"__print_flags", "e,sl"},        {"__print_symbolic", "el"},
		{"__print_hex", "e,e"},           {"__print_hex_str", "e,e"},
		{"__print_array", "e,e,e"},       {"__get_str", "f"},
		{"__get_rel_str", "f"},           {"__get_bitmask", "f"},
		{"__get_rel_bitmask", "f"},       {"__get_cpumask", "f"},
		{"__get_rel_cpumask", "f"},       {"__get_sockaddr", "f"},
		{"__get_dynamic_array", "f"},     {"__get_rel_dynamic_array", "f"},
		{"__get_dynamic_array_len", "f"}, {"__get_rel_dynamic_array_len", "f"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(helpers) && !parser->in_label; i++) {
		if (!accept(parser, helpers[i].name))
			continue;

		bool ok = accept(parser, "(");

		for (const char *letter = helpers[i].parameters; ok && *letter; letter++)
			ok = parse_parameter(parser, *letter);
		return ok && accept(parser, ")");
	}
	return false;
}

static bool parse_member(struct parser *parser)
{
	return !parser->in_label && accept(parser, "->") && next_field(parser) && take(parser);
}

/* Whether the next tokens are "(REC)", which macro expansion leaves behind. */
static bool at_enclosed_record(const struct parser *parser)
{
	struct token inside = token_after(parser, parser->token);

	return token_is(inside, "REC") && token_is(token_after(parser, inside), ")");
}

static bool parse_primary(struct parser *parser)
{
	if (parser->token.kind == TOKEN_STRING)
		return parse_string(parser);
	if (parser->token.kind == TOKEN_CHARACTER)
		return parse_character(parser);
	if (accept(parser, "REC"))
		return parse_member(parser);
	if (token_is(parser->token, "(") && at_enclosed_record(parser))
		return drop(parser, "(") && take(parser) && drop(parser, ")") &&
		       parse_member(parser);
	if (accept(parser, "("))
		return parse_expression(parser) && accept(parser, ")");
	if (drop(parser, "__builtin_expect"))
		return accept(parser, "(") && parse_expression(parser) && drop(parser, ",") &&
		       (drop(parser, "0") || drop(parser, "1")) && accept(parser, ")");
	if (drop(parser, "sizeof"))
		return parse_sizeof(parser);
	if (parser->token.kind != TOKEN_WORD)
		return false;
	return token_is(token_after(parser, parser->token), "(") ? parse_call(parser)
								 : take(parser);
}

static bool parse_operand(struct parser *parser);

/* libtraceevent evaluates labels as it parses, and fails or divides by zero on these operators. */
static bool take_operator(struct parser *parser)
{
	static const char *const not_in_labels[] = {"!", "^", "*", "/", "%", NULL};

	return !(parser->in_label && token_is_among(parser->token, not_in_labels)) && take(parser);
}

/* libtraceevent fails on a second star, and on a prefix operator straight after a cast. */
static bool parse_cast(struct parser *parser)
{
	while (!token_is(parser->token, "*") && !token_is(parser->token, ")"))
		take(parser);
	accept(parser, "*");
	while (!accept(parser, ")"))
		skip(parser);
	return put(parser, " (") && parse_operand(parser) && put(parser, " )");
}

/* libtraceevent accepts only a single operand as an index, and ignores an index after a call. */
static bool parse_indexed(struct parser *parser)
{
	bool indexable = token_is(parser->token, "REC") || token_is(parser->token, "(");

	if (!parse_primary(parser))
		return false;
	if (!accept(parser, "["))
		return true;
	return indexable && !parser->in_label && parse_enclosed(parser) && accept(parser, "]");
}

static bool parse_operand(struct parser *parser)
{
	static const char *const prefixes[] = {"-", "+", "!", "~", NULL};

	if (++parser->operators > MAX_OPERATORS)
		return false;
	if (token_is_among(parser->token, prefixes))
		return take_operator(parser) && parse_operand(parser);
	if (token_is(parser->token, "(") && at_cast(parser))
		return parse_cast(parser);
	return parse_indexed(parser);
}

/* libtraceevent divides constants as it parses, even by zero. A cast stops it from doing so. */
static bool parse_divisor(struct parser *parser)
{
	return put(parser, " (u64) (") && parse_operand(parser) && put(parser, " )");
}

static bool parse_expression(struct parser *parser)
{
	static const char *const infixes[] = {"+",  "-",  "*",  "<<", ">>", "&", "|",  "^", "&&",
					      "||", "==", "!=", "<",  "<=", ">", ">=", NULL};
	bool ok = ++parser->depth <= MAX_NESTING && parse_operand(parser);

	while (ok) {
		if (token_is(parser->token, "/") || token_is(parser->token, "%"))
			ok = take_operator(parser) && parse_divisor(parser);
		else if (token_is_among(parser->token, infixes))
			ok = take_operator(parser) && parse_operand(parser);
		else
			break;
	}
	if (ok && accept(parser, "?"))
		ok = !parser->in_label && parse_enclosed(parser) && accept(parser, ":") &&
		     parse_enclosed(parser);
	parser->depth--;
	return ok;
}

bool syntax_normalize(const struct event_format *format, struct span print_format,
		      struct buffer *out)
{
	struct parser parser = {.format = format,
				.end = print_format.data + print_format.size,
				.token.text = span_of(print_format.data, 0),
				.out = out};

	skip(&parser);

	bool ok = print_format.size <= MAX_FORMAT_SIZE && parse_string(&parser);

	while (ok && accept(&parser, ",")) {
		parser.operators = 0;
		ok = parse_expression(&parser);
	}
	return ok && parser.token.kind == TOKEN_END;
}
