/*
 * Finds the binaries that samples touch, each once in a stream, without naming anything.
 * A zeroed structure has seen none.
 */
#pragma once

#include "session/session.h"

#define RECENT_HIT_BITS 8

struct hits {
	void (*first_hit)(void *context, const struct process *process,
			  const struct binary *binary);
	void *context;
	VECTOR(bool) seen; /* by binary index */
	/* Mappings that are known to be seen, by megabyte: most addresses need no search. */
	struct recent_hit {
		uint64_t version, start, length;
	} recent[1 << RECENT_HIT_BITS];
	uint64_t whole_space; /* the version of the last address space taken whole */
};

/* For the sample's ip, its branches and the entries of `chain`. */
void hits_add_sample(struct hits *hits, const struct machine *machine, const struct step *step,
		     struct words chain);
/* For all the code in an address space. */
void hits_add_space(struct hits *hits, const struct process *process,
		    const struct address_space *space);
/* Starts afresh, for a new stream, and frees what it held. */
void hits_forget(struct hits *hits);
