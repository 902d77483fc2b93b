#include "record/aux_drain.h"

#include <inttypes.h>

#include "base/diag.h"
#include "record/auxtrace_info.h"
#include "stream/sideband.h"

static const struct aux_area *first_area(const struct aux_drain *drain)
{
	vector_for_each(ring, drain->rings) {
		if (ring->aux.owner)
			return &ring->aux;
	}
	return NULL;
}

void aux_drain_describe(const struct aux_drain *drain, struct buffer *out)
{
	if (first_area(drain))
		auxtrace_describe(first_area(drain), drain->settings, out);
}

void aux_drain_count(struct aux_drain *drain, const struct record *record)
{
	struct aux_record aux;

	if (!aux_parse(record, &aux))
		return;
	drain->spans++;
	drain->truncated += !!(aux.flags & PERF_AUX_FLAG_TRUNCATED);
	drain->partial += !!(aux.flags & PERF_AUX_FLAG_PARTIAL);
	drain->collisions += !!(aux.flags & PERF_AUX_FLAG_COLLISION);
}

static void pause_trace(const struct ring *ring, bool paused)
{
	vector_for_each(counter, &ring->counters) {
		if (planned_evsel((*counter)->planned)->trace)
			counter_pause(*counter, paused);
	}
}

/* Returns whether the area had trace. */
static bool move_trace(struct aux_drain *drain, struct queue *queue, struct ring *ring)
{
	aux_area_read(&ring->aux, (uint32_t)(ring - drain->rings->items),
		      drain->settings->sampling.snapshot_size ?: UINT64_MAX, &drain->record);

	size_t size = drain->record.size;

	drain->bytes += size;
	queue_force_push(queue, &drain->record);
	return size;
}

void aux_drain_snapshot(struct aux_drain *drain, struct queue *queue)
{
	if (!drain->settings->sampling.snapshots)
		return;
	drain->snapshots++;
	/* All stop before any is read, so that the CPUs' snapshots end together. */
	vector_for_each(ring, drain->rings)
		pause_trace(ring, true);
	vector_for_each(ring, drain->rings) {
		if (ring->aux.owner)
			(void)move_trace(drain, queue, ring);
	}
	vector_for_each(ring, drain->rings)
		pause_trace(ring, false);
}

void aux_drain_pass(struct aux_drain *drain, struct queue *queue, bool last)
{
	if (last && drain->settings->snapshot_at_exit)
		aux_drain_snapshot(drain, queue);
	vector_for_each(ring, drain->rings) {
		if (!ring->aux.owner || drain->settings->sampling.snapshots)
			continue;
		if (!last && queue_is_full(queue)) {
			drain->was_held_back = true;
			return;
		}

		bool has_trace = move_trace(drain, queue, ring);

		/* A full area disables its events, and may do so just after it was read. */
		if (has_trace || ring->aux.had_trace)
			pause_trace(ring, false);
		ring->aux.had_trace = has_trace;
	}
}

void aux_drain_report(const struct aux_drain *drain)
{
	if (!first_area(drain))
		return;
	if (drain->truncated)
		diag_alert("lost hardware trace after %" PRIu64 " of %" PRIu64 " spans because %s",
			   drain->truncated, drain->spans,
			   drain->was_held_back
				   ? "the reader fell behind; raise --buffer, or trace less"
				   : "the AUX area was full; raise -m ,AUX_PAGES, or trace less");
	if (drain->partial)
		diag_alert("%" PRIu64 " of %" PRIu64
			   " spans of hardware trace have gaps, as when a "
			   "virtual machine ran",
			   drain->partial, drain->spans);
	if (drain->collisions)
		diag_alert("samples collided and were lost in %" PRIu64 " of %" PRIu64
			   " spans of hardware trace; raise -c",
			   drain->collisions, drain->spans);
	if (drain->settings->sampling.snapshots && !drain->snapshots)
		diag_warn("no snapshot was asked for, so the stream has no trace; send SIGUSR2, or "
			  "give -Se for one at the end");
	diag_verbose("recorded %" PRIu64 " bytes of hardware trace", drain->bytes);
}
