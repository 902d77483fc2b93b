/* The thread pool, with jobs that finish out of order. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/workers.h"

#define JOB_COUNT 50

struct numbered_job {
	struct job job;
	unsigned number, runs;
};

static _Atomic unsigned finished;

/* Given threads, the first job finishes last. */
static void run(void *threads, struct job *job, unsigned thread)
{
	struct numbered_job *numbered = container_of(job, struct numbered_job, job);

	while (*(unsigned *)threads && !numbered->number && finished < JOB_COUNT - 1)
		sched_yield();
	numbered->runs += thread < max_u64(*(unsigned *)threads, 1);
	finished++;
}

static void jobs_run_once_and_come_back_in_order(void **state)
{
	(void)state;
	for (unsigned threads = 0; threads <= 4; threads += 2) {
		struct workers *workers = workers_create(threads, run, &threads);
		struct numbered_job jobs[JOB_COUNT];

		finished = 0;
		for (unsigned i = 0; i < JOB_COUNT; i++) {
			if (threads)
				assert_null(workers_take(workers, false));
			jobs[i] = (struct numbered_job){.number = i};
			workers_submit(workers, &jobs[i].job);
		}
		for (unsigned i = 0; i < JOB_COUNT; i++) {
			assert_ptr_equal(workers_take(workers, true), &jobs[i].job);
			assert_int_equal(jobs[i].runs, 1);
		}
		assert_null(workers_take(workers, true));
		workers_destroy(workers);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(jobs_run_once_and_come_back_in_order)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
