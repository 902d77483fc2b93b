#include "report/symbol_set.h"

#include <fnmatch.h>

#include "base/diag.h"
#include "base/short_name.h"
#include "base/text.h"

#define LISTED_NAMES 3

/* From the closest to the loosest. */
enum match {
	MATCH_WHOLE,
	MATCH_SHORT,
	MATCH_UNQUALIFIED,
	MATCH_GLOB,
	MATCH_NONE
};

static void remove_folded_arguments(char *name)
{
	char *kept = name;

	while (*name) {
		if (*name == '<' && !strncmp(name, FOLDED_ARGUMENTS, strlen(FOLDED_ARGUMENTS)))
			name += strlen(FOLDED_ARGUMENTS);
		else
			*kept++ = *name++;
	}
	*kept = '\0';
}

static enum match match_short_form(const char *name, const char *symbol)
{
	size_t length = strlen(name), wanted = strlen(symbol);

	if (length >= wanted && !strcmp(name + length - wanted, symbol)) {
		if (length == wanted)
			return MATCH_SHORT;
		if (wanted && strchr(":./", name[length - wanted - 1]))
			return MATCH_UNQUALIFIED;
	}
	return fnmatch(symbol, name, 0) ? MATCH_NONE : MATCH_GLOB;
}

static enum match match_name(const char *name, const char *symbol, struct buffer *scratch)
{
	uint64_t best = match_short_form(short_name(name, scratch), symbol);

	remove_folded_arguments((char *)scratch->data);
	best = min_u64(best, match_short_form((char *)scratch->data, symbol));
	return best == MATCH_NONE && !fnmatch(symbol, name, 0) ? MATCH_GLOB : (enum match)best;
}

struct symbol_set symbol_set_find(const struct locations *locations, const char *symbol)
{
	size_t strings = locations->strings.keys.count;
	struct symbol_set set = {locations, memory_zeroed(strings, sizeof(bool)), 0};
	struct buffer scratch = {0};
	uint32_t whole = locations_find_name(locations, symbol);
	enum match best = MATCH_GLOB;

	for (uint32_t i = 0; i < locations->functions.keys.count; i++) {
		uint32_t name = function_at(locations, i)->name;
		enum match match =
			name == whole ? MATCH_WHOLE
				      : match_name(string_at(locations, name), symbol, &scratch);

		if (match < best) {
			memset(set.by_name, 0, strings * sizeof(bool));
			set.count = 0;
			best = match;
		}
		if (match == best && !set.by_name[name]) {
			set.by_name[name] = true;
			set.count++;
		}
	}
	buffer_free(&scratch);
	return set;
}

void symbol_set_free(struct symbol_set *set)
{
	free(set->by_name);
}

static bool has_source_line(const struct symbol_set *set)
{
	for (uint32_t i = 0; i < set->locations->table.keys.count; i++) {
		const struct location *location = location_at(set->locations, i);

		for (uint32_t j = 0; j < location->frame_count; j++) {
			if (symbol_set_has(set, &location->frames[j]) && location->frames[j].file)
				return true;
		}
	}
	return false;
}

/* The first few distinct short names of the set's functions, or else of those that contain `part`.
 */
static const char *list_names(struct buffer *list, const struct symbol_set *set, const char *part)
{
	const struct locations *locations = set->locations;
	struct buffer scratch = {0};
	struct intern listed = {0};

	for (uint32_t i = 0; i < locations->functions.keys.count; i++) {
		uint32_t number = function_at(locations, i)->name;
		const char *name = short_name(string_at(locations, number), &scratch);
		size_t count = listed.keys.count;

		if (!(set->count ? set->by_name[number] : strcasestr(name, part) != NULL) ||
		    intern_add(&listed, span_of_string(name)) < count)
			continue;
		if (count == LISTED_NAMES) {
			buffer_put_string(list, set->count ? ", ..." : "");
			break;
		}
		text_format(list, "%s%.200s", !count ? "" : set->count ? ", " : " or ", name);
	}
	buffer_free(&scratch);
	intern_free(&listed);
	return buffer_string(list);
}

bool symbol_check(const struct profile *profile, const char *symbol, bool needs_line)
{
	struct symbol_set set = symbol_set_find(&profile->locations, symbol);
	struct buffer list = {0};
	const char *names = list_names(&list, &set, symbol);
	bool usable = set.count && (!needs_line || has_source_line(&set));

	if (!set.count && *names)
		diag_fail("no sample is in a function named %s; did you mean %s?", symbol, names);
	else if (!set.count)
		diag_fail("no sample is in a function named %s; see the names with --sort sym, "
			  "and add --inline for inlined ones",
			  symbol);
	else if (!usable)
		diag_fail(
			"%s has no source lines; build it with -g, install its debug file, or add --asm",
			symbol);
	else if (set.count > 1)
		diag_warn("%s stands for %zu functions, which are counted as one: %s", symbol,
			  set.count, names);
	buffer_free(&list);
	symbol_set_free(&set);
	return usable;
}
