/* Translates the operands of an SDT note, "SIZE@OPERAND ...", for x86 and arm64. */
#include <ctype.h>
#include <inttypes.h>

#include "base/parse.h"
#include "probe/fetch.h"

struct site {
	struct arena *arena;
	struct probed_file *file;
	uint64_t address, offset;
};

static const char *x86_register(struct arena *arena, const char *name)
{
	static const struct {
		const char *word, *low_byte;
	} classic[] = {{"ax", "al"},  {"bx", "bl"},  {"cx", "cl"},  {"dx", "dl"}, {"si", "sil"},
		       {"di", "dil"}, {"bp", "bpl"}, {"sp", "spl"}, {"ip", "ip"}};
	char *suffix;

	for (size_t i = 0; i < ARRAY_SIZE(classic); i++) {
		if (!strcmp(name + (*name == 'r' || *name == 'e'), classic[i].word) ||
		    !strcmp(name, classic[i].low_byte))
			return classic[i].word;
	}
	if (name[0] != 'r' || !isdigit((unsigned char)name[1]))
		return NULL;

	long number = strtol(name + 1, &suffix, 10);

	if (number < 8 || number > 15 || suffix[strspn(suffix, "dwb")])
		return NULL;
	return arena_format(arena, "r%ld", number);
}

static const char *arm64_register(struct arena *arena, const char *name)
{
	uint64_t number;

	if (!strcmp(name, "sp"))
		return "sp";
	if ((*name != 'x' && *name != 'w') || !parse_number(name + 1, &number) || number > 30)
		return NULL;
	return arena_format(arena, "x%" PRIu64, number);
}

const char *fetch_register(struct arena *arena, unsigned machine, struct span name)
{
	const char *text = arena_copy(arena, name);

	if (machine == EM_X86_64 || machine == EM_386)
		return x86_register(arena, text);
	return machine == EM_AARCH64 ? arm64_register(arena, text) : NULL;
}

/* A signed number that takes up all of `text`. An empty text is zero. */
static bool parse_signed(struct span text, int64_t *number)
{
	const char *start = (const char *)text.data;
	char *end = NULL;

	*number = text.size ? (int64_t)strtoull(start, &end, 0) : 0;
	return !text.size || end == start + text.size;
}

static const char *constant(const struct site *site, const char *text)
{
	int64_t value;

	if (!*text || !parse_signed(span_of_string(text), &value))
		return NULL;
	return arena_format(site->arena, "\\%#" PRIx64, (uint64_t)value);
}

static const char *in_register(const struct site *site, struct span name)
{
	const char *known = fetch_register(site->arena, site->file->machine, name);

	return known ? arena_format(site->arena, "%%%s", known) : NULL;
}

static const char *in_memory(const struct site *site, struct span base, struct span displacement)
{
	const char *pointer = in_register(site, base);
	int64_t bytes;

	if (!pointer || !parse_signed(displacement, &bytes))
		return NULL;
	return arena_format(site->arena, "%+" PRId64 "(%s)", bytes, pointer);
}

/* Two static variables may share a name, and then nothing says which is meant. */
static bool address_of(struct probed_file *file, struct span name, uint64_t *address)
{
	bool found = false;

	probed_file_load_symbols(file);
	vector_for_each(symbol, &file->symbols) {
		if (!probed_symbol_is(symbol, name))
			continue;
		if (found && symbol->address != *address)
			return false;
		*address = symbol->address;
		found = true;
	}
	return found;
}

/* "NAME", "NAME+8" or "8+NAME". The kernel finds @+OFFSET by its distance from the site. */
static const char *in_variable(const struct site *site, struct span sum)
{
	const char *text = arena_copy(site->arena, sum);
	char *name;
	int64_t before = strtoll(text, &name, 0), after;
	uint64_t address;

	name += *name == '+';

	size_t size = strcspn(name, "+-");

	if (!parse_signed(span_of_string(name + size), &after) ||
	    !address_of(site->file, span_of(name, size), &address))
		return NULL;
	address += (uint64_t)before + (uint64_t)after;
	return arena_format(site->arena, "@+%" PRId64,
			    (int64_t)(address - site->address + site->offset));
}

/* $5, %eax, -8(%rbp) or count(%rip). The kernel cannot add an index register. */
static const char *x86_operand(const struct site *site, const char *operand)
{
	const char *open = strstr(operand, "(%"), *close = strchr(operand, ')');

	if (*operand == '$')
		return constant(site, operand + 1);
	if (*operand == '%')
		return in_register(site, span_of_string(operand + 1));
	if (!open || !close || close < open || close[1])
		return NULL;

	struct span displacement = span_of(operand, (size_t)(open - operand));

	if (!strcmp(open, "(%rip)"))
		return in_variable(site, displacement);
	return in_memory(site, span_of(open + 2, (size_t)(close - open - 2)), displacement);
}

/* 5, x0, [sp] or [sp, 8] */
static const char *arm64_operand(const struct site *site, const char *operand)
{
	if (*operand != '[')
		return in_register(site, span_of_string(operand))
			       ?: constant(site, operand + (*operand == '#'));

	struct span base = span_of(operand + 1, strcspn(operand + 1, ",]"));
	const char *rest = operand + 1 + base.size;

	rest += strspn(rest, ", #");
	return in_memory(site, base, span_of(rest, strcspn(rest, "]")));
}

/* A negative size is signed; an f after it marks a float, which is fetched as raw bits. */
static const char *take_type(struct arena *arena, const char **operand)
{
	char *end;
	long size = strtol(*operand, &end, 10);
	bool is_float = *end == 'f';

	if (end[is_float] != '@')
		return sizeof(long) == 8 ? "s64" : "s32";
	*operand = end + is_float + 1;
	if (size < -8 || size > 8 || __builtin_popcountl((unsigned long)labs(size)) != 1)
		return NULL;
	return arena_format(arena, "%c%ld", is_float ? 'x' : size < 0 ? 's' : 'u', 8 * labs(size));
}

static size_t operand_size(const char *text)
{
	size_t size = 0;

	for (bool enclosed = false; text[size] && (enclosed || text[size] != ' '); size++) {
		if (strchr("[]()", text[size]))
			enclosed = text[size] == '[' || text[size] == '(';
	}
	return size;
}

void fetch_from_sdt_note(struct arena *arena, struct probed_file *file, const struct sdt_note *note,
			 uint64_t offset, fetch_list *list)
{
	struct site site = {arena, file, note->address, offset};
	const char *at = note->arguments;

	while (*(at += strspn(at, " "))) {
		size_t size = operand_size(at);
		const char *operand = arena_text(arena, at, size);
		struct fetch fetch = {
			.name = arena_format(arena, "arg%zu", list->count + 1),
			.type = take_type(arena, &operand),
		};

		if (fetch.type)
			fetch.source = file->machine == EM_AARCH64 ? arm64_operand(&site, operand)
								   : x86_operand(&site, operand);
		vector_push(list, fetch);
		at += size;
	}
}
