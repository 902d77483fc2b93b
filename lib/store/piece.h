/*
 * What the store knows of one stream: its identity, and the row of `pieces` that commits an upload.
 *
 * The identity is a hash of the labels and of each sample's event, time of day, thread, address and
 * period, in any order. So it survives compression, sorting and pinject, and does not depend on
 * which names could be found.
 */
#pragma once

#include "base/hash.h"
#include "base/intern.h"
#include "session/session.h"
#include "store/store.h"
#include "stream/time_span.h"

struct piece {
	uint64_t id, upload, label_set;
	uint64_t interval;    /* over which samples are added up, or 0 */
	char *host;           /* NULL until piece_begin() */
	struct buffer labels; /* their two columns */
	struct time_span span;
	VECTOR(uint64_t) samples; /* by event index */
};

/* At the first sample, when the header is complete. `host` overrides the stream's unless NULL. */
bool piece_begin(struct piece *piece, const struct stream_header *header, const char *host,
		 uint64_t interval);
/* Leaves it zeroed. */
void piece_free(struct piece *piece);
void piece_add(struct piece *piece, const struct step *step, uint64_t event_hash,
	       uint64_t time_of_day, uint64_t count);
/* False after a reported failure. */
bool piece_is_stored(const struct piece *piece, struct store *store, bool *is_stored);
bool piece_commit(const struct piece *piece, struct store *store, struct session *session);
