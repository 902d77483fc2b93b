#include "base/workers.h"

#include <pthread.h>
#include <signal.h>

#include "base/diag.h"
#include "base/vector.h"

struct workers {
	job_function *run;
	void *context;
	VECTOR(pthread_t) threads;

	pthread_mutex_t lock; /* guards what follows, and each job's `next` and `done` */
	pthread_cond_t job_submitted, job_done;
	struct job *oldest, *unstarted, *newest; /* positions in one list */
	unsigned next_thread;
	bool stopping;
};

static void *run_thread(void *context)
{
	struct workers *workers = context;

	pthread_mutex_lock(&workers->lock);
	for (unsigned thread = workers->next_thread++; !workers->stopping;) {
		struct job *job = workers->unstarted;

		if (!job) {
			pthread_cond_wait(&workers->job_submitted, &workers->lock);
			continue;
		}
		workers->unstarted = job->next;
		pthread_mutex_unlock(&workers->lock);
		workers->run(workers->context, job, thread);
		pthread_mutex_lock(&workers->lock);
		job->done = true;
		pthread_cond_signal(&workers->job_done);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

struct workers *workers_create(unsigned threads, job_function *run, void *context)
{
	struct workers *workers = memory_new(struct workers);
	sigset_t all, before;

	*workers = (struct workers){.run = run,
				    .context = context,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .job_submitted = PTHREAD_COND_INITIALIZER,
				    .job_done = PTHREAD_COND_INITIALIZER};
	/* The new threads block all signals, which are meant to interrupt the caller's reads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (workers->threads.count < threads) {
		pthread_t thread;
		int error = pthread_create(&thread, NULL, run_thread, workers);

		if (error) {
			diag_warn("could start only %zu of %u threads: %s", workers->threads.count,
				  threads, strerror(error));
			break;
		}
		vector_push(&workers->threads, thread);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return workers;
}

void workers_destroy(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->stopping = true;
	pthread_cond_broadcast(&workers->job_submitted);
	pthread_mutex_unlock(&workers->lock);
	vector_for_each(thread, &workers->threads)
		pthread_join(*thread, NULL);
	vector_free(&workers->threads);
	free(workers);
}

unsigned workers_count(const struct workers *workers)
{
	return (unsigned)workers->threads.count;
}

void workers_submit(struct workers *workers, struct job *job)
{
	*job = (struct job){.done = !workers->threads.count};
	if (job->done)
		workers->run(workers->context, job, 0);
	pthread_mutex_lock(&workers->lock);
	*(workers->oldest ? &workers->newest->next : &workers->oldest) = job;
	workers->newest = job;
	if (!workers->unstarted && !job->done)
		workers->unstarted = job;
	pthread_cond_signal(&workers->job_submitted);
	pthread_mutex_unlock(&workers->lock);
}

struct job *workers_take(struct workers *workers, bool wait)
{
	pthread_mutex_lock(&workers->lock);

	struct job *job = workers->oldest;

	while (wait && job && !job->done)
		pthread_cond_wait(&workers->job_done, &workers->lock);
	if (job && job->done)
		workers->oldest = job->next;
	else
		job = NULL;
	pthread_mutex_unlock(&workers->lock);
	return job;
}
