/*
 * The functions of a profile that a user means by one SYMBOL.
 *
 * These ways of reading it are tried in turn, and the first that finds anything decides: the whole
 * name or an alias; the short name, with or without its "<...>"; such a name without its leading
 * scopes; a glob. So a name that the table shows never selects more than it says.
 */
#pragma once

#include "aggregate/profile.h"

struct symbol_set {
	const struct locations *locations;
	bool *by_name; /* by a string's number */
	size_t count;
};

struct symbol_set symbol_set_find(const struct locations *locations, const char *symbol);
void symbol_set_free(struct symbol_set *set);

static inline bool symbol_set_has(const struct symbol_set *set, const struct profile_frame *frame)
{
	return set->by_name[function_at(set->locations, frame->function)->name];
}

/*
 * Reports a failure unless some sample is in such a function, and has a source line if needed.
 * Lists the functions if there are several.
 */
bool symbol_check(const struct profile *profile, const char *symbol, bool needs_line);
