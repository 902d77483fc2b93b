/*
 * Three threads share one CPU. Two compute, and one sleeps often with a short burst in between.
 * Each prints its id and, as the kernel counts them, the nanoseconds that it ran, waited for a CPU
 * before its last sleep, waited for one in all, and lived.
 */
#include <linux/perf_event.h>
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

/* Returns -1 if the kernel does not count it. */
static long long run_delay(void)
{
	long long ns = -1;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");

	if (file && (fscanf(file, "%*s %lld", &ns) != 1 || fclose(file)))
		return -1;
	return ns;
}

static long long created;

static void *work(void *naps)
{
	/* Unlike schedstat, task-clock includes the time that a hypervisor steals. */
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof(attr),
				       .config = PERF_COUNT_SW_TASK_CLOCK};
	int task_clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	long long ran;

	/* Such a thread does not preempt others when it wakes, so it must wait for the CPU. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
	for (int i = 0; naps && i < 50; i++) {
		compute(1000000);
		nap();
	}
	compute(naps ? 0 : 200000000);

	long long queued = run_delay();

	rest();
	if (queued >= 0 && read(task_clock, &ran, sizeof(ran)) == sizeof(ran))
		printf("%ld %lld %lld %lld %lld\n", syscall(SYS_gettid), ran, queued, run_delay(),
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
