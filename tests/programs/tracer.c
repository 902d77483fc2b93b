/*
 * usage: tracer OUTPUT PROGRAM [ARGUMENT...]
 * Single-steps an x86-64 program. For each step it writes the ip, the word on top of the stack and
 * 16 bytes of code; then a step of zeros, and the program's maps as they are when it exits.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_proc(pid_t child, const char *name)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/proc/%d/%s", child, name);
	return open(path, O_RDONLY);
}

static void write_step(FILE *out, pid_t child, int memory)
{
	struct user_regs_struct registers;
	uint64_t step[4] = {0};

	(void)ptrace(PTRACE_GETREGS, child, NULL, &registers);
	step[0] = registers.rip;
	if (pread(memory, &step[1], 8, (off_t)registers.rsp) > 0 &&
	    pread(memory, &step[2], 16, (off_t)registers.rip) > 0)
		(void)fwrite(step, sizeof(step), 1, out);
}

int main(int argc, char **argv)
{
	static char maps[65536];
	FILE *out = argc > 2 ? fopen(argv[1], "we") : NULL;
	pid_t child = out ? fork() : -1;
	int status;

	if (child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
		execvp(argv[2], argv + 2);
	if (child <= 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		return 77;

	int memory = open_proc(child, "mem");

	(void)ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
	do {
		write_step(out, child, memory);
		(void)ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
	} while (waitpid(child, &status, 0) == child && status >> 16 != PTRACE_EVENT_EXIT);
	(void)fwrite(maps, 32, 1, out);

	int list = open_proc(child, "maps");

	for (ssize_t size; (size = read(list, maps, sizeof(maps))) > 0;)
		(void)fwrite(maps, 1, (size_t)size, out);
	return fclose(out) != 0;
}
