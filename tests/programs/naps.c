/*
 * Sleeps 300 ms in long_nap and 100 ms in short_nap, and computes in between. It prints how many
 * milliseconds each nap really took, which on a busy machine is more.
 */
#include <stdio.h>
#include <time.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static __attribute__((noinline)) double long_nap(void)
{
	double start = now();

	nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
	return now() - start;
}

static __attribute__((noinline)) double short_nap(void)
{
	double start = now();

	for (int i = 0; i < 2; i++)
		nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
	return now() - start;
}

static __attribute__((noinline)) void compute(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
		continue;
}

int main(void)
{
	double first = long_nap();

	compute();
	printf("%.0f %.0f\n", first, short_nap());
	return 0;
}
