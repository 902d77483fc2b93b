#include "record/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"
#include "stream/record.h"

#define DEFAULT_RING_SIZE (512 * KIB) /* what kernel.perf_event_mlock_kb allows by default */
#define SIDE_BAND_RING_SIZE (256 * KIB)
#define BUSY_RING_SIZE (4 * MIB)
#define BUSY_RINGS_TOTAL (64 * MIB)
#define MAX_DUMPS_RING_SIZE (16 * MIB) /* a quarter of a second at 1000 Hz */
#define MAX_DUMPS_RINGS_TOTAL (512 * MIB)
#define MIN_STACK_DUMPS 4

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static enum ring_kind kind_of(const struct counter *counter)
{
	if (counter->planned->is_tracker)
		return RING_SIDE_BAND;
	return planned_attr(counter->planned)->write_backward ? RING_BACKWARD : RING_SAMPLES;
}

static int thread_of(const struct counter *counter)
{
	return counter->cpu < 0 ? counter->tid : -1;
}

static struct ring *find_ring(const ring_set *rings, enum ring_kind kind,
			      const struct counter *counter)
{
	vector_for_each(ring, rings) {
		if (ring->kind == kind && ring->cpu == counter->cpu &&
		    ring->tid == thread_of(counter))
			return ring;
	}
	return NULL;
}

static void add_counter(ring_set *rings, enum ring_kind kind, struct counter *counter)
{
	struct ring *ring = find_ring(rings, kind, counter);

	if (!ring) {
		vector_push(rings, (struct ring){.kind = kind,
						 .cpu = counter->cpu,
						 .tid = thread_of(counter)});
		ring = &rings->items[rings->count - 1];
	}
	vector_push(&ring->counters, counter);
	/* The AUX area belongs to the event whose descriptor is mapped. */
	if (planned_evsel(counter->planned)->trace) {
		ring->counters.items[ring->counters.count - 1] = ring->counters.items[0];
		ring->counters.items[0] = counter;
	}
}

static int compare_rings(const void *a, const void *b)
{
	const struct ring *left = a, *right = b;

	return left->kind != right->kind ? (int)left->kind - (int)right->kind
					 : left->cpu - right->cpu;
}

static void assign_counters(ring_set *rings, const struct counters *counters, bool share)
{
	vector_for_each(counter, &counters->all) {
		if (kind_of(counter) != RING_SIDE_BAND)
			add_counter(rings, kind_of(counter), counter);
	}
	vector_for_each(counter, &counters->all) {
		if (kind_of(counter) != RING_SIDE_BAND)
			continue;

		bool joins = share && find_ring(rings, RING_SAMPLES, counter);

		add_counter(rings, joins ? RING_SAMPLES : RING_SIDE_BAND, counter);
	}
	vector_sort(rings, compare_rings);
}

static bool map_ring(struct ring *ring, size_t size, bool share)
{
	const struct counter *owner = ring->counters.items[0];

	if (ring->kind == RING_SIDE_BAND && share)
		size = max_u64(min_u64(size / 2, SIDE_BAND_RING_SIZE), page_size());
	else if (ring->kind == RING_SIDE_BAND)
		size = max_u64(planned_attr(owner->planned)->context_switch ? size : 0,
			       max_u64(SIDE_BAND_RING_SIZE, page_size()));

	/* The kernel overwrites only a ring that is mapped read-only. */
	void *pages = mmap(NULL, page_size() + size,
			   PROT_READ | (ring->kind == RING_BACKWARD ? 0 : PROT_WRITE), MAP_SHARED,
			   owner->fd, 0);

	if (pages == MAP_FAILED)
		return false;
	ring->control = pages;
	ring->data = (const uint8_t *)pages + page_size();
	ring->size = size;
	return !planned_evsel(owner->planned)->trace ||
	       aux_area_map(&ring->aux, owner, pages, page_size() + size);
}

/* With `share`, side-band records go into the sample rings, to save locked memory. */
static bool try_size(ring_set *rings, const struct counters *counters, size_t size, bool share)
{
	assign_counters(rings, counters, share);
	vector_for_each(ring, rings) {
		if (!map_ring(ring, size, share)) {
			int cause = errno;

			rings_unmap(rings);
			errno = cause;
			return false;
		}
	}
	return true;
}

/* Tracepoints and stack dumps can fill the default ring within one time slice. */
static size_t default_size(const struct counters *counters)
{
	uint64_t cpu_count = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	size_t size = DEFAULT_RING_SIZE, total = BUSY_RINGS_TOTAL;

	vector_for_each(counter, &counters->all) {
		const struct perf_event_attr *attr = planned_attr(counter->planned);

		if (planned_evsel(counter->planned)->trims_stacks) {
			size = MAX_DUMPS_RING_SIZE;
			total = MAX_DUMPS_RINGS_TOTAL;
			break;
		}
		if (attr->write_backward)
			return DEFAULT_RING_SIZE;
		if (attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER))
			size = BUSY_RING_SIZE;
	}
	while (size > DEFAULT_RING_SIZE && size * cpu_count > total)
		size /= 2;
	return size;
}

/* The kernel drops a record that is larger than its ring, and silently so for a backward ring. */
static size_t min_size(const struct counters *counters)
{
	size_t size = page_size();

	vector_for_each(counter, &counters->all) {
		const struct perf_event_attr *attr = planned_attr(counter->planned);

		while (attr->sample_type & PERF_SAMPLE_STACK_USER &&
		       size < MIN_STACK_DUMPS * attr->sample_stack_user)
			size *= 2;
	}
	return size;
}

static char *explain_mmap_error(int cause)
{
	struct buffer text = {0};
	struct rlimit limit = {0};

	if (cause != EPERM)
		return string_copy(strerror(cause));
	(void)getrlimit(RLIMIT_MEMLOCK, &limit);

	const char *allowance = fs_read(&text, "/proc/sys/kernel/perf_event_mlock_kb");
	char *explanation = string_format(
		"a user's rings may lock kernel.perf_event_mlock_kb (%s KiB) for each CPU, plus the "
		"memlock limit (%llu KiB); raise either (sysctl, ulimit -l), end other recorders, "
		"or grant CAP_IPC_LOCK",
		allowance ? allowance : "516", (unsigned long long)(limit.rlim_cur / KIB));

	buffer_free(&text);
	return explanation;
}

static bool redirect_counters(const ring_set *rings)
{
	vector_for_each(ring, rings) {
		for (size_t i = 1; i < ring->counters.count; i++) {
			const struct counter *counter = ring->counters.items[i];

			if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT,
				  ring->counters.items[0]->fd) == 0)
				continue;
			diag_fail("%s: cannot share a ring with %s: %s; record them separately",
				  planned_evsel(counter->planned)->name,
				  planned_evsel(ring->counters.items[0]->planned)->name,
				  strerror(errno));
			return false;
		}
	}
	return true;
}

bool rings_map(ring_set *rings, const struct counters *counters, uint64_t chosen_pages)
{
	size_t promised = chosen_pages ? chosen_pages * page_size() : DEFAULT_RING_SIZE;
	size_t size = chosen_pages ? promised : default_size(counters);
	size_t least = min_size(counters);
	int cause = 0;

	if (size < least) {
		diag_warn("-m: rings of %zu KiB are too small for these stack dumps, so they get "
			  "%zu KiB",
			  size / KIB, least / KIB);
		promised = size = least;
	}
	for (; size >= least; size /= 2) {
		if (try_size(rings, counters, size, false) ||
		    (size <= promised && try_size(rings, counters, size, true)))
			break;
		cause = errno;
		if (cause != EPERM && cause != ENOMEM)
			break;
	}
	if (!rings->count || size < promised) {
		char *explanation = explain_mmap_error(cause);

		if (rings->count)
			diag_warn("the rings are clamped from %zu KiB to %zu KiB each: %s",
				  promised / KIB, size / KIB, explanation);
		else
			diag_fail("cannot map a ring buffer: %s", explanation);
		free(explanation);
	}
	if (!rings->count)
		return false;
	diag_verbose("%zu descriptors write to %zu rings of up to %zu KiB", counters->all.count,
		     rings->count, size / KIB);
	return redirect_counters(rings);
}

void rings_unmap(ring_set *rings)
{
	vector_for_each(ring, rings) {
		aux_area_unmap(&ring->aux);
		if (ring->control)
			(void)munmap(ring->control, page_size() + ring->size);
		vector_free(&ring->counters);
	}
	vector_free(rings);
}

static uint64_t load_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_load_head(struct ring *ring)
{
	ring->head = load_head(ring);
}

/* Positions are the kernel's unsigned longs, which wrap at 32 bits on some machines. */
static size_t distance(uint64_t from, uint64_t to)
{
	return (unsigned long)(to - from);
}

static void copy_out(const struct ring *ring, uint64_t position, size_t size, struct buffer *out)
{
	size_t start = position & (ring->size - 1);
	size_t before_wrap = min_u64(size, ring->size - start);

	buffer_put(out, ring->data + start, before_wrap);
	buffer_put(out, ring->data, size - before_wrap);
}

/* Copies the unread records, newest first. Returns how many bytes the kernel wrote meanwhile. */
static size_t copy_backward(const struct ring *ring, struct buffer *copy)
{
	copy->size = 0;
	copy_out(ring, ring->head, min_u64(distance(ring->head, ring->tail), ring->size), copy);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return distance(load_head(ring), ring->head);
}

/*
 * Pausing a ring loses events, so we copy while the kernel keeps writing, and discard the oldest
 * records that it may have overwritten. The ring is paused only if the kernel outruns the copy.
 */
void ring_peek(struct ring *ring, struct buffer *out)
{
	int fd = ring->counters.items[0]->fd;
	struct buffer copy = {0};
	VECTOR(struct span) records = {0};
	size_t moved = copy_backward(ring, &copy), largest = 0;

	if (moved > ring->size / 4 && ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1) == 0) {
		ring_load_head(ring);
		moved = copy_backward(ring, &copy);
		(void)ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	}
	for (size_t at = 0, size; at + RECORD_HEADER_SIZE <= copy.size; at += size) {
		size = record_size_at(copy.data + at);
		largest = max_u64(largest, size);
		/* Two more records may be half written: one, and one from an interrupt. */
		if (size < RECORD_HEADER_SIZE || at + size > copy.size ||
		    at + size + moved + 2 * largest > ring->size)
			break;
		vector_push(&records, span_of(copy.data + at, size));
	}
	while (records.count)
		buffer_put_span(out, records.items[--records.count]);
	vector_free(&records);
	buffer_free(&copy);
}

void ring_read(struct ring *ring, struct buffer *out)
{
	if (ring->head == ring->tail)
		return;
	if (ring->kind == RING_BACKWARD) {
		ring_peek(ring, out);
	} else {
		copy_out(ring, ring->tail, distance(ring->tail, ring->head), out);
		__atomic_store_n(&ring->control->data_tail, ring->head, __ATOMIC_RELEASE);
		ring->peak = distance(ring->tail, load_head(ring));
	}
	ring->tail = ring->head;
}
