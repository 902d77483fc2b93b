/* Moves its own text to anonymous memory, as is done to get huge pages, and then spins. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile long sum;

static __attribute__((noinline)) void busy(void)
{
	for (long i = 0; i < 30000000; i++)
		sum += i;
}

int main(void)
{
	size_t size = (size_t)sysconf(_SC_PAGESIZE);
	void *text = (void *)((uintptr_t)busy & -size);
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return 1;
	memcpy(copy, text, size);
	if (mremap(copy, size, size, MREMAP_FIXED | MREMAP_MAYMOVE, text) == MAP_FAILED ||
	    mprotect(text, size, PROT_READ | PROT_EXEC) != 0)
		return 1;
	busy();
	return 0;
}
