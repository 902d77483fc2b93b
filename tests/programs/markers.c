/* Passes SDT markers and functions with known arguments. Usage: markers [GUARDED_HITS] */
#include <stdlib.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define SEMAPHORE(name)                                                                            \
	__attribute__((section(".probes"))) volatile unsigned short demo_##name##_semaphore
#define PROBED __attribute__((noinline))

SEMAPHORE(guarded);
SEMAPHORE(thrice);
SEMAPHORE(mixed);
SEMAPHORE(operands);

volatile long watched;
int in_data = -77;

PROBED long greet(int number, const char *text, long c, long d, long e, long f, long seventh,
		  long eighth, long ninth)
{
	watched = c + d + e + f + seventh + eighth + ninth + *text;
	return 2L * number;
}

/* Keeps the compiler from making a copy of greet() for its constant arguments. */
static __typeof__(greet) *volatile call_greet = greet;

int main(int argc, char **argv)
{
	long hits = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	volatile long wide = 1L << 40;
	volatile int narrow = -3;
	const char *volatile word = "hello";

	for (long i = 0; i < hits; i++) {
		if (demo_guarded_semaphore)
			STAP_PROBE1(demo, guarded, i);
	}
	/* A probe cannot fault a page in, so this also brings in the text. */
	for (int i = -1; i <= 1; i++)
		call_greet(i + (word[0] != 'h') + (in_data != -77), word, 3, 4, 5, 6, 7, 8, 9);

	STAP_PROBE1(demo, thrice, 0);
	STAP_PROBE1(demo, thrice, wide);
	STAP_PROBE1(demo, thrice, wide + 1);

	STAP_PROBE1(demo, mixed, wide);
	STAP_PROBE2(demo, mixed, narrow, wide);

	STAP_PROBE5(demo, operands, narrow, word, -5, in_data, (unsigned char)narrow);
	return 0;
}
