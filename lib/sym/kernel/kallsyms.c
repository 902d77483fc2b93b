#include "sym/kernel/kallsyms.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_SIZE (64 * KIB)
#define TYPE_BITS 8

static uint32_t module_of(const struct kernel_symbol *symbol)
{
	return symbol->tag >> TYPE_BITS;
}

static bool is_code(const struct kernel_symbol *symbol)
{
	return kallsyms_type_is_code((uint8_t)symbol->tag);
}

static const char *name_of(const struct kallsyms *table, const struct kernel_symbol *symbol)
{
	return (const char *)table->text.data + symbol->name;
}

static void add_line(struct kallsyms *table, const char *text)
{
	struct kallsyms_line line;
	bool parsed = kallsyms_parse_line(text, &line);

	table->reached_modules |= line.has_module;
	if (line.is_blank || (table->core_only && line.has_module))
		return;
	table->line_count++;
	if (!parsed || table->text.size > UINT32_MAX) {
		table->malformed_lines++;
		return;
	}

	int kind = line.type | 0x20;
	uint32_t tag = line.type;

	/* Absolute symbols are not addresses, and $x and $d only mark code and data on Arm. */
	if (!line.address || kind == 'a' || kind == 'u' || line.name.data[0] == '$')
		return;
	table->has_addresses = true;
	if (line.has_module)
		tag |= intern_add(&table->module_names, line.module) << TYPE_BITS;
	vector_push(line.has_module ? &table->modules : &table->core,
		    (struct kernel_symbol){line.address, (uint32_t)table->text.size, tag});
	buffer_put_span(&table->text, line.name);
	buffer_put_byte(&table->text, 0);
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

/* Names are stored in file order, so comparing their offsets keeps aliases in that order. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

static void sort_symbols(kernel_symbols *symbols)
{
	for (size_t i = 1; i < symbols->count; i++) {
		if (symbols->items[i - 1].start > symbols->items[i].start) {
			vector_sort(symbols, compare_symbols);
			return;
		}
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
		if (table->core_only && table->reached_modules) {
			got = 0;
			held = 0;
			break;
		}
	}

	int cause = errno;

	chunk[held] = '\n';
	add_line(table, chunk);
	free(chunk);
	sort_symbols(&table->core);
	sort_symbols(&table->modules);
	errno = cause;
	return got == 0;
}

void kallsyms_free(struct kallsyms *table)
{
	if (table->stored.mapping.size) {
		sigbus_guard_remove(&table->stored);
		(void)munmap((void *)table->stored.mapping.data, table->stored.mapping.size);
	} else {
		vector_free(&table->core);
		buffer_free(&table->text);
	}
	vector_free(&table->modules);
	intern_free(&table->module_names);
}

/* `symbol` must be the last of its aliases. */
static bool ends_the_code(const struct kallsyms *table, const kernel_symbols *symbols,
			  const struct kernel_symbol *symbol)
{
	for (size_t i = (size_t)(symbol - symbols->items) + 1;
	     i-- && symbols->items[i].start == symbol->start;) {
		const char *name = name_of(table, &symbols->items[i]);

		if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
			return true;
	}
	return false;
}

static uint64_t end_of(const struct kallsyms *table, const kernel_symbols *symbols,
		       const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *next =
		symbol + 1 < symbols->items + symbols->count ? symbol + 1 : NULL;

	if (symbols == &table->modules &&
	    (!next || module_of(next) != module_of(symbol) || is_code(next) != is_code(symbol)))
		return min_u64(next ? next->start : UINT64_MAX,
			       (symbol->start | (SMALLEST_PAGE - 1)) + 1);
	return next && !ends_the_code(table, symbols, symbol) ? next->start : symbol->start;
}

/* The symbol that holds the address, with its end, or NULL. */
static const struct kernel_symbol *find_symbol(const struct kallsyms *table,
					       const kernel_symbols *symbols, uint64_t address,
					       uint64_t *end)
{
	const struct kernel_symbol *found = symbols->items;

	if (!symbols->count || address < found->start)
		return NULL;
	for (size_t count = symbols->count; count > 1; count -= count / 2)
		found = found[count / 2].start <= address ? found + count / 2 : found;
	*end = end_of(table, symbols, found);
	return address < *end ? found : NULL;
}

static bool is_padding(const char *name)
{
	return strncmp(name, "__pfx_", 6) == 0 || strncmp(name, "__cfi_", 6) == 0;
}

/*
 * In a call chain, a function's first address is usually an interrupted instruction, not a return
 * from the function before. The padding ahead of a function never runs.
 */
void kallsyms_find(const struct kallsyms *table, const char *module, uint64_t address,
		   bool is_return, struct lookup_result *result)
{
	const kernel_symbols *symbols = module ? &table->modules : &table->core;
	uint64_t end = 0;
	const struct kernel_symbol *symbol = find_symbol(table, symbols, address, &end);

	if (is_return && (!symbol || is_padding(name_of(table, symbol))))
		symbol = find_symbol(table, symbols, address - 1, &end);
	else if (symbol)
		result->valid = (struct valid_range){address - symbol->start, end - address};
	if (!symbol)
		return;
	if (module && strcmp(intern_text(&table->module_names, module_of(symbol)), module) != 0)
		return;
	result->symbol = name_of(table, symbol);
	for (const struct kernel_symbol *alias = symbol;
	     alias > symbols->items && alias[-1].start == symbol->start; alias--)
		aliases_add(&result->aliases, name_of(table, alias - 1));
	result->offset = address - symbol->start;
	result->size = end - symbol->start;
	result->binding = (uint8_t)symbol->tag == 'W'     ? STB_WEAK
			  : isupper((uint8_t)symbol->tag) ? STB_GLOBAL
							  : STB_LOCAL;
}

uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name)
{
	vector_for_each(symbol, &table->core) {
		if (*name_of(table, symbol) == *name && strcmp(name_of(table, symbol), name) == 0)
			return symbol->start;
	}
	return 0;
}

uint64_t kallsyms_module_start(const struct kallsyms *table, const char *module)
{
	uint32_t number = intern_find(&table->module_names, span_of_string(module));

	vector_for_each(symbol, &table->modules) {
		if (module_of(symbol) == number && is_code(symbol))
			return symbol->start;
	}
	return 0;
}

uint64_t kallsyms_module_end(const struct kallsyms *table, const char *module)
{
	uint32_t number = intern_find(&table->module_names, span_of_string(module));
	uint64_t end = 0;

	vector_for_each(symbol, &table->modules) {
		if (module_of(symbol) == number && is_code(symbol))
			end = end_of(table, &table->modules, symbol);
		else if (end && module_of(symbol) != number)
			break;
	}
	return end;
}
