/* Questions to the running kernel about perf events. None reports anything or changes a setting. */
#pragma once

#include "stream/wire.h"

/* The arguments of perf_event_open() besides the attr. */
struct event_site {
	int pid, cpu, group_fd;
	unsigned long flags;
};

#define SITE_SELF ((struct event_site){.pid = 0, .cpu = -1, .group_fd = -1})

/* In sample_regs_user on arm64: frames that hold SVE vectors cannot be unwound without it. */
#define SVE_WIDTH_REGISTER (1ULL << 46)

/* Returns -1 and errno. */
int kernel_open(const struct perf_event_attr *attr, struct event_site site);
/* Opens the event without letting it count, and closes it. Returns 0 or the errno. */
int kernel_try(struct perf_event_attr attr, struct event_site site);
/* The event that asks least: if it is refused, so is every other. */
struct perf_event_attr kernel_plainest_event(void);

/* An addition to the attr, as the bits that ask for it. */
struct kernel_feature {
	const char *name;
	const char *since; /* the first Linux version with it */
	bool optional;     /* nobody asked for it by name */
	struct perf_event_attr bits;
};

/* The first feature that `attr` uses and this kernel lacks, or NULL. */
const struct kernel_feature *kernel_missing_feature(const struct perf_event_attr *attr);
void kernel_drop_feature(const struct kernel_feature *feature, struct perf_event_attr *attr);

int kernel_paranoia(void);
uint64_t kernel_max_sample_rate(void);
uint64_t kernel_max_stack(void);
/* Whether this process has a capability that lifts the paranoid level. */
bool kernel_trusts_us(void);
bool kernel_in_user_namespace(void);
/* Whether something answers for perf_event_open() before the kernel's own code sees the call. */
bool kernel_call_is_blocked(void);
bool kernel_filters_our_calls(void);
