#include "sys/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/fs.h"

int perf_event_open(const struct perf_event_attr *attr, struct open_args args)
{
	struct perf_event_attr copy = *attr; /* the kernel overwrites a size that it dislikes */

	return (int)syscall(SYS_perf_event_open, &copy, args.pid, args.cpu, args.group_fd,
			    args.flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_event_try(struct perf_event_attr attr, struct open_args args)
{
	/* A member stays enabled, or the PMU would not count it towards the group's size. */
	attr.disabled = args.group_fd < 0;
	attr.enable_on_exec = 0;

	int fd = perf_event_open(&attr, args);

	if (fd < 0)
		return errno;
	(void)close(fd);
	return 0;
}

struct perf_event_attr perf_event_minimal_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

static const struct attr_feature features[] = {
	{"SVE vector widths", "6.1", true, {.sample_regs_user = SVE_WIDTH_REGISTER}},
	{"counts of lost samples", "6.0", true, {.read_format = PERF_FORMAT_LOST}},
	{"build ids in mappings", "5.12", true, {.build_id = 1}},
	{"weight structs", "5.12", true, {.sample_type = PERF_SAMPLE_WEIGHT_STRUCT}},
	{"code page sizes", "5.11", false, {.sample_type = PERF_SAMPLE_CODE_PAGE_SIZE}},
	{"data page sizes", "5.11", false, {.sample_type = PERF_SAMPLE_DATA_PAGE_SIZE}},
	{"cgroups in samples", "5.7", false, {.sample_type = PERF_SAMPLE_CGROUP}},
	{"branch indexes", "5.7", true, {.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX}},
	{"records of new kernel symbols", "5.1", true, {.ksymbol = 1, .bpf_event = 1}},
	{"physical addresses", "4.14", false, {.sample_type = PERF_SAMPLE_PHYS_ADDR}},
	{"namespace records", "4.12", false, {.namespaces = 1}},
	{"overwritable ring buffers", "4.7", false, {.write_backward = 1}},
	{"context switch records", "4.3", false, {.context_switch = 1}},
};

static bool uses(const struct perf_event_attr *attr, const struct attr_feature *feature)
{
	const uint8_t *have = (const uint8_t *)attr, *bits = (const uint8_t *)&feature->bits;

	for (size_t i = 0; i < sizeof(*attr); i++) {
		if (have[i] & bits[i])
			return true;
	}
	return false;
}

/* A kernel answers EINVAL to a bit that it does not know, before it looks at anything else. */
static bool lacks(const struct attr_feature *feature)
{
	struct perf_event_attr attr = feature->bits, plain = perf_event_minimal_attr();

	for (size_t i = 0; i < sizeof(attr); i++)
		((uint8_t *)&attr)[i] |= ((const uint8_t *)&plain)[i];
	if (attr.sample_regs_user)
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
	if (attr.branch_sample_type) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
	}
	return perf_event_try(attr, OPEN_SELF) == EINVAL;
}

const struct attr_feature *perf_event_missing_feature(const struct perf_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (uses(attr, &features[i]) && lacks(&features[i]))
			return &features[i];
	}
	return NULL;
}

void perf_event_drop_feature(const struct attr_feature *feature, struct perf_event_attr *attr)
{
	if (attr->sample_type & feature->bits.sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		attr->sample_type |= PERF_SAMPLE_WEIGHT;
	for (size_t i = 0; i < sizeof(*attr); i++)
		((uint8_t *)attr)[i] &= ~((const uint8_t *)&feature->bits)[i];
}

static int64_t setting(const char *name, int64_t usual)
{
	char *text = fs_text(AT_FDCWD, "/proc/sys/kernel/%s", name);
	int64_t value = text && *text ? strtoll(text, NULL, 10) : usual;

	free(text);
	return value;
}

int perf_event_paranoid(void)
{
	return (int)setting("perf_event_paranoid", 2);
}

uint64_t perf_event_max_sample_rate(void)
{
	return (uint64_t)setting("perf_event_max_sample_rate", 100000);
}

uint64_t perf_event_max_stack(void)
{
	return (uint64_t)setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
}

bool in_user_namespace(void)
{
	char *map = fs_text(AT_FDCWD, "/proc/self/uid_map");
	bool inside = map && !strstr(map, " 4294967295");

	free(map);
	return inside;
}

bool perf_event_capable(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

	if (syscall(SYS_capget, &header, sets) < 0 || in_user_namespace())
		return false;
	return (sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON)) ||
	       (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

/* The kernel rejects unknown flags before it checks any permission. */
bool perf_event_is_blocked(void)
{
	struct open_args invalid = OPEN_SELF;

	invalid.flags = 1UL << 30;
	return perf_event_try(perf_event_minimal_attr(), invalid) != EINVAL;
}

bool under_seccomp(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}

/* Mapping the ring writes an MMAP record into it, and that record ends with the time. */
uint64_t perf_clock_now(void)
{
	struct perf_event_attr attr = perf_event_minimal_attr();

	attr.sample_type = PERF_SAMPLE_TIME;
	attr.mmap_data = attr.sample_id_all = 1;

	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	int fd = perf_event_open(&attr, OPEN_SELF);
	uint64_t time = 0;

	if (fd < 0)
		return 0;

	uint8_t *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring != MAP_FAILED) {
		const struct perf_event_header *first = (const void *)(ring + page);

		if (first->size >= sizeof(*first) + sizeof(time) && first->size <= page)
			time = load_u64(ring + page + first->size - sizeof(time));
		(void)munmap(ring, 2 * page);
	}
	(void)close(fd);
	return time;
}
