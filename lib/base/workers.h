/*
 * A thread pool that returns its jobs in the order in which they were submitted.
 *
 * One thread submits and takes. A job belongs to the pool from workers_submit() until
 * workers_take() returns it. The queue has no bound, so the caller limits how many jobs are out.
 */
#pragma once

#include "base/common.h"

#define MOST_THREADS 256

/* Embed this in the caller's own structure. */
struct job {
	struct job *next;
	bool done;
};

/* `thread` counts from 0, for state that each thread keeps between jobs. */
typedef void job_function(void *context, struct job *job, unsigned thread);

struct workers;

/* Warns if it gets fewer threads. With none, workers_submit() runs each job itself, as thread 0. */
struct workers *workers_create(unsigned threads, job_function *run, void *context);
/* Waits for running jobs, and drops those that have not started. */
void workers_destroy(struct workers *workers);
unsigned workers_count(const struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);
/* The oldest job, once it is done. NULL if there is none, or if it is not done and `wait` is false.
 */
struct job *workers_take(struct workers *workers, bool wait);
