#include "base/short_name.h"

#include <ctype.h>

static bool is_word_byte(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_';
}

/* The length of an operator's name or of "->" at `at`, whose brackets have no partners; or 0. */
static size_t operator_length(const char *name, const char *at)
{
	static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
					    "<=",  ">=",  "->",  "()",  "<",  ">"};
	size_t word = strlen("operator");

	if (at[0] == '-' && at[1] == '>')
		return 2;
	if (*at != 'o' || strncmp(at, "operator", word) != 0 || (at > name && is_word_byte(at[-1])))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (!strncmp(at + word, signs[i], strlen(signs[i])))
			return word + strlen(signs[i]);
	}
	return 0;
}

/* The bracket that closes the one at `open`, or NULL. In parentheses, < and > may be comparisons.
 */
static const char *closing_bracket(const char *name, const char *open)
{
	size_t angles = 0, parentheses = 0;

	for (const char *at = open; *at; at++) {
		size_t skipped = operator_length(name, at);

		if (skipped)
			at += skipped - 1;
		else if (*at == '(')
			parentheses++;
		else if (*at == ')' && parentheses)
			parentheses--;
		else if (*at == '<' && !parentheses && (at == open || at[-1] != ')'))
			angles++;
		else if (*at == '>' && !parentheses)
			angles--;
		if (!angles && !parentheses)
			return at;
	}
	return NULL;
}

/*
 * Brackets that follow no name are part of the name: Rust's <T as Trait> and <impl T>, Go's (*T),
 * Python's <module> and (anonymous namespace).
 */
static bool opens_arguments(const char *name, const char *at, bool after_operator)
{
	if (at == name || (*at != '<' && *at != '(') || at[1] == ')' || at[1] == '>')
		return false;
	if (after_operator || is_word_byte(at[-1]) || at[-1] == ']' || at[-1] == '>')
		return true;
	if (*at != '<' || at[-1] != ':' || !strncmp(at, "<impl ", 6))
		return false;
	while (is_word_byte(*++at))
		;
	return *at != '>';
}

const char *short_name(const char *name, struct buffer *scratch)
{
	const char *at = name;
	bool after_operator = false;

	scratch->size = 0;
	while (*at) {
		size_t length = operator_length(name, at);

		if (!length && opens_arguments(name, at, after_operator)) {
			const char *close = closing_bracket(name, at);

			if (!close)
				break;
			buffer_put_string(scratch, *at == '<' ? FOLDED_ARGUMENTS : "(...)");
			at = close + 1;
			after_operator = false;
			continue;
		}
		after_operator = length || (after_operator && *at == ' ');
		length = max_u64(length, 1);
		buffer_put(scratch, at, length);
		at += length;
	}
	buffer_put_string(scratch, at);
	return buffer_string(scratch);
}
