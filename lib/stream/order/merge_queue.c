#include "stream/order/merge_queue.h"

#include <unistd.h>

#include "base/io.h"
#include "stream/event.h"

#define CHUNK_SIZE (256 * KIB)
#define FILE_BUFFER_SIZE (96 * KIB) /* holds the largest entry */
#define FILES_PER_MERGE 128
#define PREFETCH_DISTANCE 512

struct chunk {
	size_t users; /* its runs, and the queue while it appends here */
	struct chunk *next_spare;
	uint8_t bytes[CHUNK_SIZE];
};

struct run {
	uint8_t *at, *end;
	struct chunk *chunk; /* NULL for a file */
	unsigned level;      /* 0 in memory; a file's is one above those merged into it */
	int fd;
	uint8_t *file_buffer;
	uint64_t file_offset, file_size;
};

struct head {
	uint64_t time, sequence;
	struct run *run;
};

typedef VECTOR(struct head) heap;

#define RUN_COST (sizeof(struct run) + 4 * sizeof(struct head))

struct runs {
	heap heads;
	bool top_was_taken; /* its entry is still in the caller's hands */
	/* The run being appended: in no heap yet. */
	struct chunk *chunk;
	uint8_t *open_start, *open_end;
	uint64_t open_time, sequence;

	struct chunk *spares;
	uint64_t memory_used, memory_allowed;
	bool failed;
};

static inline size_t entry_size(uint32_t record_size)
{
	return sizeof(struct run_entry) + round_up_8(record_size);
}

static inline bool precedes(const struct head *a, const struct head *b)
{
	return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

static inline void sift_down(heap *heads)
{
	struct head *items = heads->items, moving = items[0];
	size_t at = 0;

	for (size_t child = 1; child < heads->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heads->count && precedes(&items[child + 1], &items[child]);
		if (!precedes(&items[child], &moving))
			break;
		items[at] = items[child];
	}
	items[at] = moving;
}

static void heap_push(heap *heads, struct head head)
{
	size_t at = heads->count;

	vector_push(heads, head);
	for (; at && precedes(&head, &heads->items[(at - 1) / 2]); at = (at - 1) / 2)
		heads->items[at] = heads->items[(at - 1) / 2];
	heads->items[at] = head;
}

static void release_chunk(struct runs *runs, struct chunk *chunk)
{
	if (!chunk || --chunk->users)
		return;
	chunk->next_spare = runs->spares;
	runs->spares = chunk;
	runs->memory_used -= sizeof(*chunk);
}

static void destroy_run(struct runs *runs, struct run *run)
{
	if (run->chunk)
		release_chunk(runs, run->chunk);
	else
		(void)close(run->fd);
	runs->memory_used -= RUN_COST;
	free(run->file_buffer);
	free(run);
}

static void fail(struct runs *runs)
{
	if (!runs->failed)
		temp_report_failure();
	runs->failed = true;
}

static inline bool holds_entry(const struct run *run)
{
	size_t left = (size_t)(run->end - run->at);

	return left >= sizeof(struct run_entry) &&
	       left >= entry_size(((struct run_entry *)run->at)->size);
}

/* False at the end of the run. */
static bool refill(struct runs *runs, struct run *run)
{
	size_t kept = (size_t)(run->end - run->at);
	size_t wanted = min_u64(FILE_BUFFER_SIZE - kept, run->file_size - run->file_offset);

	if (!wanted)
		return false;
	memmove(run->file_buffer, run->at, kept);
	if (!read_all_at(run->fd, run->file_buffer + kept, wanted, run->file_offset)) {
		fail(runs);
		return false;
	}
	run->file_offset += wanted;
	run->at = run->file_buffer;
	run->end = run->at + kept + wanted;
	return true;
}

static inline void advance_top(struct runs *runs, heap *heads)
{
	struct run *run = heads->items[0].run;

	run->at += entry_size(((struct run_entry *)run->at)->size);
	/* A round is larger than the cache, and the hardware follows few interleaved runs. */
	__builtin_prefetch(run->at + PREFETCH_DISTANCE);
	if (likely(holds_entry(run)) || (!run->chunk && refill(runs, run))) {
		heads->items[0].time = ((struct run_entry *)run->at)->time;
	} else {
		heads->items[0] = heads->items[--heads->count];
		destroy_run(runs, run);
	}
	sift_down(heads);
}

static void add_run(struct runs *runs, struct run run, uint64_t sequence)
{
	struct run *stored = memory_copy(span_of(&run, sizeof(run)));

	runs->memory_used += RUN_COST;
	if (stored->chunk || refill(runs, stored))
		heap_push(&runs->heads,
			  (struct head){((struct run_entry *)stored->at)->time, sequence, stored});
	else
		destroy_run(runs, stored);
}

static inline void settle(struct runs *runs)
{
	if (runs->top_was_taken)
		advance_top(runs, &runs->heads);
	runs->top_was_taken = false;
	if (likely(runs->open_start == runs->open_end))
		return;
	runs->chunk->users++;
	add_run(runs,
		(struct run){.at = runs->open_start, .end = runs->open_end, .chunk = runs->chunk},
		runs->sequence++);
	runs->open_start = runs->open_end;
}

static void drain_into(struct runs *runs, heap *heads, struct run *file)
{
	struct buffer out = {0};

	while (heads->count) {
		const struct run_entry *entry = (struct run_entry *)heads->items[0].run->at;

		buffer_put(&out, entry, entry_size(entry->size));
		advance_top(runs, heads);
		if (out.size < CHUNK_SIZE && heads->count)
			continue;
		if (!runs->failed && write_all(file->fd, buffer_span(&out)))
			file->file_size += out.size;
		else
			fail(runs);
		out.size = 0;
	}
	buffer_free(&out);
}

/*
 * Merges the runs of one level into a file. A lower level holds only later arrivals, so the file
 * can take the place of its earliest run in the order of ties.
 */
static void merge_level(struct runs *runs, unsigned level)
{
	struct run file = {.level = level + 1, .fd = temp_open()};
	heap chosen = {0}, others = {0};
	uint64_t sequence = UINT64_MAX;

	if (file.fd < 0) {
		runs->failed = true;
		return;
	}
	vector_for_each(head, &runs->heads) {
		heap_push(head->run->level == level ? &chosen : &others, *head);
		if (head->run->level == level)
			sequence = min_u64(sequence, head->sequence);
	}
	vector_free(&runs->heads);
	runs->heads = others;
	drain_into(runs, &chosen, &file);
	vector_free(&chosen);
	file.at = file.end = file.file_buffer = memory_alloc(FILE_BUFFER_SIZE);
	add_run(runs, file, sequence);
}

static size_t count_level(const struct runs *runs, unsigned level)
{
	size_t count = 0;

	vector_for_each(head, &runs->heads)
		count += head->run->level == level;
	return count;
}

static void spill(struct runs *runs)
{
	unsigned level = 0;

	do
		merge_level(runs, level++);
	while (!runs->failed && count_level(runs, level) >= FILES_PER_MERGE);
}

static void start_chunk(struct runs *runs)
{
	release_chunk(runs, runs->chunk);
	runs->chunk = runs->spares ? runs->spares : memory_alloc(sizeof(struct chunk));
	if (runs->spares)
		runs->spares = runs->spares->next_spare;
	runs->chunk->users = 1;
	runs->memory_used += sizeof(struct chunk);
	runs->open_start = runs->open_end = runs->chunk->bytes;
}

static inline bool has_room(const struct runs *runs, size_t size)
{
	return size <= (size_t)(runs->chunk->bytes + CHUNK_SIZE - runs->open_end);
}

static void start_run(struct runs *runs, size_t size)
{
	settle(runs);
	if (runs->memory_used > runs->memory_allowed && !runs->failed)
		spill(runs);
	if (!has_room(runs, size))
		start_chunk(runs);
}

void runs_add(struct runs *runs, const struct record *record, uint64_t time)
{
	size_t size = entry_size(record->size);

	if (unlikely(time < runs->open_time || !has_room(runs, size)))
		start_run(runs, size);

	struct run_entry *entry = (struct run_entry *)runs->open_end;

	*entry = (struct run_entry){time, record->size, record->event->index};
	memcpy(entry + 1, record->data, record->size);
	runs->open_end += size;
	runs->open_time = time;
}

const struct run_entry *runs_take(struct runs *runs, uint64_t limit)
{
	settle(runs);
	if (!runs->heads.count || runs->heads.items[0].time > limit)
		return NULL;
	runs->top_was_taken = true;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a run leaves the heap before it is freed */
	return (struct run_entry *)runs->heads.items[0].run->at;
}

bool runs_failed(const struct runs *runs)
{
	return runs->failed;
}

struct runs *runs_create(uint64_t memory)
{
	struct runs *runs = memory_new(struct runs);

	runs->memory_allowed = memory - CHUNK_SIZE;
	start_chunk(runs);
	return runs;
}

void runs_destroy(struct runs *runs)
{
	vector_for_each(head, &runs->heads)
		destroy_run(runs, head->run);
	vector_free(&runs->heads);
	release_chunk(runs, runs->chunk);
	while (runs->spares) {
		struct chunk *chunk = runs->spares;

		runs->spares = chunk->next_spare;
		free(chunk);
	}
	free(runs);
}
