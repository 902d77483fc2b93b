/*
 * Spends its time under the kinds of frame that are hard to unwind.
 * Usage: stacks SECONDS KIND... Each kind is the name of a function below, without its "in_".
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define DEPTH 60

static volatile uint64_t sink;
static volatile sig_atomic_t handled;

static FRAME void leaf(void)
{
	uint64_t value = sink;

	for (int i = 0; i < 300000; i++)
		value = value * value + 1;
	sink = value;
}

static FRAME void in_plain(void)
{
	leaf();
	STAY();
}

static FRAME void recurse(int depth)
{
	volatile char padding[256];

	padding[0] = 0;
	depth > 1 ? recurse(depth - 1) : leaf();
	padding[1] = padding[0];
}

static FRAME void in_deep(void)
{
	recurse(DEPTH);
	STAY();
}

static FRAME void handler(int number)
{
	(void)number;
	leaf();
	handled = 1;
}

static FRAME void in_signal(void)
{
	handled = 0;
	(void)signal(SIGALRM, handler);
	(void)setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 10}, NULL);
	while (!handled)
		;
}

static FRAME void in_plt(void)
{
	static char text[1];

	for (int i = 0; i < 100000; i++) {
		STAY();
		sink = strlen(text);
	}
}

static FRAME void in_vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 10000; i++)
		(void)clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Its frame is found through an expression. */
static FRAME void in_realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *varying = alloca(16 + (sink & 16));

	aligned[0] = varying[0] = 0;
	leaf();
	aligned[1] = aligned[0];
}

void without_cfi(void (*callee)(void));
void by_rbx(void (*callee)(void));

#if defined(__x86_64__)
__asm__(".text\n.type without_cfi, @function\nwithout_cfi:\n"
	"push %rbp\nmov %rsp, %rbp\nsub $48, %rsp\ncall *%rdi\nleave\nret\n"
	".size without_cfi, . - without_cfi\n"
	/* As in the dynamic linker's lazy binder, another register holds the frame. */
	".type by_rbx, @function\nby_rbx:\n.cfi_startproc\n"
	"push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\n"
	"mov %rsp, %rbx\n.cfi_def_cfa_register %rbx\nand $-64, %rsp\ncall *%rdi\n"
	"mov %rbx, %rsp\n.cfi_def_cfa_register %rsp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"
	".cfi_endproc\n.size by_rbx, . - by_rbx\n");

static FRAME void uses_rbx(void)
{
	__asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
	leaf();
	STAY();
}

static FRAME void in_register(void)
{
	by_rbx(uses_rbx);
	STAY();
}
#elif defined(__aarch64__)
__asm__(".text\n.type without_cfi, %function\nwithout_cfi:\n"
	"stp x29, x30, [sp, -64]!\nmov x29, sp\nblr x0\nldp x29, x30, [sp], 64\nret\n"
	".size without_cfi, . - without_cfi\n");
#define in_register in_plain
#else
#define without_cfi(callee) callee()
#define in_register in_plain
#endif

static FRAME void in_bare(void)
{
	without_cfi(leaf);
	STAY();
}

static FRAME void *thread_main(void *unused)
{
	in_plain();
	STAY();
	return unused;
}

static FRAME void in_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) == 0)
		(void)pthread_join(thread, NULL);
}

static const struct {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{"plain", in_plain},         {"deep", in_deep},
	{"signal", in_signal},       {"plt", in_plt},
	{"vdso", in_vdso},           {"register", in_register},
	{"realigned", in_realigned}, {"bare", in_bare},
	{"thread", in_thread},
};

int main(int argc, char **argv)
{
	double seconds = argc > 2 ? strtod(argv[1], NULL) : 0;

	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		for (int i = 2; i < argc; i++) {
			for (size_t k = 0; k < sizeof(kinds) / sizeof(*kinds); k++) {
				if (!strcmp(argv[i], kinds[k].name))
					kinds[k].run();
			}
		}
	}
	return 0;
}
