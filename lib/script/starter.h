/*
 * The starter script of -g, which has a handler for each event of a session. starter.c chooses the
 * handlers and their names, and a struct starter_language supplies the text. Names come from a
 * recording, so only letters, digits and underscores reach the script.
 */
#pragma once

#include "script/script.h"

struct starter_language {
	const char *head, *sample_handler, *interval_handler, *tail;
	const char *reserved; /* names that a field may not have, each followed by a space */
	const char *sigil;    /* before a parameter's name */
	/* Shows one field. `namer` is flag_str or symbol_str if its values have names, else NULL.
	 */
	void (*put_field)(struct buffer *out, const struct trace_field *field,
			  const char *parameter, const char *namer);
	/* `parameters` are lines that start at common_callchain; `fields` is from put_field(). */
	void (*put_tracepoint_handler)(struct buffer *out, const char *name, const char *parameters,
				       const char *fields);
	void (*put_stat_handler)(struct buffer *out, const char *name);
};

struct consumer *starter_create(const struct script_engine *engine, struct session *session,
				struct output *output);
