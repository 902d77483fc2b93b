#include "select/sample_filter.h"

#include "base/diag.h"
#include "select/events.h"
#include "session/counter_totals.h"

enum verdict {
	DECIDED = 1,
	MATCHES = 2,
	IN_DSO = 2,
	IN_SYMBOL = 4,
};

struct sieve {
	const struct criteria *criteria;
	struct session *session;
	VECTOR(uint8_t) events; /* verdicts, by index */
	VECTOR(uint8_t) places; /* verdicts, by id */
	uint64_t comm_version;  /* of the last thread name that was matched */
	bool comm_matches;
	unsigned stack_needs; /* IN_DSO and IN_SYMBOL, as given */
	bool fields_checked, field_missing;

	bool sample_matches; /* the current one, its event aside */
	struct record restated;
	struct intern offered; /* the names of all events so far */
	bool event_found;
	uint64_t seen, kept;
};

struct sieve *sieve_create(const struct criteria *criteria, struct session *session)
{
	struct sieve *sieve = memory_new(struct sieve);

	sieve->criteria = criteria;
	sieve->session = session;
	sieve->stack_needs = (names_given(&criteria->dsos) ? IN_DSO : 0) |
			     (names_given(&criteria->symbols) ? IN_SYMBOL : 0);
	return sieve;
}

static bool event_is_named(const struct name_list *list, const struct event *event)
{
	const char *name = event->name, *colon = strchr(name, ':');

	return names_hold(list, span_of_string(name)) ||
	       names_hold(list, span_of(name, event_base_length(name))) ||
	       (colon && event->attr.type == PERF_TYPE_TRACEPOINT &&
		names_hold(list, span_of_string(colon + 1)));
}

bool sieve_end_stream(struct sieve *sieve)
{
	bool answered = !sieve->field_missing;

	vector_for_each(event, &sieve->session->header->events) {
		sieve->event_found |= event_is_named(&sieve->criteria->events, *event);
		intern_add(&sieve->offered, span_of_string((*event)->name));
	}
	sieve->events.count = 0;
	sieve->fields_checked = sieve->field_missing = false;
	return answered;
}

static void report_unknown_event(const struct sieve *sieve)
{
	struct buffer names = {0};

	for (uint32_t i = 0; i < sieve->offered.keys.count; i++) {
		buffer_put_string(&names, i ? ", " : "");
		buffer_put_string(&names, intern_text(&sieve->offered, i));
	}
	diag_warn("no event is named %s; the input has %s",
		  intern_text(&sieve->criteria->events.names, 0), buffer_string(&names));
	buffer_free(&names);
}

void sieve_destroy(struct sieve *sieve)
{
	if (names_given(&sieve->criteria->events) && sieve->offered.keys.count &&
	    !sieve->event_found)
		report_unknown_event(sieve);
	diag_verbose("kept %llu of %llu samples", (unsigned long long)sieve->kept,
		     (unsigned long long)sieve->seen);
	vector_free(&sieve->events);
	vector_free(&sieve->places);
	intern_free(&sieve->offered);
	free(sieve);
}

static void check_field(struct sieve *sieve, bool used, uint64_t field, const char *lack)
{
	const struct stream_header *header = sieve->session->header;

	if (!used)
		return;
	vector_for_each(event, &header->events) {
		if (event_has(*event, field))
			return;
	}
	diag_fail("%s: the samples have no %s", header->input, lack);
	sieve->field_missing = true;
}

/* Keeping nothing, or everything, would pass for an answer. */
static void check_fields(struct sieve *sieve)
{
	const struct criteria *criteria = sieve->criteria;

	sieve->fields_checked = true;
	check_field(sieve, criteria->cpus.count, PERF_SAMPLE_CPU,
		    "CPU to choose by; record with --sample-cpu");
	check_field(sieve, criteria->times.count, PERF_SAMPLE_TIME, "time to choose by");
	check_field(sieve,
		    criteria->pids.count || criteria->tids.count || names_given(&criteria->comms),
		    PERF_SAMPLE_TID, "thread to choose by");
}

static bool comm_matches(struct sieve *sieve, const struct thread *thread)
{
	if (!names_given(&sieve->criteria->comms))
		return true;
	if (sieve->comm_version != thread->comm_version) {
		sieve->comm_version = thread->comm_version;
		sieve->comm_matches =
			names_hold(&sieve->criteria->comms, span_of_string(thread->comm));
	}
	return sieve->comm_matches;
}

/* A version, as in fclose@@GLIBC_2.2.5, need not be given. */
static bool symbol_is_named(const struct name_list *list, const char *symbol)
{
	if (!symbol)
		return names_hold(list, span_of_string("[unknown]"));

	const char *version = strchr(symbol, '@');

	return names_hold(list, span_of_string(symbol)) ||
	       (version && strcmp(version, "@plt") != 0 &&
		names_hold(list, span_of(symbol, (size_t)(version - symbol))));
}

static uint8_t judge_place(const struct criteria *criteria, const struct place *place)
{
	bool in_dso = names_hold(&criteria->dsos, span_of_string(place->dso->path)) ||
		      names_hold(&criteria->dsos, span_of_string(place->dso->short_name));
	bool in_symbol = symbol_is_named(&criteria->symbols, place->symbol);

	for (uint32_t i = 0; i < place->inline_count; i++)
		in_symbol |= symbol_is_named(&criteria->symbols, place->inlines[i].function);
	return DECIDED | (in_dso ? IN_DSO : 0) | (in_symbol ? IN_SYMBOL : 0);
}

static unsigned place_verdict(struct sieve *sieve, const struct place *place)
{
	vector_extend(&sieve->places, place->id + 1);

	uint8_t *verdict = &sieve->places.items[place->id];

	if (unlikely(!*verdict))
		*verdict = judge_place(sieve->criteria, place);
	return *verdict;
}

static bool stack_matches(struct sieve *sieve)
{
	if (!sieve->stack_needs)
		return true;

	const struct stack *stack = session_stack(sieve->session, 0);
	unsigned found = 0;

	for (size_t i = 0; i < stack->count; i++)
		found |= place_verdict(sieve, stack->frames[i].place);
	return (found & sieve->stack_needs) == sieve->stack_needs;
}

static bool allows(const number_ranges *list, uint64_t value)
{
	return !list->count || ranges_hold(list, value);
}

static bool sample_matches(struct sieve *sieve, const struct step *step)
{
	const struct criteria *criteria = sieve->criteria;
	const struct sample *sample = &step->sample;

	return allows(&criteria->pids, (uint32_t)sample->pid) &&
	       allows(&criteria->tids, (uint32_t)sample->tid) &&
	       allows(&criteria->cpus, (uint32_t)sample->cpu) &&
	       allows(&criteria->times, sample->time) && comm_matches(sieve, step->thread) &&
	       stack_matches(sieve);
}

bool sieve_matches(struct sieve *sieve, const struct step *step)
{
	if (unlikely(!sieve->fields_checked))
		check_fields(sieve);

	bool matches = sample_matches(sieve, step);

	sieve->seen++;
	sieve->kept += matches;
	return matches;
}
