#include "evsel/open_error.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/diag.h"
#include "base/text.h"

/* Each finder returns "cause; remedy", or NULL if the cause is not of its kind. */
#define SAY(...) sources_format(refusal->list->sources, __VA_ARGS__)

static const char *blocked_call(const struct refusal *refusal)
{
	if (!kernel_call_is_blocked())
		return NULL;
	if (kernel_filters_our_calls())
		return "a seccomp filter forbids perf_event_open, as in most containers; allow the call: "
		       "docker run --cap-add PERFMON, or SystemCallFilter=perf_event_open in systemd";
	if (refusal->error == ENOSYS)
		return "this kernel or sandbox has no perf_event_open; "
		       "use a kernel built with CONFIG_PERF_EVENTS";
	return NULL;
}

static const char *too_paranoid(const struct refusal *refusal, const char *deed, int level)
{
	/* The levels above 2 are Debian's and Ubuntu's, and predate CAP_PERFMON. */
	return SAY("kernel.perf_event_paranoid is %d, which forbids %s; set it to %d with sysctl, "
		   "or run as root or with %s%s",
		   kernel_paranoia(), deed, level,
		   kernel_paranoia() > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON",
		   kernel_in_user_namespace() ? " outside this user namespace" : "");
}

static const char *lacking_privilege(const struct refusal *refusal)
{
	const struct perf_event_attr *attr = &refusal->request->attr;
	struct perf_event_attr plain = kernel_plainest_event();
	struct event_site task = {.pid = refusal->site.pid, .cpu = -1, .group_fd = -1};
	bool whole_cpu = refusal->site.pid < 0 || (refusal->site.flags & PERF_FLAG_PID_CGROUP);
	bool sees_kernel =
		!attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) ||
		(attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV));
	int level = kernel_paranoia();

	if (attr->namespaces)
		return "--namespaces needs CAP_PERFMON; run as root or with that capability";
	if (level > -1 && attr->type == PERF_TYPE_TRACEPOINT &&
	    (attr->sample_type & PERF_SAMPLE_RAW) &&
	    (whole_cpu || refusal->request->wishes->only_in_kernel || refusal->error == EPERM))
		return too_paranoid(refusal, "recording tracepoints", -1);
	if (level > 0 && whole_cpu)
		return too_paranoid(refusal, "recording whole CPUs and cgroups", 0);
	if (level > 1 && sees_kernel)
		return too_paranoid(refusal, "measuring the kernel", 1);
	if (kernel_try(plain, SITE_SELF))
		return level > 2 ? too_paranoid(refusal, "all use of perf events", 2) : NULL;
	if (!whole_cpu && kernel_try(plain, task))
		return SAY("process %d belongs to another user or is not dumpable; "
			   "run as its user, as root or with CAP_PERFMON",
			   task.pid);
	return "this event is for privileged users; run as root or with CAP_PERFMON";
}

static const char *forbidden(const struct refusal *refusal)
{
	const struct event_request *request = refusal->request;
	const char *cause = kernel_trusts_us() ? NULL : lacking_privilege(refusal);

	if (cause)
		return cause;
	if (request->attr.type == PERF_TYPE_BREAKPOINT)
		return "a breakpoint in the kernel needs CAP_SYS_ADMIN; run as root";
	if (kernel_paranoia() > 2 && kernel_try(kernel_plainest_event(), SITE_SELF))
		return "kernel.perf_event_paranoid is above 2, which on this kernel admits only "
		       "CAP_SYS_ADMIN; set it to 2 with sysctl, or run as root";
	if (request->wishes->system && !kernel_try(kernel_plainest_event(), SITE_SELF))
		return "the kernel does not let this tracepoint be sampled; leave it out, "
		       "or count it with --stat";
	return "a security module or kernel lockdown forbids this event; "
	       "see the audit log and /sys/kernel/security/lockdown";
}

static const char *out_of_room(const struct refusal *refusal)
{
	struct rlimit limit = {0};

	switch (refusal->error) {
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
		if (refusal->request->attr.type != PERF_TYPE_BREAKPOINT)
			return NULL;
		return "every hardware breakpoint is taken; watch fewer addresses";
	case EBUSY:
		return "another program has the PMU to itself; stop it, or use cpu-clock";
	default:
		return NULL;
	}
}

static const char *old_kernel(const struct refusal *refusal)
{
	const struct kernel_feature *feature = kernel_missing_feature(&refusal->request->attr);

	if (!feature)
		return NULL;
	return SAY("this kernel has no %s; they need Linux %s", feature->name, feature->since);
}

static bool opens(const struct refusal *refusal, struct perf_event_attr attr)
{
	return memcmp(&attr, &refusal->request->attr, sizeof(attr)) &&
	       !kernel_try(attr, refusal->site);
}

static const char *bad_site(const struct refusal *refusal)
{
	struct perf_event_attr plain = kernel_plainest_event();
	struct event_site alone = refusal->site;

	alone.group_fd = -1;
	if (kernel_try(plain, alone)) {
		if (refusal->site.flags & PERF_FLAG_PID_CGROUP)
			return "the kernel cannot watch this cgroup; "
			       "name one in the hierarchy that has the perf_event controller";
		return SAY("CPU %d is offline or does not exist; leave it out", refusal->site.cpu);
	}
	if (refusal->site.group_fd >= 0 && !kernel_try(refusal->request->attr, alone))
		return "it cannot join its group, which needs more counters than there are, spans PMUs "
		       "or differs in its settings; split the group, or mark it :W";
	if (request_is_uncore(refusal->request) && refusal->site.pid >= 0)
		return "its PMU counts for a whole package, not for a task; use --stat -a";
	return NULL;
}

/* Takes away one demand after another, so it finds the last that stood in the way. */
static const char *beyond_pmu(const struct refusal *refusal)
{
	struct perf_event_attr attr = refusal->request->attr;

	attr.precise_ip = 0;
	if (opens(refusal, attr))
		return "the PMU cannot sample it that precisely; use fewer p, or :P for the best there is";
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = 0;
	if (opens(refusal, attr))
		return "no such branch records for this event on this machine; "
		       "leave out -b and -j, and use --call-graph fp or dwarf for stacks";
	attr.use_clockid = attr.clockid = 0;
	if (opens(refusal, attr))
		return "the kernel cannot stamp it with that clock; use -k monotonic";
	attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = attr.exclude_idle = 0;
	attr.exclude_host = attr.exclude_guest = 0;
	if (opens(refusal, attr))
		return "its PMU cannot tell privilege levels or guests apart; leave out the modifiers";
	attr.sample_period = attr.freq = 0;
	attr.sample_type = 0;
	if (opens(refusal, attr))
		return "its PMU can count but not sample; use --stat";
	return NULL;
}

static const char *no_such_event(const struct refusal *refusal)
{
	const struct event_request *request = refusal->request;
	uint32_t type = request->attr.type;

	if (type == PERF_TYPE_BREAKPOINT)
		return "the CPU cannot watch that; the length must be 1, 2, 4 or 8 and divide the address, "
		       "and x86 takes only w, rw or x";
	if (request->wishes->probe)
		return "the kernel cannot probe the instruction there; try another place";
	if (type == PERF_TYPE_TRACEPOINT)
		return "the kernel will not enable this tracepoint; leave it out";
	if (type == PERF_TYPE_SOFTWARE)
		return "this kernel has no such software event; --list shows those it has";
	if (!request->wishes->pmu && !pmus_have_core(&refusal->list->sources->pmus))
		return NO_PMU_ADVICE;
	if (!refusal->request->wishes->pmu || refusal->error == ENOENT)
		return "this machine's PMU has no such event; --list shows those it has";
	if (request->attr.sample_period && kernel_paranoia() > 1 && !kernel_trusts_us())
		return too_paranoid(refusal, "measuring the kernel, which this PMU may insist on",
				    1);
	return "its PMU rejects these terms; check them against the CPU's manual";
}

void refusal_explain(const struct refusal *refusal)
{
	const char *cause = out_of_room(refusal) ?: blocked_call(refusal);

	if (!cause && refusal_is_about_permission(refusal))
		cause = forbidden(refusal);
	if (!cause)
		cause = old_kernel(refusal) ?: bad_site(refusal) ?: beyond_pmu(refusal) ?: no_such_event(refusal);
	diag_fail("%s: %s", refusal->request->name, cause);
	diag_verbose("perf_event_open: %s", strerror(refusal->error));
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

void refusal_explain_filter(const struct refusal *refusal)
{
	const struct event_request *request = refusal->request;
	char *format = tracefs_event_format(&refusal->list->sources->tracefs,
					    request->wishes->system, request->wishes->name);
	struct buffer fields = {0};

	put_field_names(&fields, format ?: "");
	diag_fail("%s: the kernel rejects the filter '%s'; write comparisons such as FIELD == 1 or "
		  "FIELD ~ \"a*\" over the fields %s",
		  request->name, request->filter, buffer_string(&fields));
	buffer_free(&fields);
	free(format);
}
