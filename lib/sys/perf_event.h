/* perf_event_open(2), and what the running kernel supports and allows. Nothing is reported. */
#pragma once

#include "base/common.h"
#include "sys/kernel_abi.h"

/* The arguments of perf_event_open() besides the attr. */
struct open_args {
	int pid, cpu, group_fd;
	unsigned long flags;
};

#define OPEN_SELF ((struct open_args){.pid = 0, .cpu = -1, .group_fd = -1})

/* In sample_regs_user on arm64: frames that hold SVE vectors cannot be unwound without it. */
#define SVE_WIDTH_REGISTER (1ULL << 46)

/* The bits of the stack pointer and the program counter in sample_regs_user. */
#if defined(__aarch64__)
enum {
	SP_REGISTER = 31,
	PC_REGISTER = 32
};
#elif defined(__arm__)
enum {
	SP_REGISTER = 13,
	PC_REGISTER = 15
};
#elif defined(__riscv)
enum {
	SP_REGISTER = 2,
	PC_REGISTER = 0
};
#else
enum {
	SP_REGISTER = 7,
	PC_REGISTER = 8
};
#endif

/* A sample holds only the registers of its mask, lowest bit first. */
static inline size_t register_index(uint64_t mask, unsigned bit)
{
	return (size_t)__builtin_popcountll(mask & ((1ULL << bit) - 1));
}

/* On failure, returns -1 and sets errno. */
int perf_event_open(const struct perf_event_attr *attr, struct open_args args);
/* Opens the event without letting it count, and closes it. Returns 0 or the errno. */
int perf_event_try(struct perf_event_attr attr, struct open_args args);
/* The event that needs the fewest privileges: if it cannot be opened, no event can. */
struct perf_event_attr perf_event_minimal_attr(void);

/* A feature that older kernels lack, with the attr bits that turn it on. */
struct attr_feature {
	const char *name;
	const char *since; /* the first Linux version with it */
	bool optional;     /* we turn it on unasked, so it may be dropped */
	struct perf_event_attr bits;
};

/* The first feature that `attr` uses and this kernel lacks, or NULL. */
const struct attr_feature *perf_event_missing_feature(const struct perf_event_attr *attr);
void perf_event_drop_feature(const struct attr_feature *feature, struct perf_event_attr *attr);

int perf_event_paranoid(void);
uint64_t perf_event_max_sample_rate(void);
uint64_t perf_event_max_stack(void);
/* Whether this process has a capability that lifts the paranoid level. */
bool perf_event_capable(void);
bool in_user_namespace(void);
/* Whether seccomp, a sandbox or the kernel's configuration blocks the system call itself. */
bool perf_event_is_blocked(void);
bool under_seccomp(void);
/* The events' default clock, which no system call reads. Slow; 0 if no event can be opened. */
uint64_t perf_clock_now(void);
