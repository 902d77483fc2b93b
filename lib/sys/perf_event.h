/* Questions to the running kernel about perf events. None reports anything or changes a setting. */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"

/* The arguments of perf_event_open() besides the attr. */
struct open_args {
	int pid, cpu, group_fd;
	unsigned long flags;
};

#define OPEN_SELF ((struct open_args){.pid = 0, .cpu = -1, .group_fd = -1})

/* In sample_regs_user on arm64: frames that hold SVE vectors cannot be unwound without it. */
#define SVE_WIDTH_REGISTER (1ULL << 46)

/* Returns -1 and errno. */
int perf_event_open(const struct perf_event_attr *attr, struct open_args site);
/* Opens the event without letting it count, and closes it. Returns 0 or the errno. */
int perf_event_try(struct perf_event_attr attr, struct open_args site);
/* The event that asks least: if it is refused, so is every other. */
struct perf_event_attr perf_event_minimal_attr(void);

/* An addition to the attr, as the bits that ask for it. */
struct attr_feature {
	const char *name;
	const char *since; /* the first Linux version with it */
	bool optional;     /* nobody asked for it by name */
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
/* Whether something answers for perf_event_open() before the kernel's own code sees the call. */
bool perf_event_is_blocked(void);
bool under_seccomp(void);
