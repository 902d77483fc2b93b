/*
 * Preloaded, makes perf_event_open() answer as another machine's would. OTHER_KERNEL holds words:
 *
 *   pmu      hardware events open, as dummies
 *   nopmu    they do not exist
 *   precise1 with pmu: precise levels above 1 are refused
 *   pairs    with pmu: a group has room for two hardware events
 *   5.4      whatever came after that version is unknown
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has(const char *word)
{
	const char *words = getenv("OTHER_KERNEL");

	return words && strstr(words, word);
}

static bool is_newer_than_5_4(const struct perf_event_attr *attr)
{
	return attr->build_id || attr->cgroup || attr->sample_type >= PERF_SAMPLE_AUX ||
	       attr->read_format >= PERF_FORMAT_LOST;
}

/* Returns an errno, or 0 with the attr changed to one that any kernel opens. */
static int pretend(struct perf_event_attr *attr, int group_fd)
{
	static int members;

	if (has("5.4") && is_newer_than_5_4(attr))
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT || !has("pmu"))
		return 0;
	if (has("nopmu"))
		return ENOENT;
	if (has("precise1") && attr->precise_ip > 1)
		return EOPNOTSUPP;
	members = group_fd < 0 ? 1 : members + 1;
	if (has("pairs") && members > 2)
		return EINVAL;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->sample_type &= ~(__u64)PERF_SAMPLE_BRANCH_STACK;
	return 0;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open) {
		attr = *(struct perf_event_attr *)words[0];
		words[0] = (long)&attr;
		errno = pretend(&attr, (int)words[3]);
		if (errno)
			return -1;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
