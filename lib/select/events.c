#include "select/events.h"

#include "base/diag.h"
#include "stream/event_name.h"

size_t event_base_length(const char *name)
{
	const char *slash = strchr(name, '/'), *colon = strrchr(name, ':');

	if (slash) {
		/* Between the slashes, cycles/period=9/ has terms but cpu/cycles/ its event. */
		const char *last = strrchr(name, '/');
		bool only_terms = slash[strcspn(slash + 1, "=,/") + 1] == '=' &&
				  strncmp(slash + 1, "event=", 6) != 0 &&
				  strncmp(slash + 1, "config=", 7) != 0;

		return (size_t)((only_terms ? slash : last + 1) - name);
	}
	if (colon && !colon[1 + strspn(colon + 1, PERF_MODIFIER_LETTERS)])
		return (size_t)(colon - name);
	return strlen(name);
}

static bool list_names(const char *list, const char *name)
{
	size_t lengths[] = {strlen(name), event_base_length(name)};

	/* A name may hold commas itself, so try it at every place where an item could start. */
	for (const char *item = list; item; item = (item = strchr(item, ',')) ? item + 1 : NULL) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			if (!strncmp(item, name, lengths[i]) &&
			    (item[lengths[i]] == ',' || !item[lengths[i]]))
				return true;
		}
	}
	return false;
}

bool event_choice_decide(struct event_choice *choice, const struct event *event)
{
	bool taken = list_names(choice->wanted, event->name);

	vector_extend(&choice->verdicts, (size_t)event->index + 1);
	choice->verdicts.items[event->index] = taken ? CHOICE_TAKEN : CHOICE_LEFT;
	return taken;
}

bool record_may_rename_events(const struct record *record)
{
	struct span note;

	return record->type == RECORD_EVENT_TYPE || record->type == RECORD_FEATURE ||
	       record->type == RECORD_TRACING_DATA ||
	       (record->type == RECORD_EVENT_UPDATE && !record_note(record, NOTE_SYMBOLS, &note));
}

void event_choice_end_stream(struct event_choice *choice, const struct stream_header *header)
{
	event_choice_forget(choice);
	if (!choice->wanted)
		return;
	vector_for_each(event, &header->events)
		intern_add(&choice->offered, span_of_string((*event)->name));
}

void event_choice_finish(struct event_choice *choice)
{
	struct buffer names = {0};
	bool matched = false;

	for (uint32_t i = 0; i < choice->offered.keys.count; i++) {
		matched |= list_names(choice->wanted, intern_text(&choice->offered, i));
		buffer_put_string(&names, i ? ", " : "");
		buffer_put_string(&names, intern_text(&choice->offered, i));
	}
	if (names.size && !matched)
		diag_fail("no event is named %s; choose from %s", choice->wanted,
			  buffer_string(&names));
	buffer_free(&names);
	vector_free(&choice->verdicts);
	intern_free(&choice->offered);
}

bool event_is_listed(const struct name_list *list, const struct event *event)
{
	const char *name = event->name, *colon = strchr(name, ':');

	return names_hold(list, span_of_string(name)) ||
	       names_hold(list, span_of(name, event_base_length(name))) ||
	       (colon && event->attr.type == PERF_TYPE_TRACEPOINT &&
		names_hold(list, span_of_string(colon + 1)));
}
