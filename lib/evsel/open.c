/* Opens a request, giving up step by step what the kernel refuses and the user did not name. */
#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/text.h"
#include "evsel/open_error.h"
#include "evsel/show.h"

/* Each returns whether it changed something that may be the cause of the refusal. */
typedef bool concession(const struct refusal *refusal);

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static bool keep_to_user_space(const struct refusal *refusal)
{
	struct perf_event_attr *attr = &refusal->request->attr;
	struct event_wishes *wishes = refusal->request->wishes;
	bool changed = false;

	if (!refusal_is_about_permission(refusal))
		return false;
	if (!attr->exclude_kernel && !wishes->chose_privilege && !wishes->only_in_kernel &&
	    !request_is_uncore(refusal->request) && kernel_paranoia() > 1 && !kernel_trusts_us()) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		changed = wishes->fell_back_to_user = true;
	}
	/* Newer kernels treat a kernel call chain as a look at the kernel, whatever is sampled. */
	if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	    !attr->exclude_callchain_kernel) {
		attr->exclude_callchain_kernel = 1;
		changed = true;
	}
	return changed;
}

static bool drop_missing_feature(const struct refusal *refusal)
{
	if (refusal->error != EINVAL)
		return false;

	const struct kernel_feature *feature = kernel_missing_feature(&refusal->request->attr);

	if (!feature || !feature->optional)
		return false;
	vector_for_each(request, &refusal->list->requests)
		kernel_drop_feature(feature, &request->attr);
	diag_verbose("doing without %s, which came with Linux %s", feature->name, feature->since);
	return true;
}

static bool lower_rate(const struct refusal *refusal)
{
	const struct perf_event_attr *attr = &refusal->request->attr;
	uint64_t most = refusal->error == EINVAL && attr->freq ? kernel_max_sample_rate() : 0;

	if (!most || attr->sample_freq <= most)
		return false;
	diag_warn("a rate of %" PRIu64 " Hz is above the kernel's maximum; sampling at %" PRIu64
		  " Hz (kernel.perf_event_max_sample_rate)",
		  (uint64_t)attr->sample_freq, most);
	vector_for_each(request, &refusal->list->requests) {
		if (request->attr.freq && request->attr.sample_freq > most)
			request->attr.sample_freq = most;
	}
	return true;
}

static bool lower_depth(const struct refusal *refusal)
{
	uint64_t most = refusal->error == EOVERFLOW ? kernel_max_stack() : UINT16_MAX;

	if (refusal->request->attr.sample_max_stack <= most)
		return false;
	diag_warn("a depth of %u frames is above the kernel's maximum; recording %" PRIu64
		  " (kernel.perf_event_max_stack)",
		  refusal->request->attr.sample_max_stack, most);
	vector_for_each(request, &refusal->list->requests) {
		if (request->attr.sample_max_stack > most)
			request->attr.sample_max_stack = (uint16_t)most;
	}
	return true;
}

static bool adopt_if_accepted(const struct refusal *refusal, struct perf_event_attr attr)
{
	if (kernel_try(attr, refusal->site))
		return false;
	refusal->request->attr = attr;
	return true;
}

/* Some PMUs cannot leave guests out, and some cannot count them. */
static bool flip_guest(const struct refusal *refusal)
{
	struct perf_event_attr attr = refusal->request->attr;

	attr.exclude_guest = !attr.exclude_guest;
	return (refusal->error == EINVAL || refusal->error == EOPNOTSUPP) &&
	       !refusal->request->wishes->chose_guest && adopt_if_accepted(refusal, attr);
}

static bool lower_precision(const struct refusal *refusal)
{
	struct event_request *request = refusal->request;

	if (!request->wishes->max_precision || !request->attr.precise_ip)
		return false;
	request->attr.precise_ip--;
	return true;
}

/* Before Linux 6.6 an Arm PMU cannot be named in a generic event; the CPU then selects it. */
static bool let_cpu_select_pmu(const struct refusal *refusal)
{
	struct perf_event_attr attr = refusal->request->attr;
	bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;

	if (!is_generic || !(attr.config >> PERF_PMU_TYPE_SHIFT) || refusal->site.cpu < 0)
		return false;
	attr.config &= PERF_HW_EVENT_MASK;
	return adopt_if_accepted(refusal, attr);
}

static bool fall_back_to_clock(const struct refusal *refusal)
{
	struct event_request *request = refusal->request;

	if (!request->wishes->is_default || request->attr.type != PERF_TYPE_HARDWARE ||
	    request->attr.branch_sample_type || refusal_is_about_permission(refusal) ||
	    refusal->error == EMFILE || refusal->error == ENFILE || refusal->error == ENOMEM)
		return false;
	request->attr.type = PERF_TYPE_SOFTWARE;
	request->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	request->wishes->fell_back_to_clock = true;
	request_rename(request, "cpu-clock");
	return true;
}

static bool give_way(const struct refusal *refusal)
{
	static concession *const concessions[] = {
		keep_to_user_space, drop_missing_feature, lower_rate,         lower_depth,
		flip_guest,         lower_precision,      let_cpu_select_pmu, fall_back_to_clock,
	};

	if (refusal->error == EMFILE)
		return raise_descriptor_limit();
	/* The kernel lowers its maximum when sampling takes too long, even in mid-run. */
	if (refusal->request->wishes->opened)
		return lower_rate(refusal);
	for (size_t i = 0; i < ARRAY_SIZE(concessions); i++) {
		if (concessions[i](refusal))
			return true;
	}
	return false;
}

static void add_user_modifier(struct event_sources *sources, struct event_request *request)
{
	const char *name = request->name;
	size_t stem = strlen(name);

	while (stem && strchr("IGHpPSDWe", name[stem - 1]))
		stem--;

	bool joins = stem && (name[stem - 1] == ':' || name[stem - 1] == '/');

	request_rename(request, sources_format(sources, joins ? "%su" : "%s:u", name));
}

static void tell_of_fallbacks(struct event_sources *sources, const struct event_wishes *wishes)
{
	struct buffer notice = {0};

	if (wishes->fell_back_to_clock && !sources->told_clock)
		text_format(&notice, "%s, so sampling cpu-clock instead",
			    pmus_have_core(&sources->pmus)
				    ? "this machine's PMU cannot sample cycles"
				    : "no PMU here to count cycles");
	if (wishes->fell_back_to_user && !sources->told_user_only)
		text_format(&notice,
			    "%srecording user space only, as kernel.perf_event_paranoid is %d; "
			    "for the kernel too, set it to 1 or run with CAP_PERFMON",
			    notice.size ? "; " : "", kernel_paranoia());
	if (notice.size)
		diag_warn("%s", buffer_string(&notice));
	sources->told_clock |= wishes->fell_back_to_clock;
	sources->told_user_only |= wishes->fell_back_to_user;
	buffer_free(&notice);
}

/* Only now are the fallbacks known to have helped. */
static void announce(struct event_sources *sources, struct event_request *request)
{
	struct event_wishes *wishes = request->wishes;

	tell_of_fallbacks(sources, wishes);
	if (wishes->fell_back_to_user && !wishes->chose_name && !wishes->system)
		add_user_modifier(sources, request);
	wishes->opened = true;
	show_request("opened", request);
}

static int open_or_give_way(struct refusal *refusal)
{
	int fd;

	while ((fd = kernel_open(&refusal->request->attr, refusal->site)) < 0) {
		refusal->error = errno;
		if (refusal->error == ESRCH)
			break;
		if (!give_way(refusal)) {
			refusal_explain(refusal);
			break;
		}
	}
	return fd;
}

int event_open(struct event_list *list, size_t index, int pid, int cpu, int group_fd,
	       unsigned long flags)
{
	struct event_request *request = &list->requests.items[index];
	struct refusal refusal = {list, request, {pid, cpu, group_fd, flags}, 0};
	int fd = open_or_give_way(&refusal);

	if (fd >= 0 && request->filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, request->filter) < 0) {
		refusal.error = errno;
		refusal_explain_filter(&refusal);
		(void)close(fd);
		fd = -1;
	}
	if (fd < 0)
		errno = refusal.error;
	else if (!request->wishes->opened)
		announce(list->sources, request);
	return fd;
}
