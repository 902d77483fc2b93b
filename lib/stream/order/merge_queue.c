#include "stream/order/merge_queue.h"

#include <unistd.h>

#include "base/io.h"
#include "base/temp.h"
#include "stream/event.h"

#define CHUNK_SIZE (256 * KIB)
#define FILE_BLOCK_SIZE (64 * KIB) /* and the rest of its last record */
#define FILES_PER_MERGE 128
#define PREFETCH_DISTANCE 768

/* Entries fill it from the start, and the bytes that they point to from the end. */
struct chunk {
	size_t users; /* its runs, and the queue while it appends here */
	struct chunk *next_spare;
	struct timed_record entries[CHUNK_SIZE / sizeof(struct timed_record)];
};

/* A run in a file is a series of blocks: this header, the entries, and then their bytes. */
struct block_header {
	uint32_t entries_size, bytes_size;
};

struct run {
	const struct timed_record *at, *end;
	struct chunk *chunk;    /* NULL for a file */
	uint64_t lasting_bytes; /* of its records that were not copied */
	unsigned level;         /* 0 in memory; a file's is one above those merged into it */
	int fd;
	struct buffer block;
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
	/* The run being appended: in no heap yet. */
	struct chunk *chunk;
	struct timed_record *open_start, *open_end;
	uint8_t *bytes_start;
	uint64_t open_lasting_bytes, sequence;

	struct chunk *spares;
	uint64_t memory_used, memory_allowed;
	bool failed;
};

/* No record's time is UINT64_MAX, so the sum cannot wrap. */
static inline bool precedes(const struct head *a, const struct head *b)
{
	return a->time < b->time + (a->sequence < b->sequence);
}

/* Puts `moving` at that index, and then as far down as it belongs. */
static inline void sift_down(struct head *items, size_t count, size_t at, struct head moving)
{
	for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && precedes(&items[child + 1], &items[child]);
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
	queue->memory_used -= RUN_COST + run->lasting_bytes;
	buffer_free(&run->block);
	free(run);
}

static bool fail(struct merge_queue *queue)
{
	if (!queue->failed)
		temp_report_failure();
	queue->failed = true;
	return false;
}

/* False at the end of the run, and for one in memory. */
static bool read_block(struct merge_queue *queue, struct run *run)
{
	struct block_header header;

	if (run->file_offset == run->file_size)
		return false;
	if (!read_all_at(run->fd, &header, sizeof(header), run->file_offset))
		return fail(queue);

	size_t size = (size_t)header.entries_size + header.bytes_size;
	uint8_t *block = buffer_reserve(&run->block, size), *bytes = block + header.entries_size;
	struct timed_record *entry = (struct timed_record *)block;

	if (!read_all_at(run->fd, block, size, run->file_offset + sizeof(header)))
		return fail(queue);
	run->file_offset += sizeof(header) + size;
	run->at = entry;
	run->end = (struct timed_record *)bytes;
	for (; entry < run->end; bytes += entry++->size)
		entry->data = bytes;
	return true;
}

/* The top run may have been left at its end, so that its last records stayed valid. */
static void refill_top(struct merge_queue *queue, heap *heads)
{
	if (!heads->count || heads->items->run->at < heads->items->run->end)
		return;

	struct head top = heads->items[0];

	if (read_block(queue, top.run)) {
		top.time = top.run->at->time;
	} else {
		destroy_run(queue, top.run);
		top = heads->items[--heads->count];
	}
	sift_down(heads->items, heads->count, 0, top);
}

/* A round is larger than the CPU's cache. */
ALWAYS_INLINE void prefetch_record(const struct timed_record *entry)
{
	__builtin_prefetch((const void *)((uintptr_t)entry + PREFETCH_DISTANCE));
	__builtin_prefetch(entry->data);
	__builtin_prefetch(entry->data + entry->size - 1);
}

/* The time of the earliest run but the top one and `second`, which is one of its children. */
static inline uint64_t third_time(const heap *heads, size_t second)
{
	const size_t others[] = {3 - second, 2 * second + 1, 2 * second + 2};
	uint64_t time = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(others) && others[i] < heads->count; i++)
		time = min_u64(time, heads->items[others[i]].time);
	return time;
}

/*
 * With few CPUs busy, long stretches come from one or two runs, and need neither the heap nor a
 * branch to choose between them. This leaves each run its last record.
 */
static void take_stretch(heap *heads, uint64_t limit, size_t most_bytes,
			 struct taken_records *taken)
{
	struct head *items = heads->items;
	size_t second =
		heads->count > 1 ? 1 + (heads->count > 2 && precedes(&items[2], &items[1])) : 0;
	static const struct timed_record never = {.time = UINT64_MAX};
	struct run *top = items->run, *other = items[second].run;
	const struct timed_record *a = top->at, *b = second ? other->at : &never;
	const struct timed_record *last_a = top->end - 1, *last_b = other->end - 1;
	uint64_t b_wins_ties = items[second].sequence < items->sequence;

	/* Records of the same time as a third run's are left to the heap. */
	limit = min_u64(limit, third_time(heads, second ? second : 1) - 1);
	limit = min_u64(limit, min_u64(last_a->time, second ? last_b->time : UINT64_MAX) - 1);

	size_t count = taken->count, bytes = taken->bytes;

	for (; count < ARRAY_SIZE(taken->items) && bytes < most_bytes; count++) {
		uintptr_t b_step = -(uintptr_t)(b->time < a->time + b_wins_ties) & sizeof(*b);
		const struct timed_record *entry = b_step ? b : a;

		if (entry->time > limit)
			break;
		prefetch_record(entry);
		taken->items[count] = entry;
		bytes += entry->size;
		b = (const void *)((const uint8_t *)b + b_step);
		a = (const void *)((const uint8_t *)(a + 1) - b_step);
	}
	taken->count = count;
	taken->bytes = bytes;
	if (second) {
		other->at = b;
		sift_down(items, heads->count, second,
			  (struct head){b->time, items[second].sequence, other});
	}
	top->at = a;
	sift_down(items, heads->count, 0, (struct head){a->time, items->sequence, top});
}

static void take_from(struct merge_queue *queue, heap *heads, uint64_t limit, size_t most_bytes,
		      struct taken_records *taken)
{
	taken->count = taken->bytes = 0;
	refill_top(queue, heads);
	if (!heads->count)
		return;
	take_stretch(heads, limit, most_bytes, taken);

	struct head *items = heads->items;
	size_t run_count = heads->count, count = taken->count, bytes = taken->bytes;

	while (items->time <= limit && count < ARRAY_SIZE(taken->items) && bytes < most_bytes) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed run has left the heap */
		struct run *run = items->run;
		const struct timed_record *entry = run->at++;

		prefetch_record(entry);
		taken->items[count++] = entry;
		bytes += entry->size;
		if (unlikely(run->at == run->end))
			break;
		sift_down(items, run_count, 0, (struct head){entry[1].time, items->sequence, run});
	}
	taken->count = count;
	taken->bytes = bytes;
}

static void add_run(struct merge_queue *queue, struct run run, uint64_t sequence)
{
	struct run *stored = memory_copy(span_of(&run, sizeof(run)));

	queue->memory_used += RUN_COST;
	if (stored->chunk || read_block(queue, stored))
		heap_push(&queue->heads, (struct head){stored->at->time, sequence, stored});
	else
		destroy_run(queue, stored);
}

static void close_run(struct merge_queue *queue)
{
	refill_top(queue, &queue->heads);
	if (queue->open_start == queue->open_end)
		return;
	queue->chunk->users++;
	add_run(queue,
		(struct run){.at = queue->open_start,
			     .end = queue->open_end,
			     .chunk = queue->chunk,
			     .lasting_bytes = queue->open_lasting_bytes},
		queue->sequence++);
	queue->open_start = queue->open_end;
	queue->open_lasting_bytes = 0;
}

static void drain_into(struct merge_queue *queue, heap *heads, struct run *file)
{
	struct buffer block = {0}, bytes = {0};
	struct taken_records taken;

	while (heads->count) {
		block.size = bytes.size = 0;
		(void)buffer_extend(&block, sizeof(struct block_header));
		while (heads->count && block.size + bytes.size < FILE_BLOCK_SIZE) {
			take_from(queue, heads, UINT64_MAX,
				  FILE_BLOCK_SIZE - block.size - bytes.size, &taken);
			for (size_t i = 0; i < taken.count; i++) {
				buffer_put(&block, taken.items[i], sizeof(*taken.items[i]));
				buffer_put(&bytes, taken.items[i]->data, taken.items[i]->size);
			}
			refill_top(queue, heads);
		}
		*(struct block_header *)block.data = (struct block_header){
			(uint32_t)(block.size - sizeof(struct block_header)), (uint32_t)bytes.size};
		if (!queue->failed && write_all(file->fd, buffer_span(&block)) &&
		    write_all(file->fd, buffer_span(&bytes)))
			file->file_size += block.size + bytes.size;
		else
			(void)fail(queue);
	}
	buffer_free(&block);
	buffer_free(&bytes);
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
	queue->open_start = queue->open_end = queue->chunk->entries;
	queue->bytes_start = (uint8_t *)(queue->chunk + 1);
}

static inline bool has_room(const struct merge_queue *queue, size_t size)
{
	return size <= (size_t)(queue->bytes_start - (uint8_t *)queue->open_end);
}

void merge_queue_add(struct merge_queue *queue, const struct timed_record *records, size_t count,
		     bool lasting)
{
	const struct timed_record *last = records + count - 1;
	size_t bytes = (size_t)(last->data - records->data) + last->size;
	size_t copied = lasting ? 0 : round_up_8(bytes), size = count * sizeof(*records) + copied;

	if (!has_room(queue, size) || (lasting && queue->memory_used > queue->memory_allowed) ||
	    (queue->open_start < queue->open_end && records->time < queue->open_end[-1].time)) {
		close_run(queue);
		if (queue->memory_used > queue->memory_allowed && !queue->failed)
			spill(queue);
		if (!has_room(queue, size))
			start_chunk(queue);
	}

	struct timed_record *entries = memcpy(queue->open_end, records, count * sizeof(*records));

	queue->open_end += count;
	if (lasting) {
		queue->open_lasting_bytes += bytes;
		queue->memory_used += bytes;
		return;
	}

	const uint8_t *original = records->data;
	const uint8_t *copy = memcpy(queue->bytes_start -= copied, original, bytes);

	for (size_t i = 0; i < count; i++)
		entries[i].data = copy + (records[i].data - original);
}

void merge_queue_take(struct merge_queue *queue, uint64_t limit, size_t most_bytes,
		      struct taken_records *taken)
{
	close_run(queue);
	take_from(queue, &queue->heads, limit, most_bytes, taken);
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
