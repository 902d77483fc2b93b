/* The life of the list and of its requests. */
#include "evsel/evsel.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/diag.h"
#include "probe/probe.h"

struct event_sources *event_list_sources(struct event_list *list)
{
	if (!list->sources)
		list->sources = memory_new(struct event_sources);
	return list->sources;
}

const char *sources_keep(struct event_sources *sources, const char *text, size_t size)
{
	return arena_copy(&sources->arena, span_of(text, size));
}

const char *sources_format(struct event_sources *sources, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);

	va_end(arguments);
	if (size < 0)
		memory_exhausted();

	const char *kept = sources_keep(sources, text, (size_t)size);

	free(text);
	return kept;
}

static struct event_request *append(struct event_list *list, struct event_request request)
{
	vector_push(&list->requests, request);
	return &list->requests.items[list->requests.count - 1];
}

struct event_request *request_add(struct event_list *list, const char *name, uint32_t type,
				  uint64_t config)
{
	struct event_request request = {
		.attr = {.type = type, .size = ATTR_PORTABLE_SIZE, .config = config},
		.name = string_copy(name),
		.leader = -1,
		.wishes = arena_new(&event_list_sources(list)->arena, struct event_wishes),
	};

	request.attr.exclude_guest = 1;
	return append(list, request);
}

static char *copy_if_any(const char *text)
{
	return text ? string_copy(text) : NULL;
}

struct event_request *request_duplicate(struct event_list *list, size_t index)
{
	struct event_request copy = list->requests.items[index];

	copy.name = string_copy(copy.name);
	copy.filter = copy_if_any(copy.filter);
	copy.cpus = copy_if_any(copy.cpus);
	copy.unit = copy_if_any(copy.unit);
	copy.wishes = arena_copy(&list->sources->arena, span_of(copy.wishes, sizeof(*copy.wishes)));
	return append(list, copy);
}

static void replace_string(char **place, const char *text)
{
	char *copy = copy_if_any(text);

	free(*place);
	*place = copy;
}

void request_rename(struct event_request *request, const char *name)
{
	replace_string(&request->name, name);
}

void request_limit_cpus(struct event_request *request, const char *cpus)
{
	replace_string(&request->cpus, cpus);
}

void requests_remove(struct event_list *list, size_t first, size_t end)
{
	struct event_request *requests = list->requests.items;

	if (first == end)
		return;
	for (size_t i = first; i < end; i++) {
		free(requests[i].name);
		free(requests[i].filter);
		free(requests[i].cpus);
		free(requests[i].unit);
	}
	memmove(requests + first, requests + end, (list->requests.count - end) * sizeof(*requests));
	list->requests.count -= end - first;
	for (size_t i = first; i < list->requests.count; i++) {
		if (requests[i].leader >= (int)end)
			requests[i].leader -= (int)(end - first);
	}
}

bool event_list_filter(struct event_list *list, const char *filter)
{
	bool applied = false;

	for (size_t i = event_list_sources(list)->last_added; i < list->requests.count; i++) {
		struct event_request *request = &list->requests.items[i];
		char *earlier = request->filter;

		if (request->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		request->filter = earlier ? string_format("(%s) && (%s)", earlier, filter)
					  : string_copy(filter);
		free(earlier);
		applied = true;
	}
	if (!applied)
		diag_fail("--filter: no tracepoint or probe to filter; put it after such an -e");
	return applied;
}

void event_list_free(struct event_list *list)
{
	struct event_sources *sources = list->sources;

	requests_remove(list, 0, list->requests.count);
	vector_free(&list->requests);
	if (!sources)
		return;
	probes_free(sources);
	tracefs_close(&sources->tracefs);
	pmus_free(&sources->pmus);
	arena_free(&sources->arena);
	free(sources);
	list->sources = NULL;
}

bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno;
}
