/*
 * The AUX area of a ring, into which the hardware writes trace.
 *
 * A writable area streams: when it is full, the kernel disables the event and marks the next AUX
 * record as truncated. A read-only one, for snapshots, overwrites its oldest trace. An offset
 * counts all the bytes that the area has ever held.
 */
#pragma once

#include "record/counters.h"

#define AUX_SAVED_SIZE 512

struct aux_area {
	const struct counter *owner; /* NULL for a ring without trace */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t tail;                 /* the offset up to which trace has been read */
	uint8_t saved[AUX_SAVED_SIZE]; /* for snapshots: the bytes just before `tail` */
	bool had_trace;                /* at the last reading */
};

/* `ring_size` includes the control page. On failure, returns false and sets errno. */
bool aux_area_map(struct aux_area *area, const struct counter *owner,
		  struct perf_event_mmap_page *control, size_t ring_size);
void aux_area_unmap(struct aux_area *area);
/*
 * Appends one AUXTRACE with the unread trace as its payload, or nothing if there is none. A
 * snapshot keeps the newest `most` bytes, and needs the events disabled.
 */
void aux_area_read(struct aux_area *area, uint32_t index, uint64_t most, struct buffer *out);
