/* Spins under KIB of stack, on the main thread and then on another. Usage: deep KIB */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static long depth;

static __attribute__((noinline)) void bottom(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
}

static __attribute__((noinline)) void descend(long left)
{
	volatile char frame[1024];

	frame[left % 1024] = 0;
	if (left)
		descend(left - 1);
	else
		bottom();
	(void)frame[0];
}

static __attribute__((noinline)) void *outermost(void *result)
{
	descend(depth);
	__asm__ volatile("" ::: "memory");
	return result;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	depth = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	return pthread_create(&thread, NULL, outermost, outermost(NULL)) ||
	       pthread_join(thread, NULL);
}
