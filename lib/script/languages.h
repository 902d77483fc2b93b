/* The languages of scripts. Each has an engine if its library was there at build time. */
#pragma once

#include "script/script.h"

struct script_language {
	const char *name, *ending; /* "python" and "py" */
	const char *library;
	const struct script_engine *engine; /* NULL if it is not built in */
};

/* By its name or its ending, in either case. NULL if there is none. */
const struct script_language *language_named(struct span word);
/* By the file's ending; if that tells nothing, the first that is built in. */
const struct script_language *language_of_file(const char *path);
/* Sets PERF_EXEC_PATH, which scripts read. Returns the script's path, or NULL after a message. */
char *language_find_script(const struct script_language *language, const char *path);
