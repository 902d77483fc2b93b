#include "select/selection.h"

#include "base/diag.h"
#include "elf/demangle.h"
#include "stream/event_name.h"

/* A cached verdict is never 0. */
enum verdict {
	DECIDED = 1,
	IN_EVENTS = 2,
	IN_SWITCH_ON = 4,
	IN_SWITCH_OFF = 8,
	IN_DSOS = 16,
	IN_SYMBOLS = 32,
};

bool selection_needs_order(const struct selection *selection)
{
	return names_given(&selection->comms) || names_given(&selection->dsos) ||
	       names_given(&selection->symbols);
}

bool selection_tests_samples(const struct selection *selection)
{
	return selection->pids.count || selection->tids.count || selection->cpus.count ||
	       selection->times.count || time_range_given(&selection->when) ||
	       selection->labels.count || selection_needs_order(selection);
}

void selection_free(struct selection *selection)
{
	vector_free(&selection->pids);
	vector_free(&selection->tids);
	vector_free(&selection->cpus);
	vector_free(&selection->times);
	labels_free(&selection->labels);
	names_free(&selection->comms);
	names_free(&selection->dsos);
	names_free(&selection->symbols);
	names_free(&selection->events);
	names_free(&selection->switch_on);
	names_free(&selection->switch_off);
}

void selector_init(struct selector *selector, const struct selection *selection)
{
	*selector = (struct selector){
		.selection = selection,
		.tests_samples = selection_tests_samples(selection),
		.tests_frames = names_given(&selection->dsos) || names_given(&selection->symbols),
	};
	vector_for_each(name, &selection->symbols.names.keys) {
		if (without_version(*name).size < name->size)
			intern_add(&selector->unversioned, without_version(*name));
	}
	selector->is_active =
		selector->tests_samples || selection->invert || names_given(&selection->events) ||
		names_given(&selection->switch_on) || names_given(&selection->switch_off);
}

void selector_free(struct selector *selector)
{
	vector_free(&selector->events);
	vector_free(&selector->places);
	intern_free(&selector->unversioned);
	intern_free(&selector->event_names);
}

void selector_forget_events(struct selector *selector)
{
	selector->events.count = 0;
}

static bool event_is_listed(const struct name_list *list, const struct event *event)
{
	const char *colon = strchr(event->name, ':');
	char *sum = event_sum_name(event->name);
	bool listed = names_hold_event(list, event->name) || (sum && names_hold_event(list, sum)) ||
		      (colon && event->attr.type == PERF_TYPE_TRACEPOINT &&
		       names_hold(list, span_of_string(colon + 1)));

	free(sum);
	return listed;
}

static uint8_t judge_event(const struct selection *selection, const struct event *event)
{
	return DECIDED | (event_is_listed(&selection->events, event) ? IN_EVENTS : 0) |
	       (event_is_listed(&selection->switch_on, event) ? IN_SWITCH_ON : 0) |
	       (event_is_listed(&selection->switch_off, event) ? IN_SWITCH_OFF : 0);
}

static inline unsigned event_verdict(struct selector *selector, const struct event *event)
{
	vector_extend(&selector->events, event->index + 1);

	uint8_t *verdict = &selector->events.items[event->index];

	if (unlikely(!*verdict))
		*verdict = judge_event(selector->selection, event);
	return *verdict;
}

void selector_begin_stream(struct selector *selector)
{
	selector_forget_events(selector);
	selector->fields_checked = selector->field_missing = false;
	selector->switched_off = names_given(&selector->selection->switch_on);
}

static bool has_labels(const struct selection *selection, const struct stream_header *header)
{
	vector_for_each(label, &selection->labels) {
		const char *value = labels_get(&header->labels, label->key);

		if (!value || strcmp(value, label->value) != 0)
			return false;
	}
	return true;
}

void selector_end_stream(struct selector *selector, const struct stream_header *header)
{
	if (!selector->is_active)
		return;
	selector->labels_were_found |= has_labels(selector->selection, header);
	vector_for_each(event, &header->events) {
		selector->matched_lists |= event_verdict(selector, *event);
		intern_add(&selector->event_names, span_of_string((*event)->name));
	}
}

static void report_list(const struct selector *selector, const struct name_list *list,
			enum verdict bit, bool as_failure)
{
	const struct intern *known = &selector->event_names;
	struct buffer names = {0};

	if (!names_given(list) || selector->matched_lists & bit || !known->keys.count)
		return;
	for (uint32_t i = 0; i < known->keys.count; i++) {
		buffer_put_string(&names, i ? ", " : "");
		buffer_put_string(&names, intern_text(known, i));
	}
	(as_failure ? diag_fail : diag_warn)("no event is named %s; choose from %s",
					     intern_text(&list->names, 0), buffer_string(&names));
	buffer_free(&names);
}

void selector_report(const struct selector *selector, bool as_failure)
{
	report_list(selector, &selector->selection->events, IN_EVENTS, as_failure);
	report_list(selector, &selector->selection->switch_on, IN_SWITCH_ON, as_failure);
	report_list(selector, &selector->selection->switch_off, IN_SWITCH_OFF, as_failure);
	if (selector->event_names.keys.count && !selector->labels_were_found)
		diag_warn(
			"no input matches --label; preport --sort label:KEY lists a key's values");
}

bool selector_matches_event(struct selector *selector, const struct event *event)
{
	return !names_given(&selector->selection->events) ||
	       event_verdict(selector, event) & IN_EVENTS;
}

bool selector_passes_switches(struct selector *selector, const struct event *event)
{
	unsigned flips = selector->switched_off ? IN_SWITCH_ON : IN_SWITCH_OFF;

	if (!(event_verdict(selector, event) & flips))
		return !selector->switched_off;
	selector->switched_off = !selector->switched_off;
	return selector->selection->show_on_off;
}

static void check_field(struct selector *selector, const struct stream_header *header, bool used,
			uint64_t field, const char *what)
{
	if (!used)
		return;
	vector_for_each(event, &header->events) {
		if (event_has(*event, field))
			return;
	}
	diag_fail("%s: the samples have no %s", header->input, what);
	selector->field_missing = true;
}

/* Without the field we would keep all samples or none, and that would look like an answer. */
static void check_fields(struct selector *selector, const struct stream_header *header)
{
	const struct selection *selection = selector->selection;

	selector->fields_checked = true;
	selector->has_labels = has_labels(selection, header);
	check_field(selector, header, selection->cpus.count, PERF_SAMPLE_CPU,
		    "CPU to choose by; record with --sample-cpu");
	check_field(selector, header, selection->times.count || time_range_given(&selection->when),
		    PERF_SAMPLE_TIME, "time to choose by");
	check_field(selector, header,
		    selection->pids.count || selection->tids.count ||
			    names_given(&selection->comms),
		    PERF_SAMPLE_TID, "thread to choose by");
}

static bool comm_matches(struct selector *selector, const struct thread *thread)
{
	const struct name_list *comms = &selector->selection->comms;

	if (!names_given(comms))
		return true;
	if (selector->comm_version != thread->comm_version) {
		selector->comm_version = thread->comm_version;
		selector->comm_matches = names_hold(comms, span_of_string(thread->comm));
	}
	return selector->comm_matches;
}

static bool allows(const number_ranges *list, uint64_t value)
{
	return !list->count || ranges_hold(list, value);
}

bool selector_matches_time(struct selector *selector, const struct stream_header *header,
			   enum stream_clock clock, uint64_t time)
{
	const struct time_range *when = &selector->selection->when;
	uint64_t time_of_day;

	if (!time_range_given(when))
		return true;
	if (selector->field_missing)
		return false;
	if (clock_time_of_day(&header->clocks[clock], time, &time_of_day))
		return time_range_overlaps(when, time_of_day, time_of_day);
	if (header->clocks[clock].count) {
		diag_repeated("%s: samples without a real time, such as perf's off-CPU totals, are "
			      "outside any --since and --until",
			      header->input);
	} else {
		diag_fail("%s: --since and --until cannot apply: " UNDATED_REASON, header->input);
		selector->field_missing = true;
	}
	return false;
}

bool selector_matches_sample(struct selector *selector, const struct stream_header *header,
			     const struct sample *sample, const struct thread *thread)
{
	const struct selection *selection = selector->selection;

	if (unlikely(!selector->fields_checked))
		check_fields(selector, header);
	return selector->has_labels && allows(&selection->pids, (uint32_t)sample->pid) &&
	       allows(&selection->tids, (uint32_t)sample->tid) &&
	       allows(&selection->cpus, (uint32_t)sample->cpu) &&
	       allows(&selection->times, sample->time) &&
	       selector_matches_time(selector, header, SAMPLE_CLOCK, sample->time) &&
	       comm_matches(selector, thread);
}

/* A version need not be given; and .dynsym has none, so there any version matches. */
static bool symbol_is_listed(const struct selector *selector, struct span symbol)
{
	const struct name_list *list = &selector->selection->symbols;
	struct span bare = without_version(symbol);

	return names_hold(list, symbol) ||
	       (bare.size < symbol.size
			? names_hold(list, bare)
			: intern_find(&selector->unversioned, bare) != INTERN_ABSENT);
}

static bool function_is_listed(const struct selector *selector, const struct place *place)
{
	bool found = symbol_is_listed(selector, span_of_string(place->symbol ?: "[unknown]"));
	const char *rest = place->aliases;

	for (struct span alias; next_alias(&rest, &alias);)
		found |= symbol_is_listed(selector, alias);
	for (uint32_t i = 0; i < place->inline_count; i++)
		found |= symbol_is_listed(selector, span_of_string(place->inlines[i].function));
	return found;
}

static uint8_t judge_place(const struct selector *selector, const struct place *place)
{
	const struct selection *selection = selector->selection;
	bool in_dsos = !names_given(&selection->dsos) ||
		       names_hold(&selection->dsos, span_of_string(place->dso->path)) ||
		       names_hold(&selection->dsos, span_of_string(place->dso->short_name));
	bool in_symbols = !names_given(&selection->symbols) || function_is_listed(selector, place);

	return DECIDED | (in_dsos ? IN_DSOS : 0) | (in_symbols ? IN_SYMBOLS : 0);
}

bool selector_matches_frames(struct selector *selector, const struct frame *frames, size_t count)
{
	unsigned found = 0;

	for (size_t i = 0; i < count; i++) {
		const struct place *place = frames[i].place;

		vector_extend(&selector->places, place->id + 1);

		uint8_t *verdict = &selector->places.items[place->id];

		if (unlikely(!*verdict))
			*verdict = judge_place(selector, place);
		found |= *verdict;
	}
	return (found & IN_DSOS) && (found & IN_SYMBOLS);
}
