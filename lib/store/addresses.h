/*
 * Makes up mappings and addresses for stored frames, which have none, and embeds their names.
 *
 * Each dso gets a range of its own, and each frame an address in it. Its offset in the file lies
 * beyond the end of any real one, so a reader that finds the file, such as stock perf, shows no
 * name rather than a wrong one. User space is mapped in one process, from which the others fork.
 */
#pragma once

#include "base/intern.h"
#include "store/answer.h"
#include "sym/embed/embed.h"

/* Above every real pid, since the kernel's PID_MAX_LIMIT is 1 << 22. */
#define MAPPED_PID 5000000

/* For one output stream. */
struct addresses {
	const struct event *first; /* the stream's first event */
	struct buffer *out;        /* gets the mappings and notes */
	struct embed_writer *names;
	struct intern dsos;
	struct map by_frame; /* by id */
	struct buffer key;
};

void addresses_init(struct addresses *addresses, const struct event *first, struct buffer *out);
void addresses_free(struct addresses *addresses);
/* Does nothing for a frame that has its address. */
void addresses_add(struct addresses *addresses, uint64_t id, const struct stored_frame *frame);
/* Completes the last note. */
void addresses_flush(struct addresses *addresses);

static inline uint64_t address_of(const struct addresses *addresses, uint64_t id)
{
	return map_get_number(&addresses->by_frame, id);
}

static inline bool address_is_in_kernel(uint64_t address)
{
	return address >> 63;
}
