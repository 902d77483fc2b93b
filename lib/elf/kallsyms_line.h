/*
 * One line of kallsyms, "ADDRESS TYPE NAME [MODULE]", as the kernel prints it or an editor saves
 * it.
 */
#pragma once

#include "base/cursor.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

struct kallsyms_line {
	uint64_t address;          /* 0 if the kernel hides it */
	uint8_t type;              /* the letter that nm(1) prints */
	struct span name, module;  /* views of the text; `module` is without its brackets */
	bool is_blank, has_module; /* these are set for a malformed line too */
};

/* `text` ends at a line feed or a NUL. False if the line is blank or malformed. */
bool kallsyms_parse_line(const char *text, struct kallsyms_line *line);

static inline bool kallsyms_type_is_code(uint8_t type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}
