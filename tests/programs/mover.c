/*
 * A tiny JIT compiler. It runs `first` at one address, moves it and runs it there, then runs
 * `second` where `first` began; a tenth of a second each. Usage: mover map|dump [wait]
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

/* Counts its argument down to zero. */
#if defined(__x86_64__)
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#elif defined(__aarch64__)
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
#error "no code for this architecture"
#endif

static FILE *out;
static int dumping;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put(const void *data, size_t size)
{
	if (fwrite(data, size, 1, out) != 1 || fflush(out) != 0)
		_exit(1);
}

static void put_record(uint32_t type, size_t size)
{
	uint32_t pid = (uint32_t)getpid();

	put((uint32_t[]){type, (uint32_t)size + 24}, 8);
	put(&(uint64_t){now()}, 8);
	put((uint32_t[]){pid, pid}, 8);
}

/* `from` is NULL for new code. */
static void announce(const char *name, uint64_t index, const char *from, const char *to)
{
	uint64_t old = (uintptr_t)from, new = (uintptr_t)to;

	if (!dumping) {
		(void)fprintf(out, "%p %zx %s", (const void *)to, sizeof(loop), name);
		put("\n", 1);
	} else if (from) {
		put_record(1, 40);
		put((uint64_t[]){new, old, new, sizeof(loop), index}, 40);
	} else {
		put_record(0, 32 + strlen(name) + 1 + sizeof(loop));
		put((uint64_t[]){new, new, sizeof(loop), index}, 32);
		put(name, strlen(name) + 1);
		put(loop, sizeof(loop));
	}
}

static void run(char *code)
{
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		((void (*)(long))(uintptr_t)code)(1000000);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	dumping = argc > 1 && strcmp(argv[1], "dump") == 0;
	(void)snprintf(path, sizeof(path), dumping ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	out = fopen(path, "w+");
	if (!out || code == MAP_FAILED)
		return 1;
	if (dumping) {
		put((uint32_t[]){0x4a695444, 1, 40, 0, 0, (uint32_t)getpid()}, 24);
		put((uint64_t[]){now(), 0}, 16);
		if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) ==
		    MAP_FAILED)
			return 1;
	}
	announce("first", 1, NULL, code);
	run(code);
	announce("first", 1, code, code + 0x100);
	run(code + 0x100);
	announce("second", 2, NULL, dumping ? code : code + 0x200);
	run(dumping ? code : code + 0x200);
	/* A container's files can be reached only while it lives. */
	return argc > 2 && getchar() == 'x';
}
