#include "evsel/probes.h"

#include "base/diag.h"
#include "evsel/terms.h"
#include "probe/parse.h"

void evlist_set_targets(struct evlist *list, struct probe_targets targets)
{
	evlist_sources(list)->probes.targets = targets;
}

bool names_probe(struct evlist *list, const char *text)
{
	struct event_sources *sources = list->sources;
	const char *colon = text + strcspn(text, ",{}/: \t");

	if (strncmp(text, MARKER_PREFIX, strlen(MARKER_PREFIX)) != 0 || *colon != ':')
		return probe_starts(text);

	strlist made = tracefs_events(
		&sources->tracefs, arena_text(&sources->arena, text, (size_t)(colon - text)),
		arena_text(&sources->arena, colon + 1, strcspn(colon + 1, ",{}/: \t")),
		probe_group_is_ours);
	bool is_tracepoint = made.count > 0;

	strlist_free(&made);
	return !is_tracepoint;
}

bool resolve_probe(struct evlist *list, const char **at, struct event_spec *spec)
{
	struct probes *probes = &list->sources->probes;
	struct probe_search search = {.probes = probes, .event = spec->text};
	const char *start = *at;
	size_t first = probes->all.count;

	if (!probe_parse_target(&search, at) || !spec_scan_suffix(probes->arena, at, spec))
		return false;
	search.event = spec->text = arena_text(probes->arena, start, (size_t)(*at - start));

	bool added = probe_parse_finish(&search, at);

	for (size_t i = first; added && i < probes->all.count; i++) {
		struct probe *probe = probes->all.items[i];
		struct evsel *evsel = evlist_append(list, probe->event, PERF_TYPE_TRACEPOINT, 0);

		evsel->config->probe = probe;
		evsel->config->only_in_kernel = !probe->path;
		added = terms_apply(spec, evsel);
	}
	return added;
}

static void set_tracepoint(struct evsel *evsel, struct probe_tracepoint tracepoint)
{
	evsel->config->system = tracepoint.system;
	evsel->config->name = tracepoint.name;
	evsel->attr.config = tracepoint.id;
}

/* A group that was repeated for each kind of core holds the same probe several times. */
static bool share_tracepoint(const struct evlist *list, struct evsel *evsel)
{
	for (const struct evsel *other = list->evsels.items; other < evsel; other++) {
		if (other->config->probe == evsel->config->probe) {
			set_tracepoint(evsel, (struct probe_tracepoint){other->config->system,
									other->config->name,
									other->attr.config});
			return true;
		}
	}
	return false;
}

static bool install(struct evlist *list, size_t index, const struct sampling *sampling)
{
	struct evsel *evsel = &list->evsels.items[index];
	struct probe *probe = evsel->config->probe;
	struct probe_tracepoint tracepoint;

	/* The kernel writes to the first writable mapping, before the loader protects it. */
	if (probe->semaphore_has_alias && !sampling->attaches)
		diag_alert(
			"%s: the kernel misses this semaphore in processes that start from now on, as the "
			"file's layout maps its page twice; attach with -p once the program runs, or "
			"link it with -z separate-loadable-segments",
			evsel->name);
	if (!sampling->counting)
		probe_warn_of_unreachable(probe, evsel->name);
	/* A count, or a member of a group, must be a single event. */
	probe_unify_fields(probe, sampling->counting || evsel->leader >= 0);
	while (probe_install_next(&list->sources->probes, probe, evsel->name, &tracepoint)) {
		set_tracepoint(evsel, tracepoint);
		if (probe_is_installed(probe))
			return true;
		evsel = evlist_duplicate(list, index);
	}
	return false;
}

bool evlist_install_probes(struct evlist *list, const struct sampling *sampling)
{
	probes_remove_stale(&evlist_sources(list)->probes);
	for (size_t i = 0, count = list->evsels.count; i < count; i++) {
		struct evsel *evsel = &list->evsels.items[i];

		if (evsel->config->probe && !share_tracepoint(list, evsel) &&
		    !install(list, i, sampling))
			return false;
	}
	return true;
}
