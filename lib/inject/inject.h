/*
 * pinject's one pass over a recording. It goes in time order, as only then is it known what a
 * sample's addresses belong to, and whatever it adds goes out ahead of the first sample to need it.
 */
#pragma once

#include "session/session.h"
#include "stream/write/writer.h"

struct inject_options {
	struct resolver_options names;
	bool all_objects; /* not only those that samples hit */
	bool unwind, symbols;
	const char *cache; /* or NULL */
};

/* Copies every stream to the writer or, if that is NULL, lists the build ids on the output. */
void inject_run(const struct inject_options *options, struct reader *reader, struct writer *writer,
		struct output *output);
