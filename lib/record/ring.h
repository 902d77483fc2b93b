/*
 * The kernel's ring buffers. Each CPU has at most one of each kind, shared by all the counters of
 * that kind on it.
 *
 * A forward ring drops new records when it is full. A backward ring overwrites its oldest ones.
 */
#pragma once

#include "record/counters.h"

/* In the order in which rings are read, so that a mapping comes before the samples in it. */
enum ring_kind {
	RING_SIDE_BAND,
	RING_SAMPLES,
	RING_BACKWARD
};

struct ring {
	enum ring_kind kind;
	int cpu;
	VECTOR(struct counter *) counters; /* the first one's descriptor is mapped */
	size_t hung_up;                    /* the tasks of this many of them have all exited */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head; /* as ring_look() last saw it */
	uint64_t tail; /* records up to here have been taken */
};

typedef VECTOR(struct ring) ring_set;

/* Shrinks rings that the memlock limit does not allow, with a notice. Reports its own failure. */
bool rings_map(ring_set *rings, const struct counters *counters, uint64_t chosen_pages);
void rings_unmap(ring_set *rings);

/* Notes how far the kernel has written. Reading goes no further than that. */
void ring_load_head(struct ring *ring);
/* Appends the new records, oldest first, and frees their room. */
void ring_read(struct ring *ring, struct buffer *out);
/* For a backward ring: likewise, but they stay new. */
void ring_peek(struct ring *ring, struct buffer *out);

/* The descriptor to poll, or -1 once all have hung up. */
static inline int ring_descriptor(const struct ring *ring)
{
	return ring->hung_up < ring->counters.count ? ring->counters.items[ring->hung_up]->fd : -1;
}
