/* Opens an evsel. When the kernel rejects it, tries each fallback in turn, as perf does. */
#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/text.h"
#include "evsel/open_error.h"
#include "stream/event_name.h"

/* Each returns true if it changed the attr, so that the open is worth another try. */
typedef bool fallback(const struct open_error *failure);

static bool keep_to_user_space(const struct open_error *failure)
{
	struct perf_event_attr *attr = &failure->evsel->attr;
	struct event_config *config = failure->evsel->config;
	bool changed = false;

	if (!open_error_is_permission(failure))
		return false;
	if (!attr->exclude_kernel && !config->chose_privilege && !config->only_in_kernel &&
	    !evsel_is_uncore(failure->evsel) && perf_event_paranoid() > 1 &&
	    !perf_event_capable()) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		changed = config->fell_back_to_user = true;
	}
	/* Newer kernels want privileges for kernel call chains, even with exclude_kernel. */
	if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	    !attr->exclude_callchain_kernel) {
		attr->exclude_callchain_kernel = 1;
		changed = true;
	}
	return changed;
}

static bool drop_missing_feature(const struct open_error *failure)
{
	if (failure->error != EINVAL)
		return false;

	const struct attr_feature *feature = perf_event_missing_feature(&failure->evsel->attr);

	if (!feature || !feature->optional)
		return false;
	vector_for_each(evsel, &failure->list->evsels)
		perf_event_drop_feature(feature, &evsel->attr);
	diag_verbose("doing without %s, which came with Linux %s", feature->name, feature->since);
	return true;
}

static bool lower_rate(const struct open_error *failure)
{
	const struct perf_event_attr *attr = &failure->evsel->attr;
	uint64_t most = failure->error == EINVAL && attr->freq ? perf_event_max_sample_rate() : 0;

	if (!most || attr->sample_freq <= most)
		return false;
	diag_warn("a rate of %" PRIu64 " Hz is above the kernel's maximum; sampling at %" PRIu64
		  " Hz (kernel.perf_event_max_sample_rate)",
		  (uint64_t)attr->sample_freq, most);
	vector_for_each(evsel, &failure->list->evsels) {
		if (evsel->attr.freq && evsel->attr.sample_freq > most)
			evsel->attr.sample_freq = most;
	}
	return true;
}

static bool lower_depth(const struct open_error *failure)
{
	uint64_t most = failure->error == EOVERFLOW ? perf_event_max_stack() : UINT16_MAX;

	if (failure->evsel->attr.sample_max_stack <= most)
		return false;
	diag_warn("a depth of %u frames is above the kernel's maximum; recording %" PRIu64
		  " (kernel.perf_event_max_stack)",
		  failure->evsel->attr.sample_max_stack, most);
	vector_for_each(evsel, &failure->list->evsels) {
		if (evsel->attr.sample_max_stack > most)
			evsel->attr.sample_max_stack = (uint16_t)most;
	}
	return true;
}

static bool adopt_if_accepted(const struct open_error *failure, struct perf_event_attr attr)
{
	if (perf_event_try(attr, failure->args))
		return false;
	failure->evsel->attr = attr;
	return true;
}

/* Some PMUs cannot leave guests out, and some cannot count them. */
static bool flip_guest(const struct open_error *failure)
{
	struct perf_event_attr attr = failure->evsel->attr;

	attr.exclude_guest = !attr.exclude_guest;
	return (failure->error == EINVAL || failure->error == EOPNOTSUPP) &&
	       !failure->evsel->config->chose_guest && adopt_if_accepted(failure, attr);
}

/* Only a hardware PMU can sample the vector length; the others answer EOPNOTSUPP. */
static bool drop_vector_length(const struct open_error *failure)
{
	struct perf_event_attr attr = failure->evsel->attr;

	if (failure->error != EOPNOTSUPP || !(attr.sample_regs_user & SVE_WIDTH_REGISTER))
		return false;
	attr.sample_regs_user &= ~SVE_WIDTH_REGISTER;
	return adopt_if_accepted(failure, attr);
}

static bool lower_precision(const struct open_error *failure)
{
	struct evsel *evsel = failure->evsel;

	if (!evsel->config->max_precision || !evsel->attr.precise_ip)
		return false;
	evsel->attr.precise_ip--;
	return true;
}

/* Before Linux 6.6 an Arm PMU cannot be named in a generic event; the CPU then selects it. */
static bool let_cpu_select_pmu(const struct open_error *failure)
{
	struct perf_event_attr attr = failure->evsel->attr;
	bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;

	if (!is_generic || !(attr.config >> PERF_PMU_TYPE_SHIFT) || failure->args.cpu < 0)
		return false;
	attr.config &= PERF_HW_EVENT_MASK;
	return adopt_if_accepted(failure, attr);
}

static bool fall_back_to_clock(const struct open_error *failure)
{
	struct evsel *evsel = failure->evsel;

	if (!evsel->config->is_default || evsel->attr.type != PERF_TYPE_HARDWARE ||
	    evsel->attr.branch_sample_type || open_error_is_permission(failure) ||
	    failure->error == ENFILE || failure->error == ENOMEM)
		return false;
	evsel->attr.type = PERF_TYPE_SOFTWARE;
	evsel->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	evsel->config->fell_back_to_clock = true;
	evsel->name = "cpu-clock";
	return true;
}

static bool try_fallbacks(const struct open_error *failure)
{
	static fallback *const fallbacks[] = {
		keep_to_user_space, drop_missing_feature, lower_rate,
		lower_depth,        drop_vector_length,   flip_guest,
		lower_precision,    let_cpu_select_pmu,   fall_back_to_clock,
	};

	if (failure->error == EMFILE)
		return false; /* the recorder has raised the limit as far as it goes */
	/* The kernel lowers its maximum when sampling takes too long, even in mid-run. */
	if (failure->evsel->config->opened)
		return lower_rate(failure);
	for (size_t i = 0; i < ARRAY_SIZE(fallbacks); i++) {
		if (fallbacks[i](failure))
			return true;
	}
	return false;
}

static void add_user_modifier(struct event_sources *sources, struct evsel *evsel)
{
	const char *name = evsel->name;
	size_t stem = strlen(name);

	while (stem && strchr(MODIFIER_LETTERS, name[stem - 1]))
		stem--;

	bool joins = stem && (name[stem - 1] == ':' || name[stem - 1] == '/');

	evsel->name = arena_format(&sources->arena, joins ? "%su" : "%s:u", name);
}

static void warn_of_fallbacks(struct event_sources *sources, const struct event_config *config)
{
	struct buffer notice = {0};

	if (config->fell_back_to_clock && !sources->told_clock)
		text_format(&notice, "%s, so sampling cpu-clock instead",
			    pmus_core(&sources->pmus)->count
				    ? "this machine's PMU cannot sample cycles"
				    : "no PMU here to count cycles");
	if (config->fell_back_to_user && !sources->told_user_only)
		text_format(&notice,
			    "%srecording user space only, as kernel.perf_event_paranoid is %d; "
			    "for the kernel too, set it to 1 or run with CAP_PERFMON",
			    notice.size ? "; " : "", perf_event_paranoid());
	if (notice.size)
		diag_warn("%s", buffer_string(&notice));
	sources->told_clock |= config->fell_back_to_clock;
	sources->told_user_only |= config->fell_back_to_user;
	buffer_free(&notice);
}

/* Fallbacks are reported only once they are known to work. */
static void finish_first_open(struct event_sources *sources, struct evsel *evsel)
{
	struct event_config *config = evsel->config;

	warn_of_fallbacks(sources, config);
	if (config->fell_back_to_user && !config->chose_name && !config->system)
		add_user_modifier(sources, evsel);
	config->opened = true;
	evsel_show("opened", evsel);
}

static int open_with_fallbacks(struct open_error *failure)
{
	int fd;

	while ((fd = perf_event_open(&failure->evsel->attr, failure->args)) < 0) {
		failure->error = errno;
		if (failure->error == ESRCH)
			break;
		if (!try_fallbacks(failure)) {
			open_error_explain(failure);
			break;
		}
	}
	return fd;
}

static bool set_filter(const struct evsel *evsel, int fd)
{
	return !evsel->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter) == 0;
}

int evsel_reopen(const struct evsel *evsel, struct open_args args)
{
	struct perf_event_attr attr = evsel->attr;

	if (attr.freq)
		attr.sample_freq = min_u64(attr.sample_freq, perf_event_max_sample_rate());

	int fd = perf_event_open(&attr, args);

	if (fd < 0 || set_filter(evsel, fd))
		return fd;
	(void)close(fd);
	return -1;
}

int evlist_open(struct evlist *list, size_t index, int pid, int cpu, int group_fd,
		unsigned long flags)
{
	struct evsel *evsel = &list->evsels.items[index];
	struct open_error failure = {list, evsel, {pid, cpu, group_fd, flags}, 0};
	int fd = open_with_fallbacks(&failure);

	if (fd >= 0 && !set_filter(evsel, fd)) {
		failure.error = errno;
		open_error_explain_filter(&failure);
		(void)close(fd);
		fd = -1;
	}
	if (fd < 0)
		errno = failure.error;
	else if (!evsel->config->opened)
		finish_first_open(list->sources, evsel);
	return fd;
}
