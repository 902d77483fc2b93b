/*
 * The grammar of -e:
 *
 *   list  = item {"," item}
 *   item  = event | [name] "{" event {"," event} "}" [":" modifiers]
 *   event = (name [":" name] | "mem:" breakpoint) ["/" terms "/"] [[":"] modifiers] | probe
 */
#include "base/diag.h"
#include "evsel/probes.h"
#include "evsel/resolve.h"
#include "evsel/terms.h"
#include "evsel/topdown.h"
#include "stream/generic_events.h"

#define NAME_STOPS ",{}/: \t"

struct parser {
	struct evlist *list;
	const char *text; /* the whole argument */
	const char *at;
};

static bool accept(struct parser *parser, char wanted)
{
	parser->at += strspn(parser->at, " \t");
	if (*parser->at != wanted)
		return false;
	parser->at += wanted != '\0';
	return true;
}

static bool expected(const struct parser *parser, const char *what)
{
	diag_fail("'%s': expected %s at column %td; perfpipe-events(7) gives the syntax",
		  parser->text, what, parser->at - parser->text + 1);
	return false;
}

static const char *take_name(struct parser *parser)
{
	size_t size = strcspn(parser->at, NAME_STOPS);

	parser->at += size;
	return arena_text(&parser->list->sources->arena, parser->at - size, size);
}

/* After "NAME", a colon starts either a tracepoint's name or modifiers. */
static bool tracepoint_follows(const char *name, const char *at)
{
	struct generic_event event;

	if (*at++ != ':')
		return false;

	size_t size = strcspn(at, NAME_STOPS);

	if (at[size] == ':' || at[size] == '/')
		return true;
	return strspn(at, MODIFIER_LETTERS) < size && !generic_find(name, &event);
}

static bool parse_named_event(struct parser *parser, struct event_spec *spec)
{
	struct event_sources *sources = parser->list->sources;
	const char *start = parser->at;

	spec->name = take_name(parser);
	if (!*spec->name)
		return expected(parser, "an event");
	if (tracepoint_follows(spec->name, parser->at)) {
		parser->at++;
		spec->tracepoint = take_name(parser);
	}
	if (!spec_scan_suffix(&sources->arena, &parser->at, spec))
		return false;
	spec->text = arena_text(&sources->arena, start, (size_t)(parser->at - start));
	return spec->tracepoint ? resolve_tracepoint(parser->list, spec)
				: resolve_name(parser->list, spec);
}

static bool parse_event(struct parser *parser)
{
	struct evlist *list = parser->list;
	struct event_spec spec = {.text = parser->text};
	size_t first = list->evsels.count;
	bool parsed;

	parser->at += strspn(parser->at, " \t");
	/* perf writes a marker of its cache as %sdt_PROVIDER:NAME too. */
	parser->at += !strncmp(parser->at, "%sdt_", 5);
	if (names_probe(list, parser->at)) {
		parsed = resolve_probe(list, &parser->at, &spec);
	} else if (!strncmp(parser->at, "mem:", 4)) {
		parser->at += 4;
		parsed = resolve_breakpoint(list, &parser->at, &spec);
	} else {
		parsed = parse_named_event(parser, &spec);
	}
	for (size_t i = first; parsed && *spec.modifiers && i < list->evsels.count; i++) {
		/* As in perf, modifiers let an event count in guests unless they exclude them. */
		list->evsels.items[i].attr.exclude_guest = 0;
		parsed = modifiers_apply(spec.text, spec.modifiers, true, &list->evsels.items[i]);
	}
	return parsed;
}

/* Appends a group of the members that suit one PMU: its own variants and every other event. */
static void append_group_for(struct evlist *list, size_t first, size_t end, size_t variant)
{
	const struct pmu *pmu = list->evsels.items[variant].config->pmu;
	int leader = (int)list->evsels.count;

	for (size_t i = first; i < end; i++) {
		const struct event_config *config = list->evsels.items[i].config;

		if (config->is_variant && config->pmu != pmu)
			continue;

		struct evsel *member = evlist_duplicate(list, i);

		member->leader = leader;
		member->cpus = list->evsels.items[variant].cpus;
	}
}

/* Whether evsel `index` is the first on a PMU that needs its own copy of the group. */
static bool opens_group(const struct evlist *list, size_t first, size_t end, size_t index)
{
	const struct event_config *own = list->evsels.items[index].config;

	for (size_t i = first; own->is_variant && i < end; i++) {
		const struct evsel *other = &list->evsels.items[i];
		bool same_pmu = other->config->pmu == own->pmu;

		if (other->config->is_variant ? same_pmu && i < index : other->cpus && !same_pmu)
			return false;
	}
	return own->is_variant;
}

/* A group cannot span PMUs, so one whose events match on several is repeated for each. */
static void form_groups(struct evlist *list, size_t first)
{
	size_t end = list->evsels.count;
	const char *cpus = NULL;

	for (size_t i = first; i < end; i++) {
		if (opens_group(list, first, end, i))
			append_group_for(list, first, end, i);
	}
	if (list->evsels.count > end) {
		evlist_remove(list, first, end);
		return;
	}
	for (size_t i = first; i < end; i++) {
		list->evsels.items[i].leader = (int)first;
		cpus = cpus ?: list->evsels.items[i].cpus;
	}
	for (size_t i = first; cpus && i < end; i++) {
		if (!list->evsels.items[i].cpus)
			list->evsels.items[i].cpus = cpus;
	}
}

static bool parse_group(struct parser *parser)
{
	struct evlist *list = parser->list;
	size_t first = list->evsels.count;

	do {
		if (!parse_event(parser))
			return false;
	} while (accept(parser, ','));
	if (!accept(parser, '}'))
		return expected(parser, "a comma or the group's closing brace");
	form_groups(list, first);
	if (!accept(parser, ':'))
		return true;

	const char *letters = take_name(parser);

	for (size_t i = first; i < list->evsels.count; i++) {
		if (!modifiers_apply(parser->text, letters, !evlist_is_member(list, i),
				     &list->evsels.items[i]))
			return false;
	}
	return true;
}

static bool parse_item(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");

	const char *after_name = parser->at + strcspn(parser->at, NAME_STOPS);

	if (*after_name != '{')
		return parse_event(parser);
	parser->at = after_name + 1;
	return parse_group(parser);
}

bool evlist_parse(struct evlist *list, const char *spec)
{
	struct parser parser = {.list = list, .text = spec, .at = spec};
	size_t first = list->evsels.count;
	bool parsed;

	evlist_sources(list)->last_added = first;
	do
		parsed = parse_item(&parser);
	while (parsed && accept(&parser, ','));
	if (parsed && (accept(&parser, '\0') || expected(&parser, "a comma"))) {
		topdown_regroup(list, first);
		return true;
	}
	evlist_remove(list, first, list->evsels.count);
	return false;
}
