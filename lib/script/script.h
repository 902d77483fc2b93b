/*
 * A perf Python script, run on embedded CPython. There is one in a process, and it writes to the
 * process's own standard output.
 *
 * Handlers get what perf gives them, except that text from the recording is escaped as in every
 * other output. An exception is reported with its traceback and fails the command; after that, or
 * after sys.exit(), no handler is called.
 */
#pragma once

#include "session/session.h"

struct script;

/* Runs the script's top level. `arguments` is its argv without the name, and ends with a NULL. */
struct script *script_load(const char *path, char *const *arguments);
/* False once the script has failed or exited. */
bool script_is_running(const struct script *script);

/*
 * Calls the handlers for all of the session, between trace_begin and trace_end. Output is flushed
 * whenever the input runs dry. SIGINT ends the input; a second one ends the process.
 */
void script_run(struct script *script, struct session *session, bool expand_inlines);
/* Ends Python, and returns the status that the script gave to sys.exit(), or 0. */
int script_close(struct script *script);

/* Reads all of the session, and appends a script with a handler for each of its events. */
void starter_write(struct session *session, struct buffer *out);
