/*
 * Writes records, preceded by notes with the names and unwind rules that their samples need.
 *
 * Records wait in a batch, because a few large notes for the batch take far less space than a note
 * for each sample. Until embedder_start(), records are written at once.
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

/* Starts over, for an output stream that has no notes yet. The batch must be empty. */
void embedder_start(struct embedder *embedder, bool with_unwind_rules);
void embedder_free(struct embedder *embedder);

/* Looks up every address of the current sample that a reader may want a name for. */
void embedder_resolve(struct embedder *embedder, const struct step *step, struct words chain);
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

/* Whether the record is a note of a kind that the embedder writes, and so replaces. */
bool record_is_embedded(const struct record *record);
