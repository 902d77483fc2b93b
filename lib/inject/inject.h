/*
 * pinject's one pass over a recording. It goes in time order, because a sample's addresses depend
 * on the mappings at its time. Each added record is written before the first sample that needs it.
 */
#pragma once

#include "session/session.h"
#include "stream/write/writer.h"

struct inject_options {
	struct resolver_options names;
	bool all_objects; /* not only those that samples hit */
	bool unwind, symbols;
	label_list labels;
	const char *cache; /* or NULL */
};

/* Copies every stream to the writer or, if that is NULL, lists the build ids on the output. */
void inject_run(const struct inject_options *options, struct reader *reader, struct writer *writer,
		struct output *output);
