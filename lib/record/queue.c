#include "record/queue.h"

#include <pthread.h>
#include <time.h>

#include "base/diag.h"
#include "base/io.h"
#include "stream/encode.h"

#define MIN_HEADROOM (2 * MIB)

struct chunk {
	struct chunk *older, *newer;
	uint8_t *data;
	size_t size;
};

struct queue {
	struct output *output;
	const struct stream_header *header;
	queue_preamble_writer *write_preamble;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *oldest, *newest;
	/* No chunk after this one holds samples. NULL if no chunk does. */
	struct chunk *last_with_samples;
	_Atomic uint64_t size; /* of the queued chunks, including their overhead */
	_Atomic bool failed;
	bool writing, closed, whole;

	/* Only the pushing thread uses the rest. */
	uint64_t limit;
	uint64_t hard_limit;         /* above this, queued samples are dropped */
	VECTOR(uint64_t) unreported; /* dropped samples that no LOST record counts yet, by event */
	uint64_t dropped, reported;
	uint64_t gap_time; /* the newest time when the first unreported sample was dropped */
	bool overfull;
};

/* NULL if the queue is empty. With `wait`, blocks until a chunk comes or the queue is closed. */
static struct chunk *take_chunk(struct queue *queue, bool wait)
{
	pthread_mutex_lock(&queue->lock);
	while (wait && !queue->oldest && !queue->closed) {
		queue->writing = false;
		pthread_cond_broadcast(&queue->changed);
		pthread_cond_wait(&queue->changed, &queue->lock);
	}

	struct chunk *chunk = queue->oldest;

	if (chunk) {
		queue->oldest = chunk->newer;
		*(chunk->newer ? &chunk->newer->older : &queue->newest) = NULL;
		if (queue->last_with_samples == chunk)
			queue->last_with_samples = NULL;
		queue->size -= sizeof(*chunk) + chunk->size;
	}
	pthread_mutex_unlock(&queue->lock);
	return chunk;
}

static bool is_trace(const struct chunk *chunk)
{
	return chunk->size && load_u32(chunk->data) == RECORD_AUXTRACE;
}

static void write_chunk(struct writer *writer, const struct chunk *chunk)
{
	struct span rest = span_of(chunk->data, chunk->size);
	struct record record;

	if (is_trace(chunk) && record_next(&rest, &record)) {
		record.payload = rest;
		writer_put(writer, &record);
	} else {
		writer_put_built(writer, &(struct buffer){chunk->data, chunk->size, chunk->size});
	}
}

static void *write_stream(void *argument)
{
	struct queue *queue = argument;
	struct writer *writer = writer_create(queue->output, NULL);

	writer_begin(writer, NULL);
	queue->write_preamble(queue->context, writer);
	for (;;) {
		struct chunk *chunk = take_chunk(queue, false);

		if (!chunk)
			writer_flush(writer);
		queue->failed = queue->output->failed;
		if (!chunk && !(chunk = take_chunk(queue, true)))
			break;
		write_chunk(writer, chunk);
		free(chunk->data);
		free(chunk);
	}
	writer_end(writer, queue->whole);
	writer_flush(writer);
	writer_destroy(writer);
	pthread_mutex_lock(&queue->lock);
	queue->writing = false;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

static void free_queue(struct queue *queue)
{
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	vector_free(&queue->unreported);
	free(queue);
}

struct queue *queue_create(struct output *output, const struct stream_header *header,
			   uint64_t limit, queue_preamble_writer *write_preamble, void *context)
{
	struct queue *queue = memory_new(struct queue);
	pthread_condattr_t clock;

	*queue = (struct queue){.output = output,
				.header = header,
				.write_preamble = write_preamble,
				.context = context,
				.writing = true,
				.limit = limit};
	vector_extend(&queue->unreported, header->events.count);
	pthread_mutex_init(&queue->lock, NULL);
	pthread_condattr_init(&clock);
	pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->changed, &clock);
	pthread_condattr_destroy(&clock);

	int error = pthread_create(&queue->thread, NULL, write_stream, queue);

	if (!error)
		return queue;
	diag_fail("cannot start a thread: %s; check the limit on processes (ulimit -u)",
		  strerror(error));
	free_queue(queue);
	return NULL;
}

/* Removes the samples in place, and returns the remaining size. */
static size_t drop_samples(struct queue *queue, uint8_t *data, size_t size)
{
	struct span rest = span_of(data, size);
	uint8_t *end = data;

	for (struct record record; header_next_record(queue->header, &rest, &record);) {
		if (record.type != PERF_RECORD_SAMPLE) {
			record_move_to(&end, &record);
			continue;
		}
		queue->unreported.items[record.event ? record.event->index : 0]++;
		queue->dropped++;
	}
	return (size_t)(end - data);
}

static void append(struct queue *queue, struct buffer *records, bool has_samples)
{
	if (!records->size)
		return;

	struct chunk *chunk = memory_new(struct chunk);

	chunk->data = memory_copy(buffer_span(records));
	chunk->size = records->size;
	records->size = 0;
	pthread_mutex_lock(&queue->lock);
	chunk->older = queue->newest;
	*(queue->newest ? &queue->newest->newer : &queue->oldest) = chunk;
	queue->newest = chunk;
	if (has_samples)
		queue->last_with_samples = chunk;
	queue->size += sizeof(*chunk) + chunk->size;
	queue->writing = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

static void drop_queued_samples(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->size > queue->hard_limit && queue->last_with_samples) {
		struct chunk *chunk = queue->last_with_samples;
		size_t size = is_trace(chunk) ? chunk->size
					      : drop_samples(queue, chunk->data, chunk->size);

		queue->size -= chunk->size - size;
		chunk->data = memory_resize(chunk->data, size + 1, 1);
		chunk->size = size;
		queue->last_with_samples = chunk->older;
	}
	queue->overfull = queue->size > queue->hard_limit;
	pthread_mutex_unlock(&queue->lock);
}

static void append_lost_records(struct queue *queue)
{
	struct buffer records = {0};

	if (queue->reported == queue->dropped)
		return;
	for (size_t i = 0; i < queue->unreported.count; i++) {
		if (queue->unreported.items[i])
			encode_lost(&records, queue->header->events.items[i],
				    queue->unreported.items[i], 0, queue->gap_time);
		queue->unreported.items[i] = 0;
	}
	queue->reported = queue->dropped;
	append(queue, &records, false);
	buffer_free(&records);
}

void queue_force_push(struct queue *queue, struct buffer *records)
{
	append(queue, records, true);
	queue->overfull = false;
	queue->hard_limit =
		max_u64(queue->size, queue->limit) + max_u64(queue->limit / 8, MIN_HEADROOM);
}

void queue_push(struct queue *queue, struct buffer *records, uint64_t newest)
{
	/* The LOST records must come before any sample from after the gap. */
	if (queue->reported == queue->dropped)
		queue->gap_time = newest;
	if (!queue_is_full(queue)) {
		append_lost_records(queue);
		queue_force_push(queue, records);
	} else if (records->size) {
		records->size = drop_samples(queue, records->data, records->size);
		append(queue, records, false);
		drop_queued_samples(queue);
	}
}

bool queue_wait_until_written(struct queue *queue, uint64_t nanoseconds)
{
	uint64_t end = monotonic_ns() + nanoseconds;
	struct timespec deadline = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
	int error = 0;

	pthread_mutex_lock(&queue->lock);
	while (queue->writing && !error)
		error = pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline);

	bool written = !queue->writing;

	pthread_mutex_unlock(&queue->lock);
	return written;
}

void queue_close(struct queue *queue, bool whole)
{
	append_lost_records(queue);
	pthread_mutex_lock(&queue->lock);
	queue->closed = queue->writing = true;
	queue->whole = whole;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

void queue_destroy(struct queue *queue)
{
	pthread_join(queue->thread, NULL);
	free_queue(queue);
}

bool queue_is_full(const struct queue *queue)
{
	return queue->size >= queue->limit;
}

bool queue_is_overfull(const struct queue *queue)
{
	return queue->overfull && queue->size > queue->hard_limit;
}

bool queue_has_failed(const struct queue *queue)
{
	return queue->failed;
}

uint64_t queue_dropped_samples(const struct queue *queue)
{
	return queue->dropped;
}
