/*
 * Runs a loop of generated x86-64 code at a fixed address. Usage: generator STEP...
 *   announce  name it in /tmp/perf-PID.map, whose path goes into the file `maps`
 *   fork      go on in a child
 *   run       run it
 *   pause     wait until the file `go` exists
 *   file      map it from a file that is not ELF, as .NET does
 *   dump      write a jitdump that has its unwind table
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CODE ((void *)0x10000000)
#define PUT(file, ...) fwrite((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}), 1, file)

/* sub $24,%rsp; 1: dec %rdi; jnz 1b; add $24,%rsp; ret */
static const uint8_t code[16] = {0x48, 0x83, 0xec, 24,   0x48, 0xff, 0xcf,
				 0x75, 0xfb, 0x48, 0x83, 0xc4, 24,   0xc3};

static void announce(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w"), *list = fopen("maps", "a");

	fprintf(map, "%p 10 generated\n", CODE);
	fprintf(list, "%s\n", path);
	fclose(map);
	fclose(list);
}

static void map_executable(void *address, int flags, FILE *file)
{
	if (fflush(file) || mmap(address, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | flags,
				 fileno(file), 0) == MAP_FAILED)
		err(1, "mmap");
}

static void map_from_file(void)
{
	FILE *file = fopen("image.dll", "w+");

	fwrite(code, sizeof(code), 1, file);
	map_executable(CODE, MAP_FIXED, file);
}

/* Times are 0, so the code has been there all along. */
static void write_dump(void)
{
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	PUT(dump, 0x4a695444, 1, 40, 62, 0, 0, 0, 0, 0, 0);
	PUT(dump, 4, 88, 0, 0, 48, 0, 0, 0, 0, 0);
	PUT(dump, 20, 0); /* the CIE: the return address is at the stack pointer */
	fwrite("\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0", 16, 1, dump);
	PUT(dump, 20, 28, -48, 16); /* the FDE: 24 more bytes are in use from offset 4 to 13 */
	fwrite("\0\x44\x0e\x20\x49\x0e\x08", 8, 1, dump);
	PUT(dump, 0, 82, 0, 0, 0, 0, (uintptr_t)CODE, 0, (uintptr_t)CODE, 0, 16, 0, 1, 0);
	fwrite("generated", 10, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
	map_executable(NULL, 0, dump);
}

static __attribute__((noinline)) void run_code(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
		((void (*)(long))CODE)(5000000);
}

int main(int argc, char **argv)
{
	memcpy(mmap(CODE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
	       code, sizeof(code));
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "announce"))
			announce();
		else if (!strcmp(argv[i], "file"))
			map_from_file();
		else if (!strcmp(argv[i], "dump"))
			write_dump();
		else if (!strcmp(argv[i], "run"))
			run_code();
		else if (!strcmp(argv[i], "fork") && fork())
			return wait(NULL) < 0;
		while (!strcmp(argv[i], "pause") && access("go", F_OK) != 0)
			usleep(10000);
	}
	return 0;
}
