#include "sym/kallsyms.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <unistd.h>

#define CHUNK_SIZE (64 * KIB)
/* A symbol's tag is the number of its module, then its type letter. */
#define TYPE_BITS 8

static uint32_t module_of(const struct range *symbol)
{
	return symbol->tag >> TYPE_BITS;
}

static bool is_code(const struct range *symbol)
{
	return tolower((uint8_t)symbol->tag) == 't' || tolower((uint8_t)symbol->tag) == 'w';
}

static const uint8_t hex_values[256] = {
	['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
	12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

/* The parsers below stop at the line feed that ends every line. */
static char *skip_blanks(char *at)
{
	while (*at == ' ' || *at == '\t' || *at == '\r')
		at++;
	return at;
}

static char *read_hex(char *at, uint64_t *value)
{
	uint64_t sum = 0;

	for (unsigned digit; (digit = hex_values[(uint8_t)*at]); at++)
		sum = sum << 4 | (digit - 1);
	*value = sum;
	return at;
}

static struct span read_word(char **at)
{
	char *start = skip_blanks(*at), *end = start;

	while ((uint8_t)*end > ' ')
		end++;
	*at = end;
	return span_of(start, (size_t)(end - start));
}

static void add_line(struct kallsyms *table, char *line)
{
	uint64_t address;

	if (line[0] == '\xef' && line[1] == '\xbb' && line[2] == '\xbf') /* a byte order mark */
		line += 3;

	char *start = skip_blanks(line), *at = read_hex(start, &address);
	bool has_address = at > start && at - start <= 16 && (*at == ' ' || *at == '\t');
	struct span type = read_word(&at), name = read_word(&at), module = read_word(&at);

	if (*start == '\n')
		return;
	table->line_count++;
	if (!has_address || type.size != 1 || !name.size ||
	    (module.size && (module.data[0] != '[' || module.data[module.size - 1] != ']'))) {
		table->malformed_lines++;
		return;
	}

	int kind = type.data[0] | 0x20;
	uint32_t tag = type.data[0];

	/* Absolute symbols are no places, and $x and $d only mark code and data on Arm. */
	if (!address || kind == 'a' || kind == 'u' || name.data[0] == '$')
		return;
	table->has_addresses = true;
	if (module.size)
		tag |= intern_add(&table->module_names, span_of(module.data + 1, module.size - 2))
		       << TYPE_BITS;
	ranges_add(module.size ? &table->modules : &table->core, address, address,
		   arena_copy(&table->text, name), tag);
}

/* Returns the size of the unfinished last line, which it moves to the front. */
static size_t add_lines(struct kallsyms *table, char *text, size_t size)
{
	char *line = text, *end;

	for (; (end = memchr(line, '\n', (size_t)(text + size - line))); line = end + 1)
		add_line(table, line);
	size -= (size_t)(line - text);
	memmove(text, line, size);
	return size;
}

static bool ends_the_code(const char *name)
{
	return name[0] == '_' && (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0);
}

static void finish(struct ranges *ranges, bool are_modules)
{
	uint64_t code_end = 0;

	ranges_sort(ranges);
	for (size_t i = 0; i < ranges->all.count; i++) {
		struct range *symbol = &ranges->all.items[i];
		const struct range *next = i + 1 < ranges->all.count ? symbol + 1 : NULL;

		if (ends_the_code(symbol->value))
			code_end = symbol->start;
		if (next && symbol->start != code_end)
			symbol->end = next->start;
		if (are_modules && (!next || module_of(next) != module_of(symbol) ||
				    is_code(next) != is_code(symbol)))
			symbol->end = min_u64(next ? next->start : UINT64_MAX,
					      (symbol->start | (SMALLEST_PAGE - 1)) + 1);
	}
}

bool kallsyms_read(struct kallsyms *table, int fd)
{
	char *chunk = memory_alloc(CHUNK_SIZE + 1);
	size_t held = 0;
	ssize_t got;

	while ((got = read(fd, chunk + held, CHUNK_SIZE - held)) != 0) {
		if (got < 0 && errno != EINTR)
			break;
		if (got > 0)
			held = add_lines(table, chunk, held + (size_t)got);
		if (held == CHUNK_SIZE) {
			got = -1;
			errno = EINVAL;
			break;
		}
	}

	int cause = errno;

	chunk[held] = '\n';
	add_line(table, chunk);
	free(chunk);
	finish(&table->core, false);
	finish(&table->modules, true);
	errno = cause;
	return got == 0;
}

void kallsyms_free(struct kallsyms *table)
{
	ranges_free(&table->core);
	ranges_free(&table->modules);
	intern_free(&table->module_names);
	arena_free(&table->text);
}

static bool is_padding(const char *name)
{
	return strncmp(name, "__pfx_", 6) == 0 || strncmp(name, "__cfi_", 6) == 0;
}

/*
 * A function's first address in a call chain is where an interrupt came, far more often than it
 * follows the last call of the function before. The padding ahead of a function never runs.
 */
void kallsyms_find(const struct kallsyms *table, const char *module, uint64_t address,
		   bool is_return, struct names *names)
{
	const struct ranges *symbols = module ? &table->modules : &table->core;
	const struct range *symbol = ranges_find_reach(symbols, address, &names->reach);

	if (is_return && (!symbol || is_padding(symbol->value))) {
		symbol = ranges_find(symbols, address - 1);
		names->reach = (struct reach){0};
	}
	if (!symbol)
		return;
	if (module && strcmp(intern_text(&table->module_names, module_of(symbol)), module) != 0)
		return;
	names->symbol = symbol->value;
	names->offset = address - symbol->start;
	names->size = symbol->end - symbol->start;
	names->binding = (uint8_t)symbol->tag == 'W'     ? STB_WEAK
			 : isupper((uint8_t)symbol->tag) ? STB_GLOBAL
							 : STB_LOCAL;
}

uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name)
{
	vector_for_each(symbol, &table->core.all) {
		if (*(const char *)symbol->value == *name && strcmp(symbol->value, name) == 0)
			return symbol->start;
	}
	return 0;
}

uint64_t kallsyms_module_start(const struct kallsyms *table, const char *module)
{
	uint32_t number = intern_find(&table->module_names, span_of_string(module));

	vector_for_each(symbol, &table->modules.all) {
		if (module_of(symbol) == number && is_code(symbol))
			return symbol->start;
	}
	return 0;
}
