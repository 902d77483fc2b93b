/* Events by name: generic, raw, PMU aliases, tracepoints and breakpoints. */
#include "evsel/resolve.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "base/diag.h"
#include "evsel/generic.h"
#include "evsel/list.h"
#include "evsel/terms.h"

/* The only length that each architecture accepts for an instruction. */
#ifdef __aarch64__
#define CODE_BREAKPOINT_LENGTH 4
#else
#define CODE_BREAKPOINT_LENGTH sizeof(long)
#endif

void request_bind(struct event_request *request, const struct pmu *pmu)
{
	request->wishes->pmu = pmu;
	request_limit_cpus(request, pmu->cpus);
}

/* Tells apart the versions of one name by calling each PMU/NAME,TERMS/MODIFIERS. */
static void mark_variant(struct event_list *list, const struct spelling *spelling, bool names_pmu)
{
	struct event_request *request = &list->requests.items[list->requests.count - 1];
	struct event_wishes *wishes = request->wishes;
	const char *after_name = spelling->text + strlen(spelling->name), *name;

	wishes->is_variant = true;
	if (wishes->chose_name)
		return;
	if (names_pmu)
		name = sources_format(list->sources, "%s%s", wishes->pmu->name, after_name);
	else if (spelling->terms.count)
		name = sources_format(list->sources, "%s/%s,%s", wishes->pmu->name, spelling->name,
				      after_name + 1);
	else
		name = sources_format(list->sources, "%s/%s/%s", wishes->pmu->name, spelling->name,
				      spelling->modifiers);
	request_rename(request, name);
}

static bool is_scheduler_count(struct generic_event event)
{
	return event.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       event.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	       event.config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

static bool add_software(struct event_list *list, const struct spelling *spelling,
			 struct generic_event event)
{
	struct event_request *request = request_add(list, spelling->text, event.type, event.config);

	request->wishes->only_in_kernel = is_scheduler_count(event);
	return terms_apply(spelling, request);
}

/* A generic or raw event, once for each kind of core. */
static bool add_hardware(struct event_list *list, const struct spelling *spelling,
			 struct generic_event event)
{
	pmu_list cores = pmus_hybrid(&list->sources->pmus);
	bool added = true;

	if (!cores.count)
		return terms_apply(spelling,
				   request_add(list, spelling->text, event.type, event.config));
	for (size_t i = 0; added && i < cores.count; i++) {
		struct event_request *request =
			request_add(list, spelling->text, event.type, event.config);

		if (event.type == PERF_TYPE_RAW)
			request->attr.type = cores.items[i]->type;
		else
			request->attr.config |= (uint64_t)cores.items[i]->type
						<< PERF_PMU_TYPE_SHIFT;
		request_bind(request, cores.items[i]);
		added = terms_apply(spelling, request);
		mark_variant(list, spelling, false);
	}
	vector_free(&cores);
	return added;
}

static pmu_list pmus_with_alias(struct pmus *pmus, const char *name)
{
	pmu_list all = pmus_matching(pmus, "*"), found = {0};
	struct pmu_alias alias;

	vector_for_each(pmu, &all) {
		if (pmu_alias(*pmu, name, &alias)) {
			pmu_alias_free(&alias);
			vector_push(&found, *pmu);
		}
	}
	vector_free(&all);
	return found;
}

static bool add_from_sysfs(struct event_list *list, const struct spelling *spelling)
{
	struct pmus *pmus = &list->sources->pmus;
	pmu_list found =
		spelling->terms.present ? pmus_matching(pmus, spelling->name) : (pmu_list){0};
	bool names_pmu = found.count > 0, added = true;

	if (!names_pmu)
		found = pmus_with_alias(pmus, spelling->name);
	if (!found.count) {
		catalog_report_unknown(list->sources, spelling);
		return false;
	}
	for (size_t i = 0; added && i < found.count; i++) {
		added = resolve_on_pmu(list, spelling, found.items[i],
				       names_pmu ? NULL : spelling->name);
		if (added && found.count > 1)
			mark_variant(list, spelling, names_pmu);
	}
	vector_free(&found);
	return added;
}

bool resolve_name(struct event_list *list, const struct spelling *spelling)
{
	struct generic_event event;

	if (generic_find(spelling->name, &event)) {
		return event.type == PERF_TYPE_SOFTWARE ? add_software(list, spelling, event)
							: add_hardware(list, spelling, event);
	}
	event.type = PERF_TYPE_RAW;
	if (generic_raw(spelling->name, &event.config))
		return add_hardware(list, spelling, event);
	return add_from_sysfs(list, spelling);
}

static bool add_tracepoint(struct event_list *list, const struct spelling *spelling,
			   const char *system, const char *name)
{
	struct event_sources *sources = list->sources;
	uint64_t id;

	if (!tracefs_event_id(&sources->tracefs, system, name, &id)) {
		if (sources->tracefs.root >= 0 && (errno == ENOENT || errno == ENOTDIR))
			catalog_report_unknown(sources, spelling);
		else
			tracefs_explain(&sources->tracefs, spelling->text, errno);
		return false;
	}

	struct event_request *request = request_add(
		list, sources_format(sources, "%s:%s", system, name), PERF_TYPE_TRACEPOINT, id);

	request->wishes->system = system;
	request->wishes->name = name;
	/* System calls and perf's own user-space probes fire with the user's registers. */
	request->wishes->only_in_kernel = strcmp(system, "syscalls") &&
					  strncmp(system, "sdt_", 4) &&
					  strncmp(system, "probe_", 6);
	return terms_apply(spelling, request);
}

bool resolve_tracepoint(struct event_list *list, const struct spelling *spelling)
{
	struct event_sources *sources = list->sources;
	name_list matches = {0};
	bool added = true;

	if (is_glob(spelling->name) || is_glob(spelling->tracepoint))
		matches = tracefs_events(&sources->tracefs, spelling->name, spelling->tracepoint);
	if (!matches.count)
		return add_tracepoint(list, spelling, spelling->name, spelling->tracepoint);
	for (size_t i = 0; added && i < matches.count; i++) {
		const char *match = matches.items[i], *name = strchr(match, ':') + 1;

		added = add_tracepoint(list, spelling,
				       sources_keep(sources, match, (size_t)(name - match - 1)),
				       sources_keep(sources, name, strlen(name)));
	}
	name_list_free(&matches);
	return added;
}

static bool take_number(struct event_sources *sources, const char **at, __u64 *field)
{
	size_t size = strcspn(*at, "/:,} \t");
	uint64_t number;
	bool is_number = parse_number(sources_keep(sources, *at, size), &number);

	*at += size;
	*field = number;
	return is_number;
}

static bool scan_breakpoint(struct event_sources *sources, const char **at,
			    struct perf_event_attr *attr)
{
	if (!take_number(sources, at, &attr->bp_addr))
		return false;
	if ((*at)[0] == '/' && (*at)[1] >= '0' && (*at)[1] <= '9') {
		++*at;
		if (!take_number(sources, at, &attr->bp_len) || !attr->bp_len)
			return false;
	}
	if (**at == ':' && strspn(*at + 1, "rwx")) {
		for (++*at; **at && strchr("rwx", **at); ++*at)
			attr->bp_type |= **at == 'r'   ? HW_BREAKPOINT_R
					 : **at == 'w' ? HW_BREAKPOINT_W
						       : HW_BREAKPOINT_X;
	}
	attr->bp_type = attr->bp_type ?: HW_BREAKPOINT_RW;
	if (!attr->bp_len)
		attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? CODE_BREAKPOINT_LENGTH
								: HW_BREAKPOINT_LEN_4;
	return true;
}

bool resolve_breakpoint(struct event_list *list, const char **at, struct spelling *spelling)
{
	const char *start = *at - strlen("mem:");
	struct event_request *request = request_add(list, "", PERF_TYPE_BREAKPOINT, 0);

	if (!scan_breakpoint(list->sources, at, &request->attr)) {
		diag_fail("%s: malformed breakpoint; write mem:ADDRESS[/LENGTH][:rwx]",
			  spelling->text);
		return false;
	}
	if (!spelling_scan_suffix(list->sources, at, spelling))
		return false;
	spelling->text = sources_keep(list->sources, start, (size_t)(*at - start));
	request_rename(request, spelling->text);
	return terms_apply(spelling, request);
}
