/*
 * The output formats of pdump.
 *
 * A format is a consumer of a session (session/session.h), which has already chosen the samples
 * and limited their stacks. It appends to the output's buffer, which the session flushes. A format
 * that adds samples up builds on aggregate/collector.h.
 *
 * lib/README.md has the steps to add one.
 */
#pragma once

#include "base/strlist.h"
#include "formats/text/options.h"
#include "session/session.h"

struct format_options {
	struct text_options text;
	strlist baseline;
	const char *title; /* or NULL */
};

struct output_format {
	const char *name; /* as --format takes it */
	/* The options last until the consumer is finished. */
	struct consumer *(*create)(struct session *session, struct output *output,
				   const struct format_options *options);
	enum output_kind output_kind;
	bool dumps_every_record; /* once each, in the input's order */

	/* pdump warns of, or refuses, the options that a format does not take. */
	uint64_t fields; /* those of -F that it follows */
	bool takes_text_options;
	bool takes_baseline; /* and --title */
};

/* The default comes first, and a NULL last. */
extern const struct output_format *const output_formats[];

/* NULL if there is none of that name. */
const struct output_format *format_find(const char *name);

/* For a format that shows no more than function names, unless -F asks for source lines. */
static inline unsigned format_lookup_flags(const struct format_options *options)
{
	bool lines = fields_requested(&options->text.fields, TEXT_SOURCE_FIELDS);

	return LOOKUP_FUNCTIONS | (lines ? LOOKUP_LINES : 0);
}
