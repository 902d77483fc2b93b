#include "record/drain_ring.h"

#include <sys/mman.h>

#include "record/build_ids.h"

#define MMAP2_IDENTITY_OFFSET 40

/*
 * The kernel gives no build id to CPU-wide events, which do not ask, nor for the vDSO, for a file
 * whose first page is not in memory, or before Linux 5.12. We patch the MMAP2, because with a
 * separate BUILD_ID record stock perf loses the vDSO's symbols.
 */
static void complete_build_id(struct record *record, uint8_t *data)
{
	struct mmap_record mapping;

	/* Some kernels leave the flag set after they have served a listener that did ask. */
	if (!record->event->attr.build_id)
		record_set_misc(data, record->misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID);
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID || !mmap_parse(record, &mapping) ||
	    !(mapping.protection & PROT_EXEC))
		return;

	struct build_id id = build_id_of_mapping(&mapping);
	uint8_t *identity = data + MMAP2_IDENTITY_OFFSET;

	if (!id.size)
		return;
	record_set_misc(data, record->misc | PERF_RECORD_MISC_MMAP_BUILD_ID);
	store_u32(identity, 0);
	identity[0] = id.size;
	memcpy(identity + 4, id.bytes, BUILD_ID_MAX);
}

void drain_collect_loss(struct drain *drain, const struct ring *ring)
{
	struct ring_state *state = ring_state_of(drain, ring);
	uint64_t side_band_before = drain->lost.side_band;

	lost_collect(&drain->lost, ring, drain->newest, UINT64_MAX, &drain->synthesized);
	if (drain->lost.side_band != side_band_before)
		gaps_open(&drain->gaps,
			  state->overflowed ? state->last_before_overflow : state->newest);
	state->overflowed = false;
}

/* The ring may have dropped records after its newest one. */
static void note_overflow(struct drain *drain, const struct ring *ring)
{
	struct ring_state *state = ring_state_of(drain, ring);

	if (!state->overflowed)
		state->last_before_overflow = state->newest;
	state->overflowed = lost_is_per_counter(ring);
	if (state->overflowed || ring->kind != RING_SIDE_BAND)
		return;
	drain->lost.side_band_was_full = true;
	gaps_open(&drain->gaps, state->newest);
}

/* Returns false if the counters' exact counts will replace the record. */
static bool take_lost_record(struct drain *drain, const struct ring *ring,
			     const struct record *record, uint8_t *data)
{
	struct ring_state *state = ring_state_of(drain, ring);
	struct lost_record lost;

	if (drain->off_cpu && ring->kind == RING_SAMPLES)
		off_cpu_note_loss(drain->off_cpu, state->newest, record_time(record));
	drain->lost.may_have_overflowed = true;
	/* Readers that pair samples need to know where in the ring each gap is. */
	if (ring->kind == RING_SAMPLES && drain->tasks.plan->has_tracker &&
	    lost_is_per_counter(ring) && lost_parse(record, &lost)) {
		lost_collect(&drain->lost, ring, state->first_after_overflow, lost.count,
			     &drain->synthesized);
		return false;
	}
	note_overflow(drain, ring);
	if (state->overflowed)
		return false;
	if (lost_parse(record, &lost))
		lost_add(&drain->lost, ring->counters.items[0], lost.count);
	if (ring->kind == RING_SIDE_BAND)
		record_set_misc(data, MISC_LOST_SIDE_BAND);
	return true;
}

static void unname_if_in_gap(struct drain *drain, const struct record *record)
{
	int pid = gaps_unname(&drain->gaps, record, drain->header->events.items[0],
			      &drain->synthesized);

	/* Its FORK may be among the lost records, and its parent may be gone. */
	if (pid && gaps_are_open(&drain->gaps))
		known_tasks_add(&drain->tasks, pid);
}

/* Returns whether the record, whose bytes are at `data`, goes on to the queue. */
static bool process_record(struct drain *drain, const struct ring *ring, struct record *record,
			   uint8_t *data)
{
	if (unlikely(drain->skips_samples) && record->type == PERF_RECORD_SAMPLE)
		return false;
	if (unlikely(drain->reopener->by_kernel_id.count))
		reopener_restore(drain->reopener, record, data);
	if (unlikely(drain->dedup) && dedup_is_duplicate(drain->dedup, record))
		return false;
	if (unlikely(drain->preamble->folds_ids))
		record_set_id(record, data, record->event->ids.items[0]);
	if (unlikely(drain->tasks.watches_cgroup || record->type != PERF_RECORD_SAMPLE))
		known_tasks_watch(&drain->tasks, record, &drain->synthesized);
	if (record->type == PERF_RECORD_LOST && !take_lost_record(drain, ring, record, data))
		return false;
	if (record->type == PERF_RECORD_AUX)
		aux_drain_count(&drain->aux, record);
	if (record->type == PERF_RECORD_BPF_EVENT)
		bpf_scan_watch(&drain->bpf, record);
	if (record->type == PERF_RECORD_MMAP2)
		complete_build_id(record, data);
	if (unlikely(drain->gaps.count))
		unname_if_in_gap(drain, record);
	if (unlikely(drain->trims_stacks))
		stack_dumps_trim(&drain->stack_dumps, record, data);
	if (unlikely(drain->off_cpu) && off_cpu_consume(drain->off_cpu, record))
		return false;
	drain->samples += record->type == PERF_RECORD_SAMPLE;
	if (likely(!drain->overwrite))
		return true;
	if (ring->kind == RING_BACKWARD)
		overwrite_add_to_snapshot(drain->overwrite, record);
	else
		overwrite_add_side_band(drain->overwrite, record);
	return false;
}

/* The kernel stamps a LOST a moment later than the record that follows it. */
static uint64_t time_of_next(const struct drain *drain, struct span rest, uint64_t otherwise)
{
	struct record next;

	return header_next_record(drain->header, &rest, &next) ? record_time(&next) ?: otherwise
							       : otherwise;
}

void drain_ring(struct drain *drain, struct ring *ring)
{
	struct ring_state *state = ring_state_of(drain, ring);
	size_t start = drain->batch.size;
	struct record record;

	ring_read(ring, &drain->batch);
	if (drain->batch.size == start)
		return;

	uint8_t *end = drain->batch.data + start;
	struct span rest = span_of(end, drain->batch.size - start);

	state->nearly_full = ring->peak > ring->size - ring->size / 8;
	drain->lost.may_have_overflowed |= rest.size + RECORD_MAX_SIZE > ring->size;
	while (header_next_record(drain->header, &rest, &record)) {
		if (unlikely(!record.event))
			continue;

		uint64_t time = record_time(&record);

		if (unlikely(record.type == PERF_RECORD_LOST))
			state->first_after_overflow = time_of_next(drain, rest, time);
		if (process_record(drain, ring, &record, (uint8_t *)record.data))
			record_move_to(&end, &record);
		state->newest = max_u64(state->newest, time);
	}
	drain->batch.size = (size_t)(end - drain->batch.data);
	drain->newest = max_u64(drain->newest, state->newest);
	/* The LOST record comes only with the next record, and samples need their names now. */
	if (state->nearly_full && ring->kind == RING_SIDE_BAND)
		note_overflow(drain, ring);
}
