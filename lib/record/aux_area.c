#include "record/aux_area.h"

#include <sys/mman.h>

#include "stream/encode.h"

#define BTS_ENTRY_SIZE 24

bool aux_area_map(struct aux_area *area, const struct counter *owner,
		  struct perf_event_mmap_page *control, size_t ring_size)
{
	const struct evsel *evsel = planned_evsel(owner->planned);

	control->aux_offset = ring_size;
	control->aux_size = evsel->aux_size;

	void *pages = mmap(NULL, evsel->aux_size, PROT_READ | (evsel->snapshots ? 0 : PROT_WRITE),
			   MAP_SHARED, owner->fd, (off_t)ring_size);

	if (pages != MAP_FAILED)
		*area = (struct aux_area){
			.owner = owner, .control = control, .data = pages, .size = evsel->aux_size};
	return pages != MAP_FAILED;
}

void aux_area_unmap(struct aux_area *area)
{
	if (area->owner)
		(void)munmap((void *)area->data, area->size);
}

/* Returns whether the saved bytes have changed. */
static bool save_bytes_before(struct aux_area *area, uint64_t offset)
{
	bool changed = false;

	for (size_t i = 0; i < AUX_SAVED_SIZE; i++) {
		uint8_t byte = area->data[(offset - AUX_SAVED_SIZE + i) & (area->size - 1)];

		changed |= area->saved[i] != byte;
		area->saved[i] = byte;
	}
	return changed;
}

/*
 * In snapshot mode, Intel's drivers give only a position in the area. The trace has gone all the
 * way round if it has overwritten the newest bytes of the last snapshot.
 */
static uint64_t snapshot_end(struct aux_area *area, uint64_t head)
{
	uint64_t end = area->tail + ((head - area->tail) & (area->size - 1));

	if (head >= area->size && head >= end)
		end = head;
	else if (save_bytes_before(area, area->tail))
		end += area->size;
	(void)save_bytes_before(area, end);
	return end;
}

/* Intel's decoders complete a short timestamp, or place a payload in time, by this. */
static uint64_t reference_now(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

void aux_area_read(struct aux_area *area, uint32_t index, uint64_t most, struct buffer *out)
{
	const struct evsel *evsel = planned_evsel(area->owner->planned);
	uint64_t head = __atomic_load_n(&area->control->aux_head, __ATOMIC_ACQUIRE);
	/* The kernel's positions are unsigned longs, which wrap at 32 bits on some machines. */
	uint64_t end = evsel->snapshots ? snapshot_end(area, head)
					: area->tail + (unsigned long)(head - area->tail);
	uint64_t start = end - min_u64(end - area->tail, min_u64(area->size, most));
	size_t position = start & (area->size - 1);
	size_t before_wrap = min_u64(end - start, area->size - position);
	size_t after_wrap = end - start - before_wrap;

	if (start == end)
		return;
	/* BTS leaves the end of the area unused, and a snapshot may begin inside an entry. */
	if (evsel->trace == AUXTRACE_INTEL_BTS) {
		size_t partial = min_u64(before_wrap, (BTS_ENTRY_SIZE - position % BTS_ENTRY_SIZE) %
							      BTS_ENTRY_SIZE);

		start += partial;
		position += partial;
		before_wrap = (before_wrap - partial) / BTS_ENTRY_SIZE * BTS_ENTRY_SIZE;
	}

	size_t size = before_wrap + after_wrap, padding = -size & 7;
	size_t record = encode_begin(out, RECORD_AUXTRACE, 0);

	buffer_put_u64(out, size + padding);
	buffer_put_u64(out, start);
	buffer_put_u64(out, reference_now());
	buffer_put_u32(out, index);
	buffer_put_u32(out, (uint32_t)area->owner->tid);
	buffer_put_u32(out, (uint32_t)area->owner->cpu);
	encode_end(out, record);
	buffer_put(out, area->data + position, before_wrap);
	buffer_put(out, area->data, after_wrap);
	buffer_fill(out, 0, padding);
	area->tail = end;
	if (!evsel->snapshots)
		__atomic_store_n(&area->control->aux_tail, head, __ATOMIC_RELEASE);
}
