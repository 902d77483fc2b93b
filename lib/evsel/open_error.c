#include "evsel/open_error.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/diag.h"
#include "base/text.h"

/* Each function below returns "cause; remedy", or NULL if it does not find the cause. */
#define SAY(...) arena_format(&failure->list->sources->arena, __VA_ARGS__)

static const char *blocked_call(const struct open_error *failure)
{
	if (!perf_event_is_blocked())
		return NULL;
	if (under_seccomp())
		return "a seccomp filter forbids perf_event_open, as in most containers; allow the call: "
		       "docker run --cap-add PERFMON, or SystemCallFilter=perf_event_open in systemd";
	if (failure->error == ENOSYS)
		return "this kernel or sandbox has no perf_event_open; "
		       "use a kernel built with CONFIG_PERF_EVENTS";
	return NULL;
}

static const char *too_paranoid(const struct open_error *failure, const char *action, int level)
{
	/* The levels above 2 are Debian's and Ubuntu's, and predate CAP_PERFMON. */
	return SAY("kernel.perf_event_paranoid is %d, which forbids %s; set it to %d with sysctl, "
		   "or run as root or with %s%s",
		   perf_event_paranoid(), action, level,
		   perf_event_paranoid() > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON",
		   in_user_namespace() ? " outside this user namespace" : "");
}

static const char *lacking_privilege(const struct open_error *failure)
{
	const struct perf_event_attr *attr = &failure->evsel->attr;
	struct perf_event_attr plain = perf_event_minimal_attr();
	struct open_args task = {.pid = failure->args.pid, .cpu = -1, .group_fd = -1};
	bool whole_cpu = failure->args.pid < 0 || (failure->args.flags & PERF_FLAG_PID_CGROUP);
	bool sees_kernel =
		!attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) ||
		(attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV));
	int level = perf_event_paranoid();

	if (attr->namespaces)
		return "--namespaces needs CAP_PERFMON; run as root or with that capability";
	if (level > -1 && attr->type == PERF_TYPE_TRACEPOINT &&
	    (attr->sample_type & PERF_SAMPLE_RAW) &&
	    (whole_cpu || failure->evsel->config->only_in_kernel || failure->error == EPERM))
		return too_paranoid(failure, "recording tracepoints", -1);
	if (level > 0 && whole_cpu)
		return too_paranoid(failure, "recording whole CPUs and cgroups", 0);
	if (level > 1 && sees_kernel)
		return too_paranoid(failure, "measuring the kernel", 1);
	if (perf_event_try(plain, OPEN_SELF))
		return level > 2 ? too_paranoid(failure, "all use of perf events", 2) : NULL;
	if (!whole_cpu && perf_event_try(plain, task))
		return SAY("process %d belongs to another user or is not dumpable; "
			   "run as its user, as root or with CAP_PERFMON",
			   task.pid);
	return "this event is for privileged users; run as root or with CAP_PERFMON";
}

static const char *forbidden(const struct open_error *failure)
{
	const struct evsel *evsel = failure->evsel;
	const char *cause = perf_event_capable() ? NULL : lacking_privilege(failure);

	if (cause)
		return cause;
	if (evsel->attr.type == PERF_TYPE_BREAKPOINT)
		return "a breakpoint in the kernel needs CAP_SYS_ADMIN; run as root";
	if (perf_event_paranoid() > 2 && perf_event_try(perf_event_minimal_attr(), OPEN_SELF))
		return "kernel.perf_event_paranoid is above 2, which on this kernel admits only "
		       "CAP_SYS_ADMIN; set it to 2 with sysctl, or run as root";
	if (evsel->config->system && !perf_event_try(perf_event_minimal_attr(), OPEN_SELF))
		return "the kernel does not let this tracepoint be sampled; leave it out, "
		       "or count it with --stat";
	return "a security module or kernel lockdown forbids this event; "
	       "see the audit log and /sys/kernel/security/lockdown";
}

static const char *out_of_resources(const struct open_error *failure)
{
	struct rlimit limit = {0};

	switch (failure->error) {
	case EMFILE:
		(void)getrlimit(RLIMIT_NOFILE, &limit);
		return SAY("the limit of %" PRIu64
			   " file descriptors is too low, as each event takes one "
			   "per CPU and thread; raise it with ulimit -n, or record fewer events",
			   (uint64_t)limit.rlim_cur);
	case ENFILE:
		return "the system is out of file descriptors; raise fs.file-max with sysctl";
	case ENOMEM:
		return "the kernel is out of memory; record fewer events or threads";
	case ENOSPC:
		if (failure->evsel->attr.type != PERF_TYPE_BREAKPOINT)
			return NULL;
		return "every hardware breakpoint is taken; watch fewer addresses";
	case EBUSY:
		return "another program has exclusive use of the PMU; stop it, or use cpu-clock";
	default:
		return NULL;
	}
}

static const char *old_kernel(const struct open_error *failure)
{
	const struct attr_feature *feature = perf_event_missing_feature(&failure->evsel->attr);

	if (!feature)
		return NULL;
	return SAY("this kernel has no %s; they need Linux %s", feature->name, feature->since);
}

static bool opens(const struct open_error *failure, struct perf_event_attr attr)
{
	return memcmp(&attr, &failure->evsel->attr, sizeof(attr)) &&
	       !perf_event_try(attr, failure->args);
}

static const char *bad_target(const struct open_error *failure)
{
	struct perf_event_attr plain = perf_event_minimal_attr();
	struct open_args alone = failure->args;

	alone.group_fd = -1;
	if (perf_event_try(plain, alone)) {
		if (failure->args.flags & PERF_FLAG_PID_CGROUP)
			return "the kernel cannot watch this cgroup; "
			       "name one in the hierarchy that has the perf_event controller";
		return SAY("CPU %d is offline or does not exist; leave it out", failure->args.cpu);
	}
	if (failure->args.group_fd >= 0 && !perf_event_try(failure->evsel->attr, alone))
		return "it cannot join its group, which needs more counters than there are, spans PMUs "
		       "or differs in its settings; split the group, or mark it :W";
	if (evsel_is_uncore(failure->evsel) && failure->args.pid >= 0)
		return "its PMU counts for a whole package, not for a task; use --stat -a";
	return NULL;
}

/* Clears one setting after another until the event opens, and blames the last one cleared. */
static const char *unsupported_by_pmu(const struct open_error *failure)
{
	struct perf_event_attr attr = failure->evsel->attr;

	attr.precise_ip = 0;
	if (opens(failure, attr))
		return "the PMU cannot sample it that precisely; use fewer p, or :P for the best there is";
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = 0;
	if (opens(failure, attr))
		return "no such branch records for this event on this machine; "
		       "leave out -b and -j, and use --call-graph fp or dwarf for stacks";
	attr.use_clockid = attr.clockid = 0;
	if (opens(failure, attr))
		return "the kernel cannot stamp it with that clock; use -k monotonic";
	attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = attr.exclude_idle = 0;
	attr.exclude_host = attr.exclude_guest = 0;
	if (opens(failure, attr))
		return "its PMU cannot tell privilege levels or guests apart; leave out the modifiers";
	attr.sample_period = attr.freq = 0;
	attr.sample_type = 0;
	if (opens(failure, attr))
		return "its PMU can count but not sample; use --stat";
	return NULL;
}

static const char *no_such_event(const struct open_error *failure)
{
	const struct evsel *evsel = failure->evsel;
	uint32_t type = evsel->attr.type;

	if (type == PERF_TYPE_BREAKPOINT)
		return "the CPU cannot watch that; the length must be 1, 2, 4 or 8 and divide the address, "
		       "and x86 takes only w, rw or x";
	if (evsel->config->probe)
		return "the kernel cannot probe the instruction there; try another place";
	if (type == PERF_TYPE_TRACEPOINT)
		return "the kernel will not enable this tracepoint; leave it out";
	if (type == PERF_TYPE_SOFTWARE)
		return "this kernel has no such software event; --list shows those it has";
	if (!evsel->config->pmu && !pmus_core(&failure->list->sources->pmus)->count)
		return NO_PMU_ADVICE;
	if (!failure->evsel->config->pmu || failure->error == ENOENT)
		return "this machine's PMU has no such event; --list shows those it has";
	if (evsel->attr.sample_period && perf_event_paranoid() > 1 && !perf_event_capable())
		return too_paranoid(failure, "measuring the kernel, which this PMU may insist on",
				    1);
	return "its PMU rejects these terms; check them against the CPU's manual";
}

void open_error_explain(const struct open_error *failure)
{
	const char *cause = out_of_resources(failure) ?: blocked_call(failure);

	if (!cause && open_error_is_permission(failure))
		cause = forbidden(failure);
	if (!cause)
		cause = old_kernel(failure) ?: bad_target(failure) ?: unsupported_by_pmu(failure) ?: no_such_event(failure);
	diag_fail("%s: %s", failure->evsel->name, cause);
	diag_verbose("perf_event_open: %s", strerror(failure->error));
}

/* Appends the names in the lines "field:TYPE NAME[LENGTH];" of a tracepoint's format. */
static void put_field_names(struct buffer *out, const char *format)
{
	for (const char *at = format; (at = strstr(at, "\tfield:"));) {
		const char *end = strchrnul(at, ';'), *name = end;

		while (name > at && name[-1] != ' ')
			name--;
		if (strncmp(name, "common_", 7) || !strncmp(name, "common_pid", 10))
			text_format(out, "%s%.*s", out->size ? ", " : "", (int)strcspn(name, "[;"),
				    name);
		at = end;
	}
}

void open_error_explain_filter(const struct open_error *failure)
{
	const struct evsel *evsel = failure->evsel;

	if (evsel->trace) {
		diag_fail("%s: the kernel rejects the address filter '%s'; one with a file needs a "
			  "command or -p, and Intel PT takes only filter and tracestop",
			  evsel->name, evsel->filter);
		return;
	}

	struct event_sources *sources = failure->list->sources;
	struct span format = tracefs_event_format(&sources->tracefs, &sources->arena,
						  evsel->config->system, evsel->config->name);
	struct buffer fields = {0};

	put_field_names(&fields, (const char *)format.data ?: "");
	diag_fail("%s: the kernel rejects the filter '%s'; write comparisons such as FIELD == 1 or "
		  "FIELD ~ \"a*\" over the fields %s",
		  evsel->name, evsel->filter, buffer_string(&fields));
	buffer_free(&fields);
}
