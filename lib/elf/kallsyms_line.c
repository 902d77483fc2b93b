#include "elf/kallsyms_line.h"

/* One more than each digit's value. strtoull() is too slow for so many lines. */
static const uint8_t hex_values[256] = {
	['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
	12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

static const char *skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t' || *at == '\r')
		at++;
	return at;
}

static const char *read_hex(const char *at, uint64_t *value)
{
	uint64_t sum = 0;

	for (unsigned digit; (digit = hex_values[(uint8_t)*at]); at++)
		sum = sum << 4 | (digit - 1);
	*value = sum;
	return at;
}

static struct span read_word(const char **at)
{
	const char *start = skip_blanks(*at), *end = start;

	while ((uint8_t)*end > ' ')
		end++;
	*at = end;
	return span_of(start, (size_t)(end - start));
}

bool kallsyms_parse_line(const char *text, struct kallsyms_line *line)
{
	if (text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf') /* a byte order mark */
		text += 3;

	const char *start = skip_blanks(text), *at = read_hex(start, &line->address);
	bool has_address = at > start && at - start <= 16 && (*at == ' ' || *at == '\t');
	struct span type = read_word(&at), name = read_word(&at), module = read_word(&at);

	line->is_blank = *start == '\n';
	line->has_module = module.size > 0;
	if (!has_address || type.size != 1 || !name.size ||
	    (module.size && (module.data[0] != '[' || module.data[module.size - 1] != ']')))
		return false;
	line->type = type.data[0];
	line->name = name;
	line->module = module.size ? span_of(module.data + 1, module.size - 2) : module;
	return true;
}
