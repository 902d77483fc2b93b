#include "stream/order/merge_queue.h"

#include <unistd.h>

#include "base/io.h"
#include "base/temp.h"
#include "stream/event.h"

#define CHUNK_SIZE (256 * KIB)
#define FILE_BUFFER_SIZE (96 * KIB) /* holds the largest entry */
#define FILES_PER_MERGE 128
#define PREFETCH_DISTANCE 512
#define PREFETCHED_SAMPLES 3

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

struct merge_queue {
	heap heads;
	bool top_was_taken; /* the caller is still using its entry */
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
	return sizeof(struct merge_queue_entry) + round_up_8(record_size);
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

static void release_chunk(struct merge_queue *queue, struct chunk *chunk)
{
	if (!chunk || --chunk->users)
		return;
	chunk->next_spare = queue->spares;
	queue->spares = chunk;
	queue->memory_used -= sizeof(*chunk);
}

static void destroy_run(struct merge_queue *queue, struct run *run)
{
	if (run->chunk)
		release_chunk(queue, run->chunk);
	else
		(void)close(run->fd);
	queue->memory_used -= RUN_COST;
	free(run->file_buffer);
	free(run);
}

static void fail(struct merge_queue *queue)
{
	if (!queue->failed)
		temp_report_failure();
	queue->failed = true;
}

static inline bool holds_entry(const struct run *run)
{
	size_t left = (size_t)(run->end - run->at);

	return left >= sizeof(struct merge_queue_entry) &&
	       left >= entry_size(((struct merge_queue_entry *)run->at)->size);
}

/* False at the end of the run. */
static bool refill(struct merge_queue *queue, struct run *run)
{
	size_t kept = (size_t)(run->end - run->at);
	size_t wanted = min_u64(FILE_BUFFER_SIZE - kept, run->file_size - run->file_offset);

	if (!wanted)
		return false;
	memmove(run->file_buffer, run->at, kept);
	if (!read_all_at(run->fd, run->file_buffer + kept, wanted, run->file_offset)) {
		fail(queue);
		return false;
	}
	run->file_offset += wanted;
	run->at = run->file_buffer;
	run->end = run->at + kept + wanted;
	return true;
}

static inline void advance_top(struct merge_queue *queue, heap *heads)
{
	struct run *run = heads->items[0].run;
	const struct merge_queue_entry *entry = (struct merge_queue_entry *)run->at;

	if (unlikely(entry->is_reference))
		queue->memory_used -= merge_queue_entry_bytes(entry).size;
	run->at += entry_size(entry->size);
	/* A round is larger than the cache, and the CPU prefetches only a few runs by itself. */
	__builtin_prefetch(run->at + PREFETCH_DISTANCE);
	if (likely(holds_entry(run)) || (!run->chunk && refill(queue, run))) {
		heads->items[0].time = ((struct merge_queue_entry *)run->at)->time;
	} else {
		heads->items[0] = heads->items[--heads->count];
		destroy_run(queue, run);
	}
	sift_down(heads);
}

static void add_run(struct merge_queue *queue, struct run run, uint64_t sequence)
{
	struct run *stored = memory_copy(span_of(&run, sizeof(run)));

	queue->memory_used += RUN_COST;
	if (stored->chunk || refill(queue, stored))
		heap_push(&queue->heads,
			  (struct head){((struct merge_queue_entry *)stored->at)->time, sequence,
					stored});
	else
		destroy_run(queue, stored);
}

static inline void settle(struct merge_queue *queue)
{
	if (queue->top_was_taken)
		advance_top(queue, &queue->heads);
	queue->top_was_taken = false;
	if (likely(queue->open_start == queue->open_end))
		return;
	queue->chunk->users++;
	add_run(queue,
		(struct run){
			.at = queue->open_start, .end = queue->open_end, .chunk = queue->chunk},
		queue->sequence++);
	queue->open_start = queue->open_end;
}

static void drain_into(struct merge_queue *queue, heap *heads, struct run *file)
{
	struct buffer out = {0};

	while (heads->count) {
		const struct merge_queue_entry *entry =
			(struct merge_queue_entry *)heads->items[0].run->at;
		struct span bytes = merge_queue_entry_bytes(entry);
		struct merge_queue_entry *copy =
			memset(buffer_extend(&out, entry_size((uint32_t)bytes.size)), 0,
			       entry_size((uint32_t)bytes.size));

		*copy = (struct merge_queue_entry){entry->time, (uint32_t)bytes.size,
						   entry->event_index, false};
		memcpy(copy + 1, bytes.data, bytes.size);
		advance_top(queue, heads);
		if (out.size < CHUNK_SIZE && heads->count)
			continue;
		if (!queue->failed && write_all(file->fd, buffer_span(&out)))
			file->file_size += out.size;
		else
			fail(queue);
		out.size = 0;
	}
	buffer_free(&out);
}

/*
 * Merges the runs of one level into a file. Lower levels hold only records that arrived later, so
 * the file can take the sequence number of its earliest run, which keeps the sort stable.
 */
static void merge_level(struct merge_queue *queue, unsigned level)
{
	struct run file = {.level = level + 1, .fd = temp_open()};
	heap chosen = {0}, others = {0};
	uint64_t sequence = UINT64_MAX;

	if (file.fd < 0) {
		queue->failed = true;
		return;
	}
	vector_for_each(head, &queue->heads) {
		heap_push(head->run->level == level ? &chosen : &others, *head);
		if (head->run->level == level)
			sequence = min_u64(sequence, head->sequence);
	}
	vector_free(&queue->heads);
	queue->heads = others;
	drain_into(queue, &chosen, &file);
	vector_free(&chosen);
	file.at = file.end = file.file_buffer = memory_alloc(FILE_BUFFER_SIZE);
	add_run(queue, file, sequence);
}

static size_t count_level(const struct merge_queue *queue, unsigned level)
{
	size_t count = 0;

	vector_for_each(head, &queue->heads)
		count += head->run->level == level;
	return count;
}

static void spill(struct merge_queue *queue)
{
	unsigned level = 0;

	do
		merge_level(queue, level++);
	while (!queue->failed && count_level(queue, level) >= FILES_PER_MERGE);
}

static void start_chunk(struct merge_queue *queue)
{
	release_chunk(queue, queue->chunk);
	queue->chunk = queue->spares ? queue->spares : memory_alloc(sizeof(struct chunk));
	if (queue->spares)
		queue->spares = queue->spares->next_spare;
	queue->chunk->users = 1;
	queue->memory_used += sizeof(struct chunk);
	queue->open_start = queue->open_end = queue->chunk->bytes;
}

static inline bool has_room(const struct merge_queue *queue, size_t size)
{
	return size <= (size_t)(queue->chunk->bytes + CHUNK_SIZE - queue->open_end);
}

static void start_run(struct merge_queue *queue, size_t size)
{
	settle(queue);
	if (queue->memory_used > queue->memory_allowed && !queue->failed)
		spill(queue);
	if (!has_room(queue, size))
		start_chunk(queue);
}

static inline void append(struct merge_queue *queue, struct merge_queue_entry header,
			  const void *contents)
{
	size_t size = entry_size(header.size);

	if (unlikely(header.time < queue->open_time || !has_room(queue, size) ||
		     (header.is_reference && queue->memory_used > queue->memory_allowed)))
		start_run(queue, size);

	struct merge_queue_entry *entry = (struct merge_queue_entry *)queue->open_end;

	*entry = header;
	memcpy(entry + 1, contents, header.size);
	queue->open_end += size;
	queue->open_time = header.time;
}

void merge_queue_add(struct merge_queue *queue, const struct record *record, uint64_t time)
{
	append(queue, (struct merge_queue_entry){time, record->size, record->event->index, false},
	       record->data);
}

void merge_queue_add_reference(struct merge_queue *queue, const struct record *record,
			       uint64_t time)
{
	struct span bytes = record_bytes(record);

	append(queue, (struct merge_queue_entry){time, sizeof(bytes), record->event->index, true},
	       &bytes);
	queue->memory_used += bytes.size;
	/* Samples have much the same size, and the reader would stall on each one's header in turn.
	 */
	__builtin_prefetch((const void *)((uintptr_t)bytes.data + PREFETCHED_SAMPLES * bytes.size));
}

const struct merge_queue_entry *merge_queue_take(struct merge_queue *queue, uint64_t limit)
{
	settle(queue);
	if (!queue->heads.count || queue->heads.items[0].time > limit)
		return NULL;
	queue->top_was_taken = true;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a run leaves the heap before it is freed */
	return (struct merge_queue_entry *)queue->heads.items[0].run->at;
}

bool merge_queue_failed(const struct merge_queue *queue)
{
	return queue->failed;
}

struct merge_queue *merge_queue_create(uint64_t memory)
{
	struct merge_queue *queue = memory_new(struct merge_queue);

	queue->memory_allowed = memory - CHUNK_SIZE;
	start_chunk(queue);
	return queue;
}

void merge_queue_destroy(struct merge_queue *queue)
{
	vector_for_each(head, &queue->heads)
		destroy_run(queue, head->run);
	vector_free(&queue->heads);
	release_chunk(queue, queue->chunk);
	while (queue->spares) {
		struct chunk *chunk = queue->spares;

		queue->spares = chunk->next_spare;
		free(chunk);
	}
	free(queue);
}
