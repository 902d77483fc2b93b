/* A short run with recursion, callbacks, a jump table, a longjmp and system calls, to be traced. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static jmp_buf landing;

static KEEP int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Deeper than the 64 calls whose returns Intel PT compresses. */
static KEEP int descend(int depth, int jumps)
{
	if (!depth && jumps)
		longjmp(landing, 1);

	volatile int below = depth ? descend(depth - 1, jumps) : getppid() > 0;

	return below + 1;
}

static KEEP unsigned leaf(unsigned state)
{
	for (int i = 0; i < 12; i++)
		state = state & 1 ? 3 * state + 1 : state / 2;
	return state;
}

static KEEP unsigned middle(unsigned state)
{
	volatile unsigned result = leaf(state);

	return result + 1;
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1, numbers[24];
	char text[64];

	if (!setjmp(landing))
		descend(5, 1);
	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < 24; i++)
			numbers[i] = (int)(middle((unsigned)(round * 31 + i)) % 1000);
		qsort(numbers, 24, sizeof(*numbers), compare);
		(void)snprintf(text, sizeof(text), "%d %x %s", descend(70, 0), numbers[7], "text");
	}
	return 0;
}
