/*
 * Writes records with the names, and the unwind rules, that their samples need ahead of them.
 *
 * Records wait in a batch so that all that the batch needs goes out in a few large notes, which
 * are far smaller than a note for each sample. Until embedder_start(), records just pass.
 */
#pragma once

#include "session/session.h"
#include "stream/write/writer.h"

struct embedder {
	struct session *session;
	struct writer *writer;
	bool started;
	struct buffer notes, batch, scratch;
};

/* Begins anew, as for an output stream that has no notes yet. The batch must be empty. */
void embedder_start(struct embedder *embedder, bool with_unwind_rules);
void embedder_free(struct embedder *embedder);

/* Resolves all that a reader may want to name in the current step, a sample with this chain. */
void embedder_cover(struct embedder *embedder, const struct step *step, struct words chain);
void embedder_hold(struct embedder *embedder, const struct record *record);
/* Hands the batch to the writer. */
void embedder_flush(struct embedder *embedder);

static inline void embedder_put(struct embedder *embedder, const struct record *record)
{
	if (embedder->started)
		embedder_hold(embedder, record);
	else
		writer_put(embedder->writer, record);
}

/* Whether the record is a note of the kinds that an embedder makes, and so supersedes. */
bool record_is_embedded(const struct record *record);
