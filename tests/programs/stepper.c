/*
 * Single-steps a child through lazy binding, the vDSO, a signal, a callback and a longjmp, on
 * x86-64. Writes the child's maps and a NUL, then for each instruction the registers in perf's
 * order, the size of a stack dump and the dump.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DUMP_SIZE 32768

static jmp_buf landing;

static void handler(int number)
{
	(void)number;
	(void)getppid();
	__asm__ volatile("" ::: "memory");
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static __attribute__((noinline)) void stepped(int traced)
{
	static int numbers[] = {3, 1, 2};
	struct timespec now;

	(void)raise(traced ? SIGSTOP : 0);
	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	(void)raise(traced ? SIGUSR1 : 0);
	qsort(numbers, 3, sizeof(*numbers), compare);
	if (!setjmp(landing))
		longjmp(landing, 1);
	(void)raise(traced ? SIGKILL : 0);
	__asm__ volatile("" ::: "memory");
}

static int open_proc(pid_t child, const char *name)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/proc/%d/%s", child, name);
	return open(path, O_RDONLY);
}

static void write_state(pid_t child, int memory)
{
	static char dump[DUMP_SIZE];
	struct user_regs_struct r;

	(void)ptrace(PTRACE_GETREGS, child, NULL, &r);

	ssize_t size = pread(memory, dump, sizeof(dump), (off_t)r.rsp);
	const uint64_t words[] = {r.rax, r.rbx, r.rcx,    r.rdx, r.rsi, r.rdi, r.rbp,
				  r.rsp, r.rip, r.eflags, r.cs,  r.ss,  r.r8,  r.r9,
				  r.r10, r.r11, r.r12,    r.r13, r.r14, r.r15, size > 0 ? size : 0};

	(void)fwrite(words, sizeof(words), 1, stdout);
	(void)fwrite(dump, 1, words[20], stdout);
}

int main(void)
{
	static char maps[65536];
	pid_t child = fork();
	int status;

	if (child == 0) {
		(void)signal(SIGUSR1, handler);
		stepped(0); /* binding takes many steps, so leave only the handler's call unbound */
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			stepped(1);
		return 1;
	}
	if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		return 77;

	int memory = open_proc(child, "mem"), list = open_proc(child, "maps");

	for (ssize_t size; (size = read(list, maps, sizeof(maps))) > 0;)
		(void)fwrite(maps, 1, (size_t)size, stdout);
	(void)putchar(0);
	do {
		write_state(child, memory);
		(void)ptrace(PTRACE_SINGLESTEP, child, NULL,
			     WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0L);
	} while (waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	return 0;
}
