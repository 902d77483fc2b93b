/*
 * A stream's trace, kept in a temporary file, and read back as one run of bytes for each ring.
 *
 * Add every AUXTRACE and AUX record, in any order relative to each other, and call
 * trace_rings_join(). That drops padding and what snapshots repeat, and marks the places where the
 * bytes do not follow on. A decoder then reads each ring through a small window, so memory follows
 * the number of payloads and not their size. A zeroed structure is empty.
 */
#pragma once

#include "auxtrace/info.h"
#include "base/map.h"
#include "stream/sample.h"
#include "stream/sideband.h"

enum ring_status {
	RING_MORE,    /* the window has grown */
	RING_RESTART, /* the next bytes start afresh, as a snapshot does; the window is empty */
	RING_LOST,    /* the same, because trace was lost */
	RING_WAIT,    /* nothing is left before `stop_offset`, or at all */
};

/* Consecutive bytes of a ring. */
struct extent {
	uint64_t position; /* in the temporary file */
	uint64_t offset, size, reference;
	enum ring_status before;
};

typedef VECTOR(struct extent) extents;

struct trace_ring {
	int32_t cpu, tid; /* cpu is -1 for the ring of a thread */
	bool unframed;    /* CoreSight trace of one CPU, without frames */
	extents extents, cuts;
	size_t next_extent;

	struct buffer window;
	size_t at;            /* the first byte of the window that the decoder has not used */
	uint64_t end_offset;  /* in the ring, of the window's end */
	uint64_t reference;   /* of the payload that was read last */
	uint64_t stop_offset; /* nothing is read from here on */
	bool finished;        /* a read found the end */

	int32_t unannounced_tid; /* ran on its CPU since the last AUX record, or 0 */
	uint64_t time;           /* of the trace that comes next; its decoder sets it */
	void *decoder;           /* that decoder's state */
};

struct trace_rings {
	VECTOR(struct trace_ring *) all;
	struct map by_owner;
	VECTOR(struct aux_span) spans;
	uint64_t announced; /* bytes, by AUX records */
	int fd;
	uint64_t file_size, bytes_read;
	bool has_file, failed; /* a failure has been reported */
};

void trace_rings_add_payload(struct trace_rings *rings, const struct record *record);
void trace_rings_add_aux(struct trace_rings *rings, const struct record *record,
			 const struct auxtrace_info *info);
void trace_rings_join(struct trace_rings *rings, const struct auxtrace_info *info);
void trace_rings_free(struct trace_rings *rings);
/* The ring of that CPU, or else of that thread, or NULL. */
struct trace_ring *trace_rings_find(const struct trace_rings *rings, int32_t cpu, int32_t tid);

/* Drops the used bytes from the window, and reads on. */
enum ring_status trace_ring_read(struct trace_rings *rings, struct trace_ring *ring);

static inline struct cursor trace_ring_unused(const struct trace_ring *ring)
{
	struct cursor window = cursor_over(buffer_span(&ring->window));

	cursor_skip(&window, ring->at);
	return window;
}

/* Where the bytes that an AUX record announces end. */
static inline uint64_t aux_end_offset(const struct aux_record *aux)
{
	return aux->offset + (aux->flags & PERF_AUX_FLAG_OVERWRITE ? 0 : aux->size);
}
