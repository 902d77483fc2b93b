/*
 * pexport's consumer: stores each stream as a piece. See store/store.h for how that is made safe.
 *
 * Samples are added up by stack and thread within each interval of the time of day. Rows go out in
 * batches, so memory is bounded, but none shows before its stream has ended whole. The first
 * failure of the store ends the session.
 */
#pragma once

#include "session/session.h"
#include "store/store.h"

struct export_options {
	uint64_t interval; /* it divides an hour; 0 keeps each sample */
	const char *host;  /* or NULL for each stream's own */
	bool keep_damaged;
};

/* The store's settings must have been read. */
struct consumer *exporter_create(struct session *session, struct store *store,
				 const struct export_options *options);
