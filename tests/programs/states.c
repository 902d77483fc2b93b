/*
 * Three threads share one CPU. Two compute, and one sleeps often with a short burst in between.
 * Each prints its id and the nanoseconds that it ran, waited for a CPU and lived, as the kernel
 * counts.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static __attribute__((noinline)) void compute(long long ns)
{
	for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + ns;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;) {
		for (volatile int i = 0; i < 10000; i++)
			continue;
	}
}

static __attribute__((noinline)) void nap(void)
{
	if (nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL))
		perror("nanosleep");
}

static __attribute__((noinline)) void rest(void)
{
	if (nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL))
		perror("nanosleep");
}

static long long created;

static void *work(void *naps)
{
	long long ran = 0, queued = 0;

	/* Such a thread does not preempt others when it wakes, so it must wait for the CPU. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
	for (int i = 0; naps && i < 50; i++) {
		compute(1000000);
		nap();
	}
	compute(naps ? 0 : 200000000);
	rest();

	FILE *file = fopen("/proc/thread-self/schedstat", "r");

	if (file && fscanf(file, "%lld %lld", &ran, &queued) == 2)
		printf("%ld %lld %lld %lld\n", syscall(SYS_gettid), ran, queued,
		       now(CLOCK_MONOTONIC) - created);
	return NULL;
}

int main(void)
{
	pthread_t threads[3];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	created = now(CLOCK_MONOTONIC);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, i ? NULL : threads);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
