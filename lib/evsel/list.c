#include "evsel/list.h"

#include <fnmatch.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "base/text.h"
#include "evsel/generic.h"
#include "probe/probe.h"
#include "sys/perf_event.h"

#define NAME_COLUMN 48

static void offer_pmu_names(struct nearest *nearest, struct pmus *pmus, bool themselves)
{
	pmu_list all = pmus_matching(pmus, "*");

	vector_for_each(pmu, &all) {
		if (themselves)
			nearest_offer(nearest, (*pmu)->name);
		nearest_offer_all(nearest, pmu_alias_names(*pmu));
	}
	vector_free(&all);
}

void catalog_report_unknown(struct event_sources *sources, const struct spelling *spelling)
{
	struct nearest nearest = {.wanted = spelling->name};
	const char *problem = spelling->terms.present ? "no such PMU or event" : "no such event";
	const char *advice = "--list shows what this machine offers";

	if (!strcmp(spelling->name, "cpu") && spelling->terms.present &&
	    !pmus_have_core(&sources->pmus)) {
		diag_fail("%s: " NO_PMU_ADVICE, spelling->text);
		return;
	}
	if (spelling->tracepoint) {
		nearest.wanted =
			sources_format(sources, "%s:%s", spelling->name, spelling->tracepoint);
		problem = "no such tracepoint";
	} else {
		nearest_offer_all(&nearest, generic_names(PERF_TYPE_HARDWARE));
		nearest_offer_all(&nearest, generic_names(PERF_TYPE_SOFTWARE));
		nearest_offer_all(&nearest, generic_names(PERF_TYPE_HW_CACHE));
		offer_pmu_names(&nearest, &sources->pmus, spelling->terms.present);
	}
	if (spelling->tracepoint || !spelling->terms.present)
		nearest_offer_all(&nearest, tracefs_events(&sources->tracefs, "*", "*"));
	if (!spelling->tracepoint && strchr(spelling->name, '.'))
		advice = "vendors' event tables are not built in, so write cpu/event=N,umask=N/";
	nearest_report(&nearest, spelling->text, problem, advice);
}

struct listing {
	struct event_list events; /* only for its sources */
	const char *pattern;      /* or NULL */
	struct buffer *out;
};

/* Whether the pattern asks for a whole kind of event, by either of perf list's words for it. */
static bool asks_for(const struct listing *listing, const char *word, const char *other_word)
{
	return !listing->pattern || !strcmp(listing->pattern, word) ||
	       !strcmp(listing->pattern, other_word);
}

static bool names_a_kind(const struct listing *listing)
{
	return asks_for(listing, "hw", "hardware") || asks_for(listing, "sw", "software") ||
	       asks_for(listing, "cache", "hwcache") || asks_for(listing, "pmu", "tracepoint");
}

static bool matches(const struct listing *listing, const char *name, bool whole_kind)
{
	if (names_a_kind(listing))
		return whole_kind;
	return is_glob(listing->pattern) ? !fnmatch(listing->pattern, name, FNM_CASEFOLD)
					 : strcasestr(name, listing->pattern) != NULL;
}

static void put_line(const struct listing *listing, const char *name, const char *kind)
{
	text_format(listing->out, "%-*s  %s\n", NAME_COLUMN, name, kind);
}

/* When the kernel will not tell, an event is taken to exist if there is a PMU for it. */
static bool exists(struct listing *listing, const char *name)
{
	struct event_list *events = &listing->events;
	bool found = false;

	if (!event_list_add(events, name))
		return false;
	vector_for_each(request, &events->requests) {
		struct perf_event_attr attr = request->attr;

		attr.exclude_kernel = attr.exclude_hv = 1;

		int error = kernel_try(attr, SITE_SELF);

		found |= !error || (kernel_try(kernel_plainest_event(), SITE_SELF) &&
				    (attr.type == PERF_TYPE_SOFTWARE ||
				     pmus_have_core(&events->sources->pmus)));
	}
	requests_remove(events, 0, events->requests.count);
	return found;
}

static void list_generic(struct listing *listing, uint32_t type, bool whole_kind, const char *kind)
{
	name_list names = generic_names(type);

	vector_for_each(name, &names) {
		if (matches(listing, *name, whole_kind) && exists(listing, *name))
			put_line(listing, *name, kind);
	}
	name_list_free(&names);
}

static void list_pmu(struct listing *listing, const struct pmu *pmu)
{
	struct event_sources *sources = listing->events.sources;
	bool whole_kind = asks_for(listing, "pmu", "pmu");
	name_list aliases = pmu_alias_names(pmu), fields = pmu_field_names(pmu);
	struct buffer form = {0};

	vector_for_each(alias, &aliases) {
		const char *name = sources_format(sources, "%s/%s/", pmu->name, *alias);

		if (matches(listing, name, whole_kind) || matches(listing, *alias, whole_kind))
			put_line(listing, name, "PMU event");
	}
	text_format(&form, "%s/", pmu->name);
	vector_for_each(field, &fields)
		text_format(&form, "%s=N%c", *field,
			    field + 1 < fields.items + fields.count ? ',' : '/');
	if (fields.count && matches(listing, buffer_string(&form), whole_kind))
		put_line(listing, buffer_string(&form), "PMU terms");
	buffer_free(&form);
	name_list_free(&aliases);
	name_list_free(&fields);
}

static void list_tracepoints(struct listing *listing)
{
	bool whole_kind = asks_for(listing, "tracepoint", "tracepoint");

	if (names_a_kind(listing) && !whole_kind)
		return;

	name_list names = tracefs_events(&listing->events.sources->tracefs, "*", "*");

	if (!names.count)
		diag_warn(
			"tracepoints are left out, as tracefs cannot be read; run as root to see them");
	vector_for_each(name, &names) {
		if (matches(listing, *name, whole_kind))
			put_line(listing, *name, "tracepoint");
	}
	name_list_free(&names);
}

static void list_machine(struct listing *listing)
{
	pmu_list pmus = pmus_matching(&listing->events.sources->pmus, "*");

	list_generic(listing, PERF_TYPE_HARDWARE, asks_for(listing, "hw", "hardware"),
		     "hardware event");
	list_generic(listing, PERF_TYPE_SOFTWARE, asks_for(listing, "sw", "software"),
		     "software event");
	list_generic(listing, PERF_TYPE_HW_CACHE, asks_for(listing, "cache", "hwcache"),
		     "cache event");
	vector_for_each(pmu, &pmus) {
		if (pmu_is_recordable(*pmu))
			list_pmu(listing, *pmu);
	}
	vector_free(&pmus);
	list_tracepoints(listing);
}

bool events_describe(const char *pattern, struct buffer *out)
{
	struct listing listing = {.pattern = pattern, .out = out};
	struct event_sources *sources = event_list_sources(&listing.events);
	size_t earlier = out->size;
	bool listed = true;

	if (pattern && probe_starts(pattern))
		listed = probe_describe(sources, pattern, out);
	else
		list_machine(&listing);
	if (listed && pattern && out->size == earlier)
		diag_warn("%s: nothing here matches", pattern);
	event_list_free(&listing.events);
	return listed;
}
