/*
 * Finds the binaries that samples hit, without looking up any symbol, and reports each once in a
 * stream. A zeroed structure has seen none.
 */
#pragma once

#include "session/session.h"

#define RECENT_HIT_BITS 8

struct dso_hits {
	void (*first_hit)(void *context, const struct process *process,
			  const struct binary *binary);
	void *context;
	VECTOR(bool) seen; /* by binary index */
	/* A cache of mappings that were hit, by megabyte, so most addresses need no search. */
	struct recent_hit {
		uint64_t version, start, length;
	} recent[1 << RECENT_HIT_BITS];
	uint64_t whole_space; /* the version of the last address space that was added whole */
};

/* For the sample's ip, its branches and the entries of `chain`. */
void dso_hits_add_sample(struct dso_hits *hits, const struct machine *machine,
			 const struct step *step, struct words chain);
/* For a mapping, if it holds code. */
void dso_hits_add_mapping(struct dso_hits *hits, const struct process *process,
			  const struct mapping *mapping);
/* For all the code in an address space. */
void dso_hits_add_space(struct dso_hits *hits, const struct process *process,
			const struct address_space *space);
/* Leaves it empty and usable, for a new stream. */
void dso_hits_free(struct dso_hits *hits);
