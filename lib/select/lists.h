/*
 * Lists of numbers, times and names, written as in perf's options. Each parser adds to its list and
 * is a cli_parser: it returns NULL, or what is wrong with the text. A zeroed list is empty.
 */
#pragma once

#include "base/intern.h"
#include "base/parse.h"

/* "1,4-7" */
const char *ranges_parse_numbers(void *list, const char *text);
/* "START,STOP" in seconds, either of which may be empty; several are separated by spaces. */
const char *ranges_parse_times(void *list, const char *text);

static inline bool ranges_hold(const number_ranges *list, uint64_t value)
{
	vector_for_each(range, list) {
		if (value >= range->first && value <= range->last)
			return true;
	}
	return false;
}

struct name_list {
	struct intern names;
	VECTOR(char *) patterns; /* the names that have * or ?, as fnmatch() takes them */
};

/* "a,b*,file://PATH", where the file has a name on each line. See also trim_item(). */
const char *names_parse(void *list, const char *text);
/* The same, for an option of which only the last use counts. */
const char *names_replace(void *list, const char *text);
/* `name` is untrusted text. */
bool names_hold(const struct name_list *list, struct span name);
/* The same for an event's name, whose modifiers and terms need not be in the list. */
bool names_hold_event(const struct name_list *list, const char *name);
void names_free(struct name_list *list);

static inline bool names_given(const struct name_list *list)
{
	return list->names.keys.count;
}
