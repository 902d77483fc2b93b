/*
 * Names for the copy that V8 makes of its built-in functions, to have them near generated code.
 *
 * It usually maps them from the program's file a second time. Once the text is on huge pages it
 * copies them to anonymous memory instead, and its map file has only their first addresses. The
 * copy is known by being read-only code of just their size.
 */
#pragma once

#include "sym/view.h"

/* Where they are in one process's program. It starts zeroed. */
struct v8_builtins {
	bool searched;
	uint64_t start, size; /* at link time; size 0 if the program has none */
};

/* Sets the result only if the address is in the copy and has a symbol. */
void v8_builtins_find(struct v8_builtins *builtins, struct machine_view *view,
		      const struct process *process, const struct mapping *mapping,
		      const struct lookup_key *key, struct lookup_result *result);
