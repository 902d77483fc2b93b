/* Spins for a quarter of a second of CPU time below a stack full of ever new random bytes. */
#include <stdint.h>
#include <time.h>

int main(void)
{
	volatile uint64_t noise[4096] = {0};
	uint64_t state = 88172645463325252ULL;

	while (clock() < CLOCKS_PER_SEC / 4) {
		for (unsigned i = 0; i < 1000000; i++) {
			state ^= state << 13;
			state ^= state >> 7;
			state ^= state << 17;
			noise[i % 4096] = state;
		}
	}
	return noise[0] == 0;
}
