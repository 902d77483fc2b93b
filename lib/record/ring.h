/*
 * The kernel's ring buffers. Each CPU has at most one of each kind, shared by all the counters of
 * that kind on it.
 *
 * A forward ring drops new records when it is full. A backward ring overwrites its oldest ones.
 */
#pragma once

#include "record/aux_area.h"

/* In the order in which rings are read, so that a mapping comes before the samples in it. */
enum ring_kind {
	RING_SIDE_BAND,
	RING_SAMPLES,
	RING_BACKWARD
};

struct ring {
	enum ring_kind kind;
	int cpu, tid; /* with --per-thread, cpu is -1; otherwise tid is */
	struct aux_area aux;
	VECTOR(struct counter *) counters; /* the first one's descriptor is mapped */
	size_t hung_up;                    /* how many of the counters have reported POLLHUP */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head; /* data_head, as ring_load_head() last saw it */
	uint64_t tail; /* records up to here have been read */
	size_t peak;   /* the most that it held before the last read made room */
};

typedef VECTOR(struct ring) ring_set;

/* Shrinks the rings, with a notice, to fit the memlock limit. Reports its own failure. */
bool rings_map(ring_set *rings, const struct counters *counters, uint64_t chosen_pages);
void rings_unmap(ring_set *rings);

/* Notes how far the kernel has written. Reading goes no further than that. */
void ring_load_head(struct ring *ring);
/* Appends the unread records, oldest first, and lets the kernel reuse their space. */
void ring_read(struct ring *ring, struct buffer *out);
/* Like ring_read() for a backward ring, but leaves the records unread. */
void ring_peek(struct ring *ring, struct buffer *out);

/* The descriptor to poll, or -1 once all have hung up. */
static inline int ring_descriptor(const struct ring *ring)
{
	return ring->hung_up < ring->counters.count ? ring->counters.items[ring->hung_up]->fd : -1;
}
