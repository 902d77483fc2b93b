/* Events by name: generic, raw, PMU aliases, tracepoints and breakpoints. */
#include "evsel/resolve.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "base/diag.h"
#include "evsel/terms.h"
#include "evsel/vendor.h"
#include "stream/generic_events.h"

/* The only length that each architecture accepts for an instruction. */
#ifdef __aarch64__
#define CODE_BREAKPOINT_LENGTH 4
#else
#define CODE_BREAKPOINT_LENGTH sizeof(long)
#endif

void evsel_set_pmu(struct evsel *evsel, const struct pmu *pmu)
{
	evsel->config->pmu = pmu;
	evsel->cpus = pmu->cpus;
}

/* For a name that matched on several PMUs: renames the last evsel PMU/NAME,TERMS/MODIFIERS. */
static void mark_variant(struct evlist *list, const struct event_spec *spec, bool names_pmu)
{
	struct evsel *evsel = &list->evsels.items[list->evsels.count - 1];
	struct event_config *config = evsel->config;
	const char *after_name = spec->text + strlen(spec->name), *name;

	config->is_variant = true;
	if (config->chose_name)
		return;
	if (names_pmu)
		name = arena_format(&list->sources->arena, "%s%s", config->pmu->name, after_name);
	else if (spec->terms.count)
		name = arena_format(&list->sources->arena, "%s/%s,%s", config->pmu->name,
				    spec->name, after_name + 1);
	else
		name = arena_format(&list->sources->arena, "%s/%s/%s", config->pmu->name,
				    spec->name, spec->modifiers);
	evsel->name = name;
}

static bool is_scheduler_count(struct generic_event event)
{
	return event.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       event.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	       event.config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

static bool add_software(struct evlist *list, const struct event_spec *spec,
			 struct generic_event event)
{
	struct evsel *evsel = evlist_append(list, spec->text, event.type, event.config);

	evsel->config->only_in_kernel = is_scheduler_count(event);
	return terms_apply(spec, evsel);
}

/* A generic or raw event, once for each kind of core. */
static bool add_hardware(struct evlist *list, const struct event_spec *spec,
			 struct generic_event event)
{
	const pmu_list *cores = pmus_core(&list->sources->pmus);
	bool added = true;

	if (cores->count < 2)
		return terms_apply(spec, evlist_append(list, spec->text, event.type, event.config));
	for (size_t i = 0; added && i < cores->count; i++) {
		struct evsel *evsel = evlist_append(list, spec->text, event.type, event.config);

		if (event.type == PERF_TYPE_RAW)
			evsel->attr.type = cores->items[i]->type;
		else
			evsel->attr.config |= (uint64_t)cores->items[i]->type
					      << PERF_PMU_TYPE_SHIFT;
		evsel_set_pmu(evsel, cores->items[i]);
		added = terms_apply(spec, evsel);
		mark_variant(list, spec, false);
	}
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

static bool add_from_vendor(struct evlist *list, const struct event_spec *spec)
{
	struct perf_event_attr attr = {0};

	if (!vendor_encode(spec->name, &attr)) {
		report_unknown_event(list->sources, spec);
		return false;
	}
	vector_for_each(core, pmus_core(&list->sources->pmus)) {
		if (pmu_takes_type(&list->sources->pmus, *core, attr.type))
			return resolve_on_pmu(list, spec, *core, spec->name);
	}

	struct evsel *evsel = evlist_append(list, spec->text, 0, 0);

	return vendor_encode(spec->name, &evsel->attr) && terms_apply(spec, evsel);
}

static bool add_from_sysfs(struct evlist *list, const struct event_spec *spec)
{
	struct pmus *pmus = &list->sources->pmus;
	pmu_list found = spec->terms.present ? pmus_matching(pmus, spec->name) : (pmu_list){0};
	bool names_pmu = found.count > 0, added = true;

	if (!names_pmu)
		found = pmus_with_alias(pmus, spec->name);
	if (!found.count)
		return add_from_vendor(list, spec);
	for (size_t i = 0; added && i < found.count; i++) {
		added = resolve_on_pmu(list, spec, found.items[i], names_pmu ? NULL : spec->name);
		if (added && found.count > 1)
			mark_variant(list, spec, names_pmu);
	}
	vector_free(&found);
	return added;
}

bool resolve_name(struct evlist *list, const struct event_spec *spec)
{
	struct generic_event event;

	if (generic_find(spec->name, &event)) {
		return event.type == PERF_TYPE_SOFTWARE ? add_software(list, spec, event)
							: add_hardware(list, spec, event);
	}
	event.type = PERF_TYPE_RAW;
	if (generic_raw(spec->name, &event.config))
		return add_hardware(list, spec, event);
	return add_from_sysfs(list, spec);
}

static bool add_tracepoint(struct evlist *list, const struct event_spec *spec, const char *system,
			   const char *name)
{
	struct event_sources *sources = list->sources;
	uint64_t id;

	if (!tracefs_event_id(&sources->tracefs, system, name, &id)) {
		if (sources->tracefs.root >= 0 && (errno == ENOENT || errno == ENOTDIR))
			report_unknown_event(sources, spec);
		else
			tracefs_explain(&sources->tracefs, spec->text, errno);
		return false;
	}

	struct evsel *evsel =
		evlist_append(list, arena_format(&sources->arena, "%s:%s", system, name),
			      PERF_TYPE_TRACEPOINT, id);

	evsel->config->system = system;
	evsel->config->name = name;
	/* System calls and perf's own user-space probes fire with the user's registers. */
	evsel->config->only_in_kernel = strcmp(system, "syscalls") && strncmp(system, "sdt_", 4) &&
					strncmp(system, "probe_", 6);
	return terms_apply(spec, evsel);
}

bool resolve_tracepoint(struct evlist *list, const struct event_spec *spec)
{
	struct event_sources *sources = list->sources;
	strlist matches = {0};
	bool added = true;

	if (is_glob(spec->name) || is_glob(spec->tracepoint))
		matches = tracefs_events(&sources->tracefs, spec->name, spec->tracepoint,
					 probe_group_is_ours);
	if (!matches.count)
		return add_tracepoint(list, spec, spec->name, spec->tracepoint);
	for (size_t i = 0; added && i < matches.count; i++) {
		const char *match = matches.items[i], *name = strchr(match, ':') + 1;

		added = add_tracepoint(
			list, spec, arena_text(&sources->arena, match, (size_t)(name - match - 1)),
			arena_text(&sources->arena, name, strlen(name)));
	}
	strlist_free(&matches);
	return added;
}

static bool take_number(struct event_sources *sources, const char **at, __u64 *field)
{
	size_t size = strcspn(*at, "/:,} \t");
	uint64_t number;
	bool is_number = parse_number(arena_text(&sources->arena, *at, size), &number);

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

bool resolve_breakpoint(struct evlist *list, const char **at, struct event_spec *spec)
{
	const char *start = *at - strlen("mem:");
	struct evsel *evsel = evlist_append(list, "", PERF_TYPE_BREAKPOINT, 0);

	if (!scan_breakpoint(list->sources, at, &evsel->attr)) {
		diag_fail("%s: malformed breakpoint; write mem:ADDRESS[/LENGTH][:rwx]", spec->text);
		return false;
	}
	if (!spec_scan_suffix(&list->sources->arena, at, spec))
		return false;
	spec->text = arena_text(&list->sources->arena, start, (size_t)(*at - start));
	evsel->name = spec->text;
	return terms_apply(spec, evsel);
}
