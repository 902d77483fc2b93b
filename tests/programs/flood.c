/*
 * Waits for a line, overflows any ring of mapping records, and then runs COMMAND. Built without
 * PIE, its never_called() lies where the code of such a COMMAND will. Usage: flood COMMAND...
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAPPINGS 20000

void never_called(void);

void never_called(void)
{
	__asm__ volatile(".fill 4096, 1, 0");
}

int main(int argc, char **argv)
{
	if (argc < 2 || getchar() == EOF)
		return 1;
	for (int i = 0; i < MAPPINGS; i++)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	execvp(argv[1], argv + 1);
	return 1;
}
