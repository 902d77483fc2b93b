/* Spins on a stack of its own, which makecontext(3) set up. */
#include <stdlib.h>
#include <ucontext.h>

#define STACK_SIZE 65536

static volatile long sum;

static __attribute__((noinline)) void in_fiber(void)
{
	for (long i = 0; i < 40000000; i++)
		sum += i;
}

static void fiber_entry(void)
{
	in_fiber();
	sum++;
}

int main(void)
{
	static ucontext_t caller, fiber;

	if (getcontext(&fiber) != 0)
		return 1;
	fiber.uc_stack = (stack_t){.ss_sp = calloc(2, STACK_SIZE), .ss_size = STACK_SIZE};
	fiber.uc_link = &caller;
	makecontext(&fiber, fiber_entry, 0);
	return swapcontext(&caller, &fiber) != 0;
}
