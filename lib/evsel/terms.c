#include "evsel/terms.h"

#include <ctype.h>

#include "base/diag.h"
#include "base/suggest.h"

static const char *take_until(struct arena *arena, const char **at, const char *stops)
{
	const char *start = *at + strspn(*at, " \t");
	size_t size = strcspn(start, stops);

	*at = start + size;
	while (size && isspace((unsigned char)start[size - 1]))
		size--;
	return arena_text(arena, start, size);
}

static const char *take_value(struct arena *arena, const char **at)
{
	const char *close = **at == '\'' ? strchr(*at + 1, '\'') : NULL;

	if (!close)
		return take_until(arena, at, ",/");

	const char *value = arena_text(arena, *at + 1, (size_t)(close - *at - 1));

	*at = close + 1;
	return value;
}

bool terms_scan(struct arena *arena, const char *event, const char **at, char end,
		struct terms *terms)
{
	VECTOR(struct term) found = {0};
	bool whole = **at == end;

	while (!whole) {
		struct term term = {.key = take_until(arena, at, "=,/")};

		if (**at == '=') {
			++*at;
			term.value = take_value(arena, at);
		}
		if (!*term.key || (**at != ',' && **at != end))
			break;
		vector_push(&found, term);
		whole = **at == end;
		*at += !whole;
	}
	*terms = (struct terms){
		.items = arena_copy(arena, span_of(found.items, found.count * sizeof(struct term))),
		.count = found.count,
		.present = true,
	};
	vector_free(&found);
	if (!whole)
		diag_fail("%s: malformed terms; write NAME/TERM,TERM=VALUE/, with both slashes",
			  event);
	*at += whole && end;
	return whole;
}

bool spec_scan_suffix(struct arena *arena, const char **at, struct event_spec *spec)
{
	if (**at == '/') {
		++*at;
		if (!terms_scan(arena, spec->text, at, '/', &spec->terms))
			return false;
	}
	*at += **at == ':';

	size_t size = strcspn(*at, ",{} \t");

	spec->modifiers = arena_text(arena, *at, size);
	*at += size;
	return true;
}

/* Each setter returns NULL, or what is wrong with the value. A bare term has the value "1". */
typedef const char *term_setter(struct evsel *evsel, struct term term);

static const char *set_config(struct evsel *evsel, struct term term)
{
	struct perf_event_attr *attr = &evsel->attr;
	char digit = term.key[strlen("config")];
	uint64_t number;

	if (!digit && attr->type == PERF_TYPE_TRACEPOINT)
		return "a tracepoint's config comes from its name";
	if (!parse_number(term.value, &number))
		return "expected a number";
	*(digit == '1' ? &attr->config1 : digit == '2' ? &attr->config2 : &attr->config) = number;
	return NULL;
}

static const char *set_name(struct evsel *evsel, struct term term)
{
	if (!*term.value)
		return "expected a name";
	evsel->name = term.value;
	evsel->config->chose_name = true;
	return NULL;
}

static const char *set_period(struct evsel *evsel, struct term term)
{
	struct sampling *own = &evsel->config->own;

	own->frequency = 0;
	if (!parse_number(term.value, &own->period) || !own->period || own->period > INT64_MAX)
		return "expected a number of events above zero";
	return NULL;
}

static const char *set_frequency(struct evsel *evsel, struct term term)
{
	evsel->config->own.period = 0;
	return sampling_parse_frequency(&evsel->config->own, term.value);
}

static const char *set_call_graph(struct evsel *evsel, struct term term)
{
	evsel->config->chose_call_graph = true;
	return sampling_parse_call_graph(&evsel->config->own, term.value);
}

static const char *set_stack_size(struct evsel *evsel, struct term term)
{
	return sampling_parse_stack_size(&evsel->config->own, term.value);
}

static const char *set_max_stack(struct evsel *evsel, struct term term)
{
	return sampling_parse_max_stack(&evsel->config->own, term.value);
}

static const char *set_branch_type(struct evsel *evsel, struct term term)
{
	evsel->config->chose_branches = true;
	return strcmp(term.value, "no")
		       ? sampling_parse_branch_filter(&evsel->config->own, term.value)
		       : NULL;
}

static const char *set_flag(struct evsel *evsel, struct term term)
{
	struct event_config *config = evsel->config;
	bool negated = !strncmp(term.key, "no-", 3);
	enum tristate *flag = strstr(term.key, "inherit")     ? &config->inherit
			      : strstr(term.key, "overwrite") ? &config->overwrite
							      : &config->time;

	if (strcmp(term.value, "0") && strcmp(term.value, "1"))
		return "expected 0 or 1";
	*flag = (*term.value == '1') != negated ? TRISTATE_YES : TRISTATE_NO;
	return NULL;
}

static const struct common_term {
	const char *key;
	term_setter *set;
} common_terms[] = {
	{"config", set_config},
	{"config1", set_config},
	{"config2", set_config},
	{"name", set_name},
	{"period", set_period},
	{"freq", set_frequency},
	{"call-graph", set_call_graph},
	{"stack-size", set_stack_size},
	{"max-stack", set_max_stack},
	{"branch_type", set_branch_type},
	{"time", set_flag},
	{"inherit", set_flag},
	{"no-inherit", set_flag},
	{"overwrite", set_flag},
	{"no-overwrite", set_flag},
};

static term_setter *setter_for(const struct term *term)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++) {
		if (!strcmp(common_terms[i].key, term->key))
			return common_terms[i].set;
	}
	return NULL;
}

bool term_is_common(const struct term *term)
{
	return setter_for(term) != NULL;
}

strlist term_common_names(void)
{
	strlist names = {0};

	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		vector_push(&names, string_copy(common_terms[i].key));
	return names;
}

bool term_apply_common(const char *event, const struct term *term, struct evsel *evsel)
{
	term_setter *set = setter_for(term);

	if (!set) {
		struct suggestions suggestions = {.wanted = term->key};
		char *problem = string_format("unknown term %s", term->key);

		suggest_add_all(&suggestions, term_common_names());
		suggest_report(&suggestions, event, problem, "perfpipe-events(7) lists the terms");
		free(problem);
		return false;
	}

	const char *problem = set(evsel, (struct term){term->key, term->value ?: "1"});

	if (problem)
		diag_fail("%s: term %s: %s", event, term->key, problem);
	return !problem;
}

bool terms_apply(const struct event_spec *spec, struct evsel *evsel)
{
	for (size_t i = 0; i < spec->terms.count; i++) {
		if (!term_apply_common(spec->text, &spec->terms.items[i], evsel))
			return false;
	}
	return true;
}
