/* The names of this machine's events, for --list and for suggestions. */
#include <fnmatch.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "base/text.h"
#include "evsel/evsel.h"
#include "evsel/vendor.h"
#include "probe/parse.h"
#include "stream/generic_events.h"
#include "sys/perf_event.h"

#define NAME_COLUMN 48

static void offer_pmu_names(struct suggestions *suggestions, struct pmus *pmus, bool themselves)
{
	pmu_list all = pmus_matching(pmus, "*");

	vector_for_each(pmu, &all) {
		if (themselves)
			suggest_add(suggestions, (*pmu)->name);
		suggest_add_all(suggestions, pmu_alias_names(*pmu));
	}
	vector_free(&all);
}

static void offer_vendor_name(void *suggestions, const char *name, const char *description)
{
	(void)description;
	suggest_add(suggestions, name);
}

void report_unknown_event(struct event_sources *sources, const struct event_spec *spec)
{
	struct suggestions suggestions = {.wanted = spec->name};
	const char *problem = spec->terms.present ? "no such PMU or event" : "no such event";
	const char *advice = "--list shows what this machine offers";

	if (!strcmp(spec->name, "cpu") && spec->terms.present &&
	    !pmus_core(&sources->pmus)->count) {
		diag_fail("%s: " NO_PMU_ADVICE, spec->text);
		return;
	}
	if (spec->tracepoint) {
		suggestions.wanted =
			arena_format(&sources->arena, "%s:%s", spec->name, spec->tracepoint);
		problem = "no such tracepoint";
	} else {
		suggest_add_all(&suggestions, generic_names(PERF_TYPE_HARDWARE));
		suggest_add_all(&suggestions, generic_names(PERF_TYPE_SOFTWARE));
		suggest_add_all(&suggestions, generic_names(PERF_TYPE_HW_CACHE));
		offer_pmu_names(&suggestions, &sources->pmus, spec->terms.present);
		vendor_visit(offer_vendor_name, &suggestions);
	}
	if (spec->tracepoint || !spec->terms.present)
		suggest_add_all(&suggestions,
				tracefs_events(&sources->tracefs, "*", "*", probe_group_is_ours));
	if (!spec->tracepoint && strchr(spec->name, '.'))
		advice = vendor_problem() ? arena_format(&sources->arena,
							 "%s, so write cpu/event=N,umask=N/",
							 vendor_problem())
					  : "--list vendor shows this CPU's events";
	suggest_report(&suggestions, spec->text, problem, advice);
}

struct listing {
	struct evlist events; /* only for its sources */
	const char *pattern;  /* or NULL */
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
	       asks_for(listing, "cache", "hwcache") || asks_for(listing, "pmu", "tracepoint") ||
	       asks_for(listing, "vendor", "vendor");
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

/* If we may not open any event, assume that one exists whenever there is a PMU for it. */
static bool exists(struct listing *listing, const char *name)
{
	struct evlist *events = &listing->events;
	bool found = false;

	if (!evlist_parse(events, name))
		return false;
	vector_for_each(evsel, &events->evsels) {
		struct perf_event_attr attr = evsel->attr;

		attr.exclude_kernel = attr.exclude_hv = 1;

		int error = perf_event_try(attr, OPEN_SELF);

		found |= !error || (perf_event_try(perf_event_minimal_attr(), OPEN_SELF) &&
				    (attr.type == PERF_TYPE_SOFTWARE ||
				     pmus_core(&events->sources->pmus)->count));
	}
	evlist_remove(events, 0, events->evsels.count);
	return found;
}

static void list_generic(struct listing *listing, uint32_t type, bool whole_kind, const char *kind)
{
	strlist names = generic_names(type);

	vector_for_each(name, &names) {
		if (matches(listing, *name, whole_kind) && exists(listing, *name))
			put_line(listing, *name, kind);
	}
	strlist_free(&names);
}

static void list_pmu(struct listing *listing, const struct pmu *pmu)
{
	struct event_sources *sources = listing->events.sources;
	bool whole_kind = asks_for(listing, "pmu", "pmu");
	strlist aliases = pmu_alias_names(pmu), fields = pmu_field_names(pmu);
	struct buffer form = {0};

	vector_for_each(alias, &aliases) {
		const char *name = arena_format(&sources->arena, "%s/%s/", pmu->name, *alias);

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
	strlist_free(&aliases);
	strlist_free(&fields);
}

static void list_tracepoints(struct listing *listing)
{
	bool whole_kind = asks_for(listing, "tracepoint", "tracepoint");

	if (names_a_kind(listing) && !whole_kind)
		return;

	strlist names =
		tracefs_events(&listing->events.sources->tracefs, "*", "*", probe_group_is_ours);

	if (!names.count)
		diag_warn(
			"tracepoints are left out, as tracefs cannot be read; run as root to see them");
	vector_for_each(name, &names) {
		if (matches(listing, *name, whole_kind))
			put_line(listing, *name, "tracepoint");
	}
	strlist_free(&names);
}

static void put_vendor_event(void *context, const char *name, const char *description)
{
	const struct listing *listing = context;

	if (matches(listing, name, true))
		text_format(listing->out, "%-*s  vendor event: %.*s\n", NAME_COLUMN, name,
			    (int)strcspn(description, "\n"), description);
}

/* libpfm4 knows the CPU even in a virtual machine that has no PMU to count with. */
static void list_vendor_events(struct listing *listing)
{
	bool is_asked = listing->pattern && !strcmp(listing->pattern, "vendor");

	if (is_asked && vendor_problem())
		diag_warn("%s", vendor_problem());
	if (is_asked ||
	    ((!listing->pattern || !names_a_kind(listing)) &&
	     (pmus_core(&listing->events.sources->pmus)->count || getenv("LIBPFM_FORCE_PMU"))))
		vendor_visit(put_vendor_event, listing);
}

/* For "sdt", and for "sdt_PROVIDER[:NAME]". */
static void list_markers(struct listing *listing)
{
	struct event_sources *sources = listing->events.sources;
	const char *pattern = listing->pattern ?: "";

	if (!strcmp(pattern, "sdt"))
		pattern = MARKER_PREFIX;
	if (strncmp(pattern, MARKER_PREFIX, strlen(MARKER_PREFIX)) != 0)
		return;
	pattern += strlen(MARKER_PREFIX);
	probe_describe_markers(&sources->probes,
			       arena_format(&sources->arena, "%s%s%s", pattern,
					    is_glob(pattern) ? "" : "*",
					    strchr(pattern, ':') ? "" : ":*"),
			       listing->out);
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
	list_vendor_events(listing);
	list_tracepoints(listing);
	list_markers(listing);
}

bool evsel_list_available(const char *pattern, struct probe_targets targets, struct buffer *out)
{
	struct listing listing = {.pattern = pattern, .out = out};
	struct event_sources *sources = evlist_sources(&listing.events);
	size_t earlier = out->size;
	bool listed = true;

	evlist_set_targets(&listing.events, targets);
	if (pattern && probe_starts(pattern))
		listed = probe_describe(&sources->arena, pattern, out);
	else
		list_machine(&listing);
	if (listed && pattern && out->size == earlier)
		diag_warn("%s: nothing here matches", pattern);
	evlist_free(&listing.events);
	return listed;
}
