/* Spends 75% of its CPU time in hot_a, the rest in hot_b. Usage: spin [SECONDS [PERCENT_IN_B]] */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define MEAN_STEPS_PER_PERCENT 10000
#ifndef SECONDS
#define SECONDS 1
#define PERCENT_IN_B 25
#endif

static volatile uint64_t sink;

/* Dependent multiplications run at an even pace, unlike a loop on a volatile counter. */
static inline __attribute__((always_inline)) uint64_t multiply(uint64_t value, long steps)
{
	for (long i = 0; i < steps; i++)
		value = value * value + 1;
	return value;
}

/* The calls to clock() give each function a frame, so frame-pointer stacks include main. */
static __attribute__((noinline)) clock_t hot_a(long steps)
{
	clock_t start = clock();

	sink = multiply(sink + 1, steps);
	return clock() - start;
}

static __attribute__((noinline)) clock_t hot_b(long steps)
{
	clock_t start = clock();

	sink = multiply(sink + 2, steps);
	return clock() - start;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : SECONDS;
	long percent_in_b = argc > 2 ? strtol(argv[2], NULL, 10) : PERCENT_IN_B;
	long stride = 0;

	for (clock_t used = 0; (double)used < seconds * CLOCKS_PER_SEC;) {
		/* Even rounds could keep step with the sampling timer, and skew the shares. */
		long steps = MEAN_STEPS_PER_PERCENT / 2 + stride;

		used += hot_a((100 - percent_in_b) * steps) + hot_b(percent_in_b * steps);
		stride = (stride + 6181) % MEAN_STEPS_PER_PERCENT;
	}
	return 0;
}
