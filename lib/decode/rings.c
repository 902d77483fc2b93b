#include "decode/rings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/temp.h"

#define READ_SIZE (64 * KIB)
#define MOST_PADDING 7
#define AUX_FLAG_UNFRAMED 0x100
/* Two snapshots that have fewer bytes in common are taken not to overlap. */
#define LEAST_OVERLAP 32
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

struct aux_span {
	struct aux_record aux;
	int32_t cpu, tid;
};

static void fail(struct trace_rings *rings)
{
	if (!rings->failed)
		temp_report_failure();
	rings->failed = true;
}

static uint64_t owner_key(int32_t cpu, int32_t tid)
{
	return cpu >= 0 ? (uint64_t)cpu : 1ULL << 32 | (uint32_t)tid;
}

struct trace_ring *trace_rings_find(const struct trace_rings *rings, int32_t cpu, int32_t tid)
{
	struct trace_ring *ring = map_get(&rings->by_owner, owner_key(cpu, tid));

	return ring ? ring : map_get(&rings->by_owner, owner_key(-1, tid));
}

static void store(void *context, struct span piece)
{
	struct trace_rings *rings = context;

	if (!rings->failed && !write_all_at(rings->fd, piece, rings->file_size))
		fail(rings);
	rings->file_size += piece.size;
}

void trace_rings_add_payload(struct trace_rings *rings, const struct record *record)
{
	struct auxtrace_record trace;

	if (!auxtrace_parse(record, &trace) || !record->payload.size || rings->failed)
		return;
	if (!rings->has_file) {
		rings->fd = temp_open();
		rings->has_file = rings->fd >= 0;
		rings->failed = !rings->has_file;
	}

	struct trace_ring *ring = map_get(&rings->by_owner, owner_key(trace.cpu, trace.tid));

	if (!ring) {
		ring = memory_new(struct trace_ring);
		ring->cpu = trace.cpu < 0 ? -1 : trace.cpu;
		ring->tid = trace.cpu < 0 ? trace.tid : -1;
		vector_push(&rings->all, ring);
		map_put(&rings->by_owner, owner_key(trace.cpu, trace.tid), ring);
	}
	vector_push(&ring->extents,
		    (struct extent){rings->file_size, trace.offset, record->payload.size,
				    trace.reference, RING_MORE});
	record_payload_each(record, store, rings);
}

/* Each span of CoreSight trace starts afresh. For the other kinds only a loss matters. */
void trace_rings_add_aux(struct trace_rings *rings, const struct record *record,
			 const struct auxtrace_info *info)
{
	struct aux_record aux;
	struct sample trailer;

	if (!aux_parse(record, &aux))
		return;
	trailer_parse(record, &trailer);
	rings->announced += aux.size;
	if (info->kind == AUXTRACE_CORESIGHT ||
	    (aux.flags & PERF_AUX_FLAG_TRUNCATED && !info->snapshot))
		vector_push(&rings->spans, (struct aux_span){aux, trailer.cpu, trailer.tid});
}

/* The longest end of `earlier` with which `later` seems to start, by rolling hashes of both. */
static size_t longest_overlap(struct span earlier, struct span later)
{
	uint64_t head = 0, tail = 0, power = 1;
	size_t longest = 0;

	for (size_t size = 1; size <= min_u64(earlier.size, later.size); size++) {
		head = head * HASH_FACTOR + later.data[size - 1];
		tail += power * earlier.data[earlier.size - size];
		power *= HASH_FACTOR;
		if (head == tail && size >= LEAST_OVERLAP)
			longest = size;
	}
	return longest;
}

static bool overlaps_by(struct span earlier, struct span later, uint64_t size)
{
	return size && size <= min_u64(earlier.size, later.size) &&
	       memcmp(earlier.data + earlier.size - size, later.data, size) == 0;
}

/*
 * Where in `earlier` the snapshot `later` starts, and how many bytes they share; 0 for none. Once a
 * buffer has wrapped its offsets say little, so `hint`, their difference, is only tried first.
 */
static size_t find_overlap(struct span earlier, struct span later, uint64_t hint, size_t *start)
{
	size_t zeros = 0;

	/* Zeros at the end are padding, unless the later snapshot has them too. */
	for (; zeros < MOST_PADDING && earlier.size && !earlier.data[earlier.size - 1]; zeros++)
		earlier.size--;

	size_t shared = earlier.size - hint;

	if (!overlaps_by(earlier, later, shared))
		shared = longest_overlap(earlier, later);
	if (!overlaps_by(earlier, later, shared))
		return 0;
	*start = earlier.size - shared;
	for (; zeros && shared < later.size && !later.data[shared]; zeros--)
		shared++;
	return shared;
}

static void skip_bytes(struct extent *extent, uint64_t size)
{
	extent->position += size;
	extent->offset += size;
	extent->size -= size;
}

/* `whole` is the earlier snapshot as it came, and `earlier` what has been kept of it. */
static void join_snapshots(struct trace_rings *rings, struct extent whole, struct extent *earlier,
			   struct extent *later)
{
	/* Mapping the file anew for each pair keeps only that pair resident. */
	const uint8_t *file = mmap(NULL, rings->file_size, PROT_READ, MAP_SHARED, rings->fd, 0);
	size_t start = 0;

	if (file == MAP_FAILED) {
		fail(rings);
		return;
	}

	size_t shared = find_overlap(span_of(file + whole.position, whole.size),
				     span_of(file + later->position, later->size),
				     later->offset - whole.offset, &start);

	(void)munmap((void *)file, rings->file_size);
	if (shared) {
		earlier->size -= min_u64(earlier->size, whole.size - start - shared);
		skip_bytes(later, shared);
	} else if (whole.offset + whole.size - later->offset <= MOST_PADDING) {
		earlier->size -= min_u64(earlier->size, whole.offset + whole.size - later->offset);
	} else {
		later->before = RING_RESTART;
	}
}

static void join_payloads(struct trace_rings *rings, struct trace_ring *ring, bool snapshot)
{
	struct extent whole = ring->extents.items[0];

	for (size_t i = 1; i < ring->extents.count && !rings->failed; i++) {
		struct extent *later = &ring->extents.items[i], *earlier = later - 1, next = *later;
		uint64_t end = earlier->offset + earlier->size;

		if (snapshot)
			join_snapshots(rings, whole, earlier, later);
		else if (later->offset > end)
			later->before = RING_LOST;
		else if (end - later->offset <= min_u64(MOST_PADDING, earlier->size))
			earlier->size -= end - later->offset;
		whole = next;
	}
}

static int by_offset(const void *a, const void *b)
{
	uint64_t left = ((const struct extent *)a)->offset,
		 right = ((const struct extent *)b)->offset;

	return (left > right) - (left < right);
}

static void add_cuts(struct trace_ring *ring, const struct aux_record *aux, bool starts_afresh)
{
	uint64_t end = aux_end_offset(aux);
	bool lost = aux->flags & PERF_AUX_FLAG_TRUNCATED;

	ring->unframed |= !!(aux->flags & AUX_FLAG_UNFRAMED);
	if (starts_afresh)
		vector_push(&ring->cuts,
			    (struct extent){.offset = end - aux->size, .before = RING_RESTART});
	vector_push(&ring->cuts,
		    (struct extent){.offset = end, .before = lost ? RING_LOST : RING_RESTART});
}

/* Two marks with no bytes between them count as one, the graver. */
static void append(extents *list, struct extent extent)
{
	struct extent *last = list->count ? &list->items[list->count - 1] : NULL;

	if (last && !last->size) {
		extent.before = extent.before > last->before ? extent.before : last->before;
		list->count--;
	}
	vector_push(list, extent);
}

static void apply_cuts(struct trace_ring *ring)
{
	extents result = {0};
	size_t next = 0;

	vector_sort(&ring->cuts, by_offset);
	vector_for_each(extent, &ring->extents) {
		for (; next < ring->cuts.count; next++) {
			const struct extent *cut = &ring->cuts.items[next];
			struct extent head = *extent;

			if (cut->offset > extent->offset + extent->size)
				break;
			head.size = cut->offset > extent->offset ? cut->offset - extent->offset : 0;
			append(&result, head);
			skip_bytes(extent, head.size);
			extent->before = cut->before;
		}
		append(&result, *extent);
	}
	vector_free(&ring->extents);
	vector_free(&ring->cuts);
	ring->extents = result;
}

void trace_rings_join(struct trace_rings *rings, const struct auxtrace_info *info)
{
	vector_for_each(span, &rings->spans) {
		struct trace_ring *ring = trace_rings_find(rings, span->cpu, span->tid);

		if (ring)
			add_cuts(ring, &span->aux, info->kind == AUXTRACE_CORESIGHT);
	}
	vector_free(&rings->spans);
	vector_for_each(ring, &rings->all) {
		join_payloads(rings, *ring, info->snapshot);
		apply_cuts(*ring);
	}
}

enum ring_status trace_ring_read(struct trace_rings *rings, struct trace_ring *ring)
{
	if (ring->next_extent == ring->extents.count || rings->failed) {
		ring->finished = true;
		return RING_WAIT;
	}

	struct extent *extent = &ring->extents.items[ring->next_extent];
	enum ring_status before = extent->before;

	if (extent->offset > ring->stop_offset)
		return RING_WAIT;
	if (before != RING_MORE) {
		extent->before = RING_MORE;
		ring->window.size = ring->at = 0;
		return before;
	}

	size_t size = min_u64(extent->size, READ_SIZE);

	if (ring->stop_offset != UINT64_MAX)
		size = min_u64(size, ring->stop_offset - extent->offset);
	if (!size && extent->size)
		return RING_WAIT;
	ring->window.size -= ring->at;
	if (ring->at)
		memmove(ring->window.data, ring->window.data + ring->at, ring->window.size);
	ring->at = 0;
	if (!read_all_at(rings->fd, buffer_extend(&ring->window, size), size, extent->position)) {
		ring->window.size = 0;
		fail(rings);
	}
	skip_bytes(extent, size);
	ring->end_offset = extent->offset;
	ring->reference = extent->reference;
	ring->next_extent += !extent->size;
	rings->bytes_read += size;
	diag_progress("decoding", rings->bytes_read, rings->file_size);
	return RING_MORE;
}

void trace_rings_free(struct trace_rings *rings)
{
	vector_for_each(ring, &rings->all) {
		vector_free(&(*ring)->extents);
		vector_free(&(*ring)->cuts);
		buffer_free(&(*ring)->window);
	}
	vector_free(&rings->all);
	vector_free(&rings->spans);
	map_free_with_values(&rings->by_owner);
	if (rings->has_file)
		(void)close(rings->fd);
	*rings = (struct trace_rings){0};
}
