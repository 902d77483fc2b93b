/*
 * What every output format of pdump looks like.
 *
 * A format gets each step of each stream in time order and appends to the output's buffer; the
 * caller flushes it. A format that adds things up writes when it is finished.
 */
#pragma once

#include "base/output.h"
#include "session/session.h"

struct format {
	/* Either may be NULL. A stream's header fills up as its first steps go by. */
	void (*begin_stream)(struct format *format);
	void (*end_stream)(struct format *format);
	void (*step)(struct format *format, const struct step *step);
	/* Writes what is left and frees the format. */
	void (*finish)(struct format *format);
};

/* The options that all formats but text and the raw dump share. */
struct format_options {
	bool hide_call_graph;                  /* -G */
	uint64_t max_stack;                    /* 0: no limit */
	const char *event;                     /* --event: only this event, or NULL */
	const char *baseline;                  /* --baseline, for flame; or NULL */
	const char *title;                     /* --title, for flame; or NULL */
	const struct session_options *session; /* for reading the baseline the same way */
};

typedef struct format *format_constructor(struct session *session, struct output *output,
					  const struct format_options *options);

format_constructor json_format_create, folded_format_create, flame_format_create,
	pprof_format_create, trace_format_create;

struct format_entry {
	const char *name; /* as --format takes it */
	format_constructor *create;
	enum output_kind output_kind;
	bool wants_lines; /* and each address and its inline frames, even outside stacks */
};

/* Adapts the user's options to what the format reads, sparing the work for what it does not. */
void format_tune_session(const struct format_entry *entry, const struct format_options *options,
			 struct session_options *session);

/* One of the formats above by name, or NULL. */
const struct format_entry *format_find(const char *name);

/* Runs every stream of the session through the format and finishes it. */
void format_run(struct format *format, struct session *session, struct output *output);
