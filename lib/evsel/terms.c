#include "evsel/terms.h"

#include <ctype.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "evsel/sampling.h"

static const char *take_until(struct event_sources *sources, const char **at, const char *stops)
{
	const char *start = *at + strspn(*at, " \t");
	size_t size = strcspn(start, stops);

	*at = start + size;
	while (size && isspace((unsigned char)start[size - 1]))
		size--;
	return sources_keep(sources, start, size);
}

static const char *take_value(struct event_sources *sources, const char **at)
{
	const char *close = **at == '\'' ? strchr(*at + 1, '\'') : NULL;

	if (!close)
		return take_until(sources, at, ",/");

	const char *value = sources_keep(sources, *at + 1, (size_t)(close - *at - 1));

	*at = close + 1;
	return value;
}

bool terms_scan(struct event_sources *sources, const char *event, const char **at, char end,
		struct terms *terms)
{
	VECTOR(struct term) found = {0};
	bool whole = **at == end;

	while (!whole) {
		struct term term = {.key = take_until(sources, at, "=,/")};

		if (**at == '=') {
			++*at;
			term.value = take_value(sources, at);
		}
		if (!*term.key || (**at != ',' && **at != end))
			break;
		vector_push(&found, term);
		whole = **at == end;
		*at += !whole;
	}
	*terms = (struct terms){
		.items = arena_copy(&sources->arena,
				    span_of(found.items, found.count * sizeof(struct term))),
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

bool spelling_scan_suffix(struct event_sources *sources, const char **at, struct spelling *spelling)
{
	if (**at == '/') {
		++*at;
		if (!terms_scan(sources, spelling->text, at, '/', &spelling->terms))
			return false;
	}
	*at += **at == ':';

	size_t size = strcspn(*at, ",{} \t");

	spelling->modifiers = sources_keep(sources, *at, size);
	*at += size;
	return true;
}

/* Each setter returns NULL, or what is wrong with the value. That is "1" for a bare term. */
typedef const char *term_setter(struct event_request *request, const char *value);

static const char *set_word(__u64 *word, const char *value)
{
	uint64_t number;

	if (!parse_number(value, &number))
		return "expected a number";
	*word = number;
	return NULL;
}

static const char *set_config(struct event_request *request, const char *value)
{
	if (request->attr.type == PERF_TYPE_TRACEPOINT)
		return "a tracepoint's config comes from its name";
	return set_word(&request->attr.config, value);
}

static const char *set_config1(struct event_request *request, const char *value)
{
	return set_word(&request->attr.config1, value);
}

static const char *set_config2(struct event_request *request, const char *value)
{
	return set_word(&request->attr.config2, value);
}

static const char *set_name(struct event_request *request, const char *value)
{
	if (!*value)
		return "expected a name";
	request_rename(request, value);
	request->wishes->chose_name = true;
	return NULL;
}

static const char *set_period(struct event_request *request, const char *value)
{
	struct sampling *own = &request->wishes->own;

	own->frequency = 0;
	if (!parse_number(value, &own->period) || !own->period || own->period > INT64_MAX)
		return "expected a number of events above zero";
	return NULL;
}

static const char *set_frequency(struct event_request *request, const char *value)
{
	request->wishes->own.period = 0;
	return sampling_parse_frequency(&request->wishes->own, value);
}

static const char *set_call_graph(struct event_request *request, const char *value)
{
	request->wishes->chose_call_graph = true;
	return sampling_parse_call_graph(&request->wishes->own, value);
}

static const char *set_stack_size(struct event_request *request, const char *value)
{
	return sampling_parse_stack_size(&request->wishes->own, value);
}

static const char *set_max_stack(struct event_request *request, const char *value)
{
	return sampling_parse_max_stack(&request->wishes->own, value);
}

static const char *set_branch_type(struct event_request *request, const char *value)
{
	request->wishes->chose_branches = true;
	return strcmp(value, "no") ? sampling_parse_branch_filter(&request->wishes->own, value)
				   : NULL;
}

static const char *choose(enum choice *choice, const char *value, bool meaning_of_one)
{
	if (strcmp(value, "0") && strcmp(value, "1"))
		return "expected 0 or 1";
	*choice = (*value == '1') == meaning_of_one ? CHOICE_YES : CHOICE_NO;
	return NULL;
}

static const char *set_time(struct event_request *request, const char *value)
{
	return choose(&request->wishes->time, value, true);
}

static const char *set_inherit(struct event_request *request, const char *value)
{
	return choose(&request->wishes->inherit, value, true);
}

static const char *set_no_inherit(struct event_request *request, const char *value)
{
	return choose(&request->wishes->inherit, value, false);
}

static const char *set_overwrite(struct event_request *request, const char *value)
{
	return choose(&request->wishes->overwrite, value, true);
}

static const char *set_no_overwrite(struct event_request *request, const char *value)
{
	return choose(&request->wishes->overwrite, value, false);
}

static const struct common_term {
	const char *key;
	term_setter *set;
} common_terms[] = {
	{"config", set_config},
	{"config1", set_config1},
	{"config2", set_config2},
	{"name", set_name},
	{"period", set_period},
	{"freq", set_frequency},
	{"call-graph", set_call_graph},
	{"stack-size", set_stack_size},
	{"max-stack", set_max_stack},
	{"branch_type", set_branch_type},
	{"time", set_time},
	{"inherit", set_inherit},
	{"no-inherit", set_no_inherit},
	{"overwrite", set_overwrite},
	{"no-overwrite", set_no_overwrite},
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

name_list term_common_names(void)
{
	name_list names = {0};

	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		vector_push(&names, string_copy(common_terms[i].key));
	return names;
}

bool term_apply_common(const char *event, const struct term *term, struct event_request *request)
{
	term_setter *set = setter_for(term);

	if (!set) {
		struct nearest nearest = {.wanted = term->key};
		char *problem = string_format("unknown term %s", term->key);

		nearest_offer_all(&nearest, term_common_names());
		nearest_report(&nearest, event, problem, "perfpipe-events(7) lists the terms");
		free(problem);
		return false;
	}

	const char *problem = set(request, term->value ?: "1");

	if (problem)
		diag_fail("%s: term %s: %s", event, term->key, problem);
	return !problem;
}

bool terms_apply(const struct spelling *spelling, struct event_request *request)
{
	for (size_t i = 0; i < spelling->terms.count; i++) {
		if (!term_apply_common(spelling->text, &spelling->terms.items[i], request))
			return false;
	}
	return true;
}
