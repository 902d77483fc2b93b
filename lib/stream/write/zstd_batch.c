#include "stream/write/zstd_batch.h"

#include "base/diag.h"

/* The window follows zstd's defaults at low levels, and stops growing at the size of a batch. */
#define WINDOW_LOG_AT_LEVEL_0 18
#define WINDOW_LOG_MAX 21

struct zstd_queue {
	zstd_batch_function *pack;
	struct sealer *sealer;
	struct workers *workers;
	ZSTD_CCtx *thread_contexts[MOST_THREADS];

	/* A ring: `current` is being filled, and the `pending` before it are with the workers. */
	struct zstd_batch *batches, *current;
	size_t batch_count, pending;
};

static bool zstd_failed(const char *reason)
{
	diag_repeated("zstd failed (%s); some records pass uncompressed, and none is lost", reason);
	return false;
}

bool zstd_batch_start_frame(struct zstd_batch *batch)
{
	if (!batch->zstd)
		batch->zstd = ZSTD_createCCtx();
	if (!batch->zstd)
		return zstd_failed("not enough memory");
	ZSTD_CCtx_reset(batch->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(batch->zstd, ZSTD_c_compressionLevel, batch->level);
	ZSTD_CCtx_setParameter(batch->zstd, ZSTD_c_windowLog,
			       (int)min_u64(WINDOW_LOG_AT_LEVEL_0 + batch->level, WINDOW_LOG_MAX));
	return true;
}

bool zstd_batch_compress(struct zstd_batch *batch, struct span bytes, ZSTD_EndDirective directive,
			 struct buffer *out)
{
	ZSTD_inBuffer from = {bytes.data, bytes.size, 0};
	size_t room = ZSTD_compressBound(bytes.size) + ZSTD_CStreamOutSize(), held;

	do {
		ZSTD_outBuffer to = {buffer_reserve(out, room), room, 0};

		held = ZSTD_compressStream2(batch->zstd, &to, &from, directive);
		if (ZSTD_isError(held))
			return zstd_failed(ZSTD_getErrorName(held));
		out->size += to.pos;
	} while (from.pos < from.size || (held && directive != ZSTD_e_continue));
	return true;
}

static void pack_input(struct zstd_queue *queue, struct zstd_batch *batch)
{
	if (batch->input.size)
		queue->pack(batch);
	batch->input.size = 0;
}

/*
 * A zstd context is large, so each thread reuses its own, which stays in its CPU's cache. A batch
 * whose frame a flush has already started must continue with the batch's context.
 */
static void run_job(void *context, struct job *job, unsigned thread)
{
	struct zstd_queue *queue = context;
	struct zstd_batch *batch = container_of(job, struct zstd_batch, job);
	ZSTD_CCtx *own = batch->zstd;

	if (batch->frame_is_open || queue->batch_count == 1) {
		pack_input(queue, batch);
		return;
	}
	batch->zstd = queue->thread_contexts[thread];
	pack_input(queue, batch);
	queue->thread_contexts[thread] = batch->zstd;
	batch->zstd = own;
}

struct zstd_queue *zstd_queue_create(const struct pack_options *options, zstd_batch_function *pack)
{
	struct zstd_queue *queue = memory_new(struct zstd_queue);

	queue->pack = pack;
	queue->workers =
		workers_create(options->threads > 1 ? options->threads : 0, run_job, queue);
	/* One batch being filled and one waiting keep every thread busy. */
	queue->batch_count = workers_count(queue->workers) ? workers_count(queue->workers) + 2 : 1;
	queue->current = queue->batches =
		memory_zeroed(queue->batch_count, sizeof(*queue->batches));
	for (size_t i = 0; i < queue->batch_count; i++)
		queue->batches[i].level = options->level;
	return queue;
}

void zstd_queue_destroy(struct zstd_queue *queue)
{
	workers_destroy(queue->workers);
	for (size_t i = 0; i < MOST_THREADS; i++)
		ZSTD_freeCCtx(queue->thread_contexts[i]);
	for (size_t i = 0; i < queue->batch_count; i++) {
		buffer_free(&queue->batches[i].input);
		buffer_free(&queue->batches[i].output);
		buffer_free(&queue->batches[i].scratch);
		ZSTD_freeCCtx(queue->batches[i].zstd);
	}
	free(queue->batches);
	free(queue);
}

static void reset_batch(struct zstd_batch *batch)
{
	batch->is_complete = batch->frame_is_open = batch->zstd_has_failed = false;
	batch->piece_count = 0;
}

void zstd_queue_begin(struct zstd_queue *queue, struct sealer *sealer)
{
	queue->sealer = sealer;
	reset_batch(queue->current);
}

struct buffer *zstd_queue_input(struct zstd_queue *queue)
{
	return &queue->current->input;
}

static void write_output(struct zstd_queue *queue, struct zstd_batch *batch)
{
	struct record record;

	for (struct span rest = buffer_span(&batch->output); record_next(&rest, &record);)
		sealer_put(queue->sealer, &record);
	batch->output.size = 0;
}

/* Writes the batches that are done, and waits until at most `most_pending` are left. */
static void write_done(struct zstd_queue *queue, size_t most_pending)
{
	for (struct job *job; (job = workers_take(queue->workers, queue->pending > most_pending));
	     queue->pending--)
		write_output(queue, container_of(job, struct zstd_batch, job));
}

void zstd_queue_submit(struct zstd_queue *queue)
{
	queue->current->is_complete = true;
	workers_submit(queue->workers, &queue->current->job);
	queue->pending++;
	write_done(queue, queue->batch_count - 1);
	if (++queue->current == queue->batches + queue->batch_count)
		queue->current = queue->batches;
	reset_batch(queue->current);
}

void zstd_queue_flush(struct zstd_queue *queue)
{
	pack_input(queue, queue->current);
	write_done(queue, 0);
	write_output(queue, queue->current);
}

void zstd_queue_advance(struct zstd_queue *queue)
{
	if (!workers_count(queue->workers))
		zstd_queue_flush(queue);
}

void zstd_queue_put_plain(struct zstd_queue *queue, const struct record *record)
{
	zstd_queue_flush(queue);
	sealer_put(queue->sealer, record);
}
