/* Encodes PMU/TERMS/ into an attr by the PMU's formats and aliases. */
#include <ctype.h>
#include <inttypes.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "evsel/auxtrace.h"
#include "evsel/resolve.h"
#include "evsel/terms.h"
#include "evsel/vendor.h"
#include "stream/generic_events.h"

struct encoder {
	struct event_sources *sources;
	const struct event_spec *spec;
	const struct pmu *pmu;
	struct evsel *evsel;
	const char *event_term; /* the alias or generic name among the terms, once it is found */
};

static __u64 *config_word(struct perf_event_attr *attr, unsigned word)
{
#ifdef PERF_ATTR_SIZE_VER8
	if (word == 3) {
		attr->size = PERF_ATTR_SIZE_VER8;
		return &attr->config3;
	}
#endif
	return word == 0   ? &attr->config
	       : word == 1 ? &attr->config1
	       : word == 2 ? &attr->config2
			   : NULL;
}

/* Spreads the value's bits, lowest first, over those of the mask. False if some are left over. */
static bool deposit(__u64 *word, uint64_t mask, uint64_t value)
{
	*word &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1) {
		if (value & 1)
			*word |= mask & -mask;
	}
	return value == 0;
}

static bool set_field(struct encoder *encoder, const struct term *term, struct pmu_field field)
{
	const char *event = encoder->spec->text;
	__u64 *word = config_word(&encoder->evsel->attr, field.word);
	uint64_t value = 1;

	if (term->value && !parse_number(term->value, &value))
		diag_fail("%s: term %s: expected a number", event, term->key);
	else if (!word)
		diag_fail("%s: term %s goes in config%u, which this build does not know", event,
			  term->key, field.word);
	else if (!deposit(word, field.mask, value))
		diag_fail("%s: term %s: the value is too large; the maximum is %#" PRIx64, event,
			  term->key, UINT64_MAX >> (64 - __builtin_popcountll(field.mask)));
	else
		return true;
	return false;
}

static void report_unknown(const struct encoder *encoder, const struct term *term)
{
	const struct pmu *pmu = encoder->pmu;
	struct suggestions suggestions = {.wanted = term->key};

	suggest_add_all(&suggestions, pmu_field_names(pmu));
	suggest_add_all(&suggestions, pmu_alias_names(pmu));
	suggest_add_all(&suggestions, term_common_names());
	suggest_report(
		&suggestions, encoder->spec->text,
		arena_format(&encoder->sources->arena, "%s has no term or event %s", pmu->name,
			     term->key),
		arena_format(&encoder->sources->arena, "--list %s/ shows what it has", pmu->name));
}

static bool apply_term(struct encoder *encoder, const struct term *term)
{
	struct pmu_field field;
	uint64_t raw;

	if (term_is_common(term))
		return term_apply_common(encoder->spec->text, term, encoder->evsel);
	if (pmu_field(encoder->pmu, term->key, &field))
		return set_field(encoder, term, field);
	if (*term->key == '@' && encoder->evsel->trace == AUXTRACE_CORESIGHT)
		return auxtrace_set_sink(encoder->evsel, term->key + 1);
	if (!term->value && generic_raw(term->key, &raw)) {
		encoder->evsel->attr.config = raw;
		return true;
	}
	report_unknown(encoder, term);
	return false;
}

static bool is_given(const struct terms *terms, const char *key)
{
	for (size_t i = 0; i < terms->count; i++) {
		if (!strcmp(terms->items[i].key, key))
			return true;
	}
	return false;
}

static bool apply_alias(struct encoder *encoder, const struct pmu_alias *alias)
{
	const struct event_spec *spec = encoder->spec;
	const char *text = alias->terms;
	struct terms terms;

	encoder->evsel->scale = alias->scale;
	encoder->evsel->unit =
		alias->unit ? arena_format(&encoder->sources->arena, "%s", alias->unit) : NULL;
	if (!terms_scan(&encoder->sources->arena, spec->text, &text, '\0', &terms))
		return false;
	for (const struct term *term = terms.items; term < terms.items + terms.count; term++) {
		bool is_parameter = term->value && !strcmp(term->value, "?");

		if (is_parameter && !is_given(&spec->terms, term->key)) {
			diag_fail("%s: this event has a parameter; add the term %s=VALUE",
				  spec->text, term->key);
			return false;
		}
		if (!is_parameter && !apply_term(encoder, term))
			return false;
	}
	return true;
}

static bool apply_generic(struct encoder *encoder, const char *name)
{
	struct perf_event_attr *attr = &encoder->evsel->attr;
	struct generic_event event;

	if (!encoder->pmu->is_core || !generic_find(name, &event) ||
	    event.type == PERF_TYPE_SOFTWARE)
		return false;
	attr->type = event.type;
	attr->config = event.config;
	if (pmus_core(&encoder->sources->pmus)->count > 1)
		attr->config |= (uint64_t)encoder->pmu->type << PERF_PMU_TYPE_SHIFT;
	return true;
}

/* Numbers are ruled out first, so that they do not load the library. */
static bool apply_vendor(struct encoder *encoder, const char *name)
{
	struct perf_event_attr attr = encoder->evsel->attr;
	uint64_t raw;

	if (!encoder->pmu->is_core || !isalpha((unsigned char)*name) || generic_raw(name, &raw) ||
	    !vendor_encode(name, &attr) ||
	    !pmu_takes_type(&encoder->sources->pmus, encoder->pmu, attr.type))
		return false;
	encoder->evsel->attr = attr;
	return true;
}

/* Applies `name` if it names an event, and notes that in `event_term`. False on an error. */
static bool try_event_name(struct encoder *encoder, const char *name)
{
	struct pmu_alias alias;
	bool applied = true;

	if (pmu_alias(encoder->pmu, name, &alias)) {
		applied = apply_alias(encoder, &alias);
		pmu_alias_free(&alias);
	} else if (!apply_generic(encoder, name) && !apply_vendor(encoder, name)) {
		return true;
	}
	encoder->event_term = name;
	return applied;
}

/* An event is named by NAME or event=NAME. */
static bool may_name_event(const struct encoder *encoder, const struct term *term)
{
	struct pmu_field field;

	if (term->value)
		return !strcmp(term->key, "event");
	return !term_is_common(term) && !pmu_field(encoder->pmu, term->key, &field);
}

/* The term that names an event is applied first, so that the other terms override it. */
static bool apply_terms(struct encoder *encoder)
{
	const struct terms *terms = &encoder->spec->terms;
	const struct term *naming = NULL;

	for (size_t i = 0; i < terms->count && !encoder->event_term; i++) {
		const struct term *term = &terms->items[i];

		if (may_name_event(encoder, term) &&
		    !try_event_name(encoder, term->value ? term->value : term->key))
			return false;
		if (encoder->event_term)
			naming = term;
	}
	for (size_t i = 0; i < terms->count; i++) {
		if (&terms->items[i] != naming && !apply_term(encoder, &terms->items[i]))
			return false;
	}
	return true;
}

bool resolve_on_pmu(struct evlist *list, const struct event_spec *spec, const struct pmu *pmu,
		    const char *alias)
{
	if (!pmu_is_recordable(pmu) || pmu->type == PERF_TYPE_TRACEPOINT) {
		diag_fail("%s: this PMU's events go by name; write SYSTEM:NAME, "
			  "uprobe:PATH:FUNCTION or kprobe:FUNCTION",
			  spec->text);
		return false;
	}

	struct encoder encoder = {
		.sources = list->sources,
		.spec = spec,
		.pmu = pmu,
		.evsel = evlist_append(list, spec->text, pmu->type, 0),
	};

	evsel_set_pmu(encoder.evsel, pmu);
	auxtrace_set_defaults(encoder.evsel);
	return (!alias || try_event_name(&encoder, alias)) && apply_terms(&encoder);
}
