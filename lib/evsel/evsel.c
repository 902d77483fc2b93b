/* Adding, copying and freeing evsels. */
#include "evsel/evsel.h"

#include "base/diag.h"
#include "base/text.h"
#include "stream/attr_text.h"

struct event_sources *evlist_sources(struct evlist *list)
{
	if (!list->sources) {
		list->sources = memory_new(struct event_sources);
		list->sources->probes.arena = &list->sources->arena;
		list->sources->probes.tracefs = &list->sources->tracefs;
	}
	return list->sources;
}

static struct evsel *append(struct evlist *list, struct evsel evsel)
{
	vector_push(&list->evsels, evsel);
	return &list->evsels.items[list->evsels.count - 1];
}

struct evsel *evlist_append(struct evlist *list, const char *name, uint32_t type, uint64_t config)
{
	struct evsel evsel = {
		.attr = {.type = type, .size = ATTR_PORTABLE_SIZE, .config = config},
		.name = name,
		.leader = -1,
		.config = arena_new(&evlist_sources(list)->arena, struct event_config),
	};

	evsel.attr.exclude_guest = 1;
	return append(list, evsel);
}

struct evsel *evlist_duplicate(struct evlist *list, size_t index)
{
	struct evsel copy = list->evsels.items[index];

	copy.config = arena_copy(&list->sources->arena, span_of(copy.config, sizeof(*copy.config)));
	return append(list, copy);
}

void evlist_remove(struct evlist *list, size_t first, size_t end)
{
	struct evsel *evsels = list->evsels.items;

	if (first == end)
		return;
	memmove(evsels + first, evsels + end, (list->evsels.count - end) * sizeof(*evsels));
	list->evsels.count -= end - first;
	for (size_t i = first; i < list->evsels.count; i++) {
		if (evsels[i].leader >= (int)end)
			evsels[i].leader -= (int)(end - first);
	}
}

const struct pmu *evsel_pmu(const struct evsel *evsel)
{
	return evsel->config->pmu;
}

bool evlist_set_filter(struct evlist *list, const char *filter)
{
	struct arena *arena = &evlist_sources(list)->arena;
	bool applied = false;

	for (size_t i = list->sources->last_added; i < list->evsels.count; i++) {
		struct evsel *evsel = &list->evsels.items[i];

		if (evsel->trace)
			return evsel_add_address_filters(list, evsel, filter);
		if (evsel->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		evsel->filter = evsel->filter
					? arena_format(arena, "(%s) && (%s)", evsel->filter, filter)
					: arena_text(arena, filter, strlen(filter));
		applied = true;
	}
	if (!applied)
		diag_fail("--filter: no tracepoint or probe to filter; put it after such an -e");
	return applied;
}

void evlist_free(struct evlist *list)
{
	struct event_sources *sources = list->sources;

	vector_free(&list->evsels);
	if (!sources)
		return;
	probes_free(&sources->probes);
	tracefs_close(&sources->tracefs);
	pmus_free(&sources->pmus);
	arena_free(&sources->arena);
	free(sources);
	list->sources = NULL;
}

void evsel_show(const char *stage, const struct evsel *evsel)
{
	struct buffer line = {0};

	if (diag_verbosity() <= VERBOSITY_VERBOSE)
		return;
	attr_describe(span_of(&evsel->attr, sizeof(evsel->attr)), &line);
	if (evsel->cpus)
		text_format(&line, " cpus=%s", evsel->cpus);
	if (evsel->leader >= 0)
		text_format(&line, " leader=%d", evsel->leader);
	diag_verbose("%s %s:%s", stage, evsel->name,
		     buffer_string(&line) + 1); /* skips the first comma */
	buffer_free(&line);
}
