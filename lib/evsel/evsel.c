/* Adding, copying and freeing evsels. */
#include "evsel/evsel.h"

#include "base/diag.h"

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
		.name = string_copy(name),
		.leader = -1,
		.config = arena_new(&evlist_sources(list)->arena, struct event_config),
	};

	evsel.attr.exclude_guest = 1;
	return append(list, evsel);
}

static char *copy_if_any(const char *text)
{
	return text ? string_copy(text) : NULL;
}

struct evsel *evlist_duplicate(struct evlist *list, size_t index)
{
	struct evsel copy = list->evsels.items[index];

	copy.name = string_copy(copy.name);
	copy.filter = copy_if_any(copy.filter);
	copy.cpus = copy_if_any(copy.cpus);
	copy.unit = copy_if_any(copy.unit);
	copy.config = arena_copy(&list->sources->arena, span_of(copy.config, sizeof(*copy.config)));
	return append(list, copy);
}

static void replace_string(char **place, const char *text)
{
	char *copy = copy_if_any(text);

	free(*place);
	*place = copy;
}

void evsel_rename(struct evsel *evsel, const char *name)
{
	replace_string(&evsel->name, name);
}

void evsel_set_cpus(struct evsel *evsel, const char *cpus)
{
	replace_string(&evsel->cpus, cpus);
}

void evlist_remove(struct evlist *list, size_t first, size_t end)
{
	struct evsel *evsels = list->evsels.items;

	if (first == end)
		return;
	for (size_t i = first; i < end; i++) {
		free(evsels[i].name);
		free(evsels[i].filter);
		free(evsels[i].cpus);
		free(evsels[i].unit);
	}
	memmove(evsels + first, evsels + end, (list->evsels.count - end) * sizeof(*evsels));
	list->evsels.count -= end - first;
	for (size_t i = first; i < list->evsels.count; i++) {
		if (evsels[i].leader >= (int)end)
			evsels[i].leader -= (int)(end - first);
	}
}

bool evlist_set_filter(struct evlist *list, const char *filter)
{
	bool applied = false;

	for (size_t i = evlist_sources(list)->last_added; i < list->evsels.count; i++) {
		struct evsel *evsel = &list->evsels.items[i];
		char *earlier = evsel->filter;

		if (evsel->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		evsel->filter = earlier ? string_format("(%s) && (%s)", earlier, filter)
					: string_copy(filter);
		free(earlier);
		applied = true;
	}
	if (!applied)
		diag_fail("--filter: no tracepoint or probe to filter; put it after such an -e");
	return applied;
}

void evlist_free(struct evlist *list)
{
	struct event_sources *sources = list->sources;

	evlist_remove(list, 0, list->evsels.count);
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
