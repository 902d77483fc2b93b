/* One hot loop, in a function of its own or inlined into main(), as -DHOW=ATTRIBUTE says. */
#ifndef HOW
#define HOW noinline
#endif

static volatile unsigned long sink;

__attribute__((HOW)) static __inline void mix(void)
{
	for (unsigned long i = 0; i < 100000000; i++)
		sink = sink * 3 + i;
}

int main(void)
{
	mix();
	return sink == 1;
}
