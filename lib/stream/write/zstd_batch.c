#include "stream/write/zstd_batch.h"

#include <pthread.h>
#include <signal.h>

#include "base/diag.h"

/* zstd's own windows at the first levels; beyond this one, a batch has no use for more. */
#define WINDOW_LOG_AT_LEVEL_0 18
#define WINDOW_LOG_MAX 21

struct slot {
	struct batch batch;
	bool is_done;
};

struct crew {
	batch_work *work;
	struct sealer *sealer;
	VECTOR(pthread_t) threads;

	/* A ring. The counts only grow, and delivered <= taken <= submitted. */
	struct slot *slots;
	size_t slot_count;
	uint64_t submitted, taken, delivered;

	pthread_mutex_t lock; /* guards submitted, taken, stopping and each is_done */
	pthread_cond_t work_came, work_ended;
	bool stopping;
};

static bool zstd_failed(const char *reason)
{
	diag_repeated("zstd failed (%s); some records pass uncompressed, and none is lost", reason);
	return false;
}

bool batch_start_frame(struct batch *batch)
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

bool batch_compress(struct batch *batch, struct span bytes, ZSTD_EndDirective directive,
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

static struct slot *slot_at(struct crew *crew, uint64_t number)
{
	return &crew->slots[number % crew->slot_count];
}

static struct batch *current_batch(struct crew *crew)
{
	return &slot_at(crew, crew->submitted)->batch;
}

static void work_off(struct crew *crew, struct batch *batch)
{
	if (batch->input.size)
		crew->work(batch);
	batch->input.size = 0;
}

/*
 * zstd's tables are large, so a worker lends its own, which are warm in its cache. Only a batch
 * that a flush has started needs the ones that it started with.
 */
static void finish_batch(struct crew *crew, struct batch *batch, ZSTD_CCtx **own)
{
	ZSTD_CCtx *kept = batch->zstd;

	if (batch->frame_is_open) {
		work_off(crew, batch);
		return;
	}
	batch->zstd = *own;
	work_off(crew, batch);
	*own = batch->zstd;
	batch->zstd = kept;
}

static void *run_worker(void *context)
{
	struct crew *crew = context;
	ZSTD_CCtx *zstd = NULL;

	pthread_mutex_lock(&crew->lock);
	while (!crew->stopping) {
		if (crew->taken == crew->submitted) {
			pthread_cond_wait(&crew->work_came, &crew->lock);
			continue;
		}

		struct slot *slot = slot_at(crew, crew->taken++);

		pthread_mutex_unlock(&crew->lock);
		finish_batch(crew, &slot->batch, &zstd);
		pthread_mutex_lock(&crew->lock);
		slot->is_done = true;
		pthread_cond_signal(&crew->work_ended);
	}
	pthread_mutex_unlock(&crew->lock);
	ZSTD_freeCCtx(zstd);
	return NULL;
}

/* Signals stay with the calling thread, whose reads they are meant to interrupt. */
static void start_threads(struct crew *crew, unsigned count)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (crew->threads.count < count) {
		pthread_t thread;
		int error = pthread_create(&thread, NULL, run_worker, crew);

		if (error) {
			diag_warn("could start only %zu of %u threads: %s", crew->threads.count,
				  count, strerror(error));
			break;
		}
		vector_push(&crew->threads, thread);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct crew *crew_create(const struct pack_options *options, batch_work *work)
{
	struct crew *crew = memory_new(struct crew);

	crew->work = work;
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->work_came, NULL);
	pthread_cond_init(&crew->work_ended, NULL);
	if (options->threads > 1)
		start_threads(crew, options->threads);
	/* One batch being filled and one waiting keep every thread busy. */
	crew->slot_count = crew->threads.count ? crew->threads.count + 2 : 1;
	crew->slots = memory_zeroed(crew->slot_count, sizeof(*crew->slots));
	for (size_t i = 0; i < crew->slot_count; i++)
		crew->slots[i].batch.level = options->level;
	return crew;
}

void crew_destroy(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->work_came);
	pthread_mutex_unlock(&crew->lock);
	vector_for_each(thread, &crew->threads)
		pthread_join(*thread, NULL);
	for (size_t i = 0; i < crew->slot_count; i++) {
		buffer_free(&crew->slots[i].batch.input);
		buffer_free(&crew->slots[i].batch.output);
		buffer_free(&crew->slots[i].batch.scratch);
		ZSTD_freeCCtx(crew->slots[i].batch.zstd);
	}
	pthread_cond_destroy(&crew->work_came);
	pthread_cond_destroy(&crew->work_ended);
	pthread_mutex_destroy(&crew->lock);
	vector_free(&crew->threads);
	free(crew->slots);
	free(crew);
}

static void start_batch(struct crew *crew)
{
	struct batch *batch = current_batch(crew);

	batch->is_complete = batch->frame_is_open = batch->zstd_has_failed = false;
	batch->piece_count = 0;
}

void crew_begin(struct crew *crew, struct sealer *sealer)
{
	crew->sealer = sealer;
	start_batch(crew);
}

struct buffer *crew_input(struct crew *crew)
{
	return &current_batch(crew)->input;
}

static void deliver(struct crew *crew, struct buffer *output)
{
	struct record record;

	for (struct span rest = buffer_span(output); record_next(&rest, &record);)
		sealer_put(crew->sealer, &record);
	output->size = 0;
}

static void deliver_oldest(struct crew *crew)
{
	struct slot *slot = slot_at(crew, crew->delivered++);

	pthread_mutex_lock(&crew->lock);
	while (!slot->is_done)
		pthread_cond_wait(&crew->work_ended, &crew->lock);
	slot->is_done = false;
	pthread_mutex_unlock(&crew->lock);
	deliver(crew, &slot->batch.output);
}

static bool oldest_is_due(struct crew *crew)
{
	uint64_t waiting = crew->submitted - crew->delivered;

	pthread_mutex_lock(&crew->lock);

	bool is_done = waiting && slot_at(crew, crew->delivered)->is_done;

	pthread_mutex_unlock(&crew->lock);
	return is_done || waiting == crew->slot_count;
}

void crew_submit(struct crew *crew)
{
	current_batch(crew)->is_complete = true;
	if (crew->threads.count) {
		pthread_mutex_lock(&crew->lock);
		crew->submitted++;
		pthread_cond_signal(&crew->work_came);
		pthread_mutex_unlock(&crew->lock);
		while (oldest_is_due(crew))
			deliver_oldest(crew);
	} else {
		crew_flush(crew);
	}
	start_batch(crew);
}

void crew_advance(struct crew *crew)
{
	if (!crew->threads.count)
		crew_flush(crew);
}

void crew_flush(struct crew *crew)
{
	struct batch *batch = current_batch(crew);

	work_off(crew, batch);
	while (crew->delivered < crew->submitted)
		deliver_oldest(crew);
	deliver(crew, &batch->output);
}

void crew_put_plain(struct crew *crew, const struct record *record)
{
	crew_flush(crew);
	sealer_put(crew->sealer, record);
}
