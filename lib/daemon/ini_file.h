/*
 * Files in the syntax of perf-config(1), parsed by inih.
 *
 * That syntax differs from inih's in three ways, which are handled here: lines may be indented and
 * of any length, a backslash continues a line, and a key may have no value.
 */
#pragma once

#include "base/buffer.h"

#define INI_LONGEST_SECTION 48 /* inih cuts longer names */

struct ini_entry {
	const char *section, *key;
	const char *value; /* the rest of the line, with its quotes and any comment */
	unsigned line;
};

/* Visits each key. Returns 0, or the number of the first line that is neither key nor section. */
unsigned ini_each(struct span text, void (*visit)(void *context, const struct ini_entry *entry),
		  void *context);
/*
 * A value without its comment, double quotes and escapes, to be freed; NULL if a double quote is
 * open. Text in single quotes stays as it is, with them.
 */
char *ini_unquote(const char *value);
