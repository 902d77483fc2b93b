/*
 * The user's choice of events: a comma-separated list of names. A name without modifiers or terms
 * stands for any, so "cycles" takes "cycles:u" too. A zeroed choice takes every event.
 *
 * A choice that matches no event of any input is a failure, not an empty result.
 */
#pragma once

#include "base/intern.h"
#include "select/lists.h"
#include "stream/header.h"

enum choice_verdict {
	CHOICE_UNDECIDED,
	CHOICE_TAKEN,
	CHOICE_LEFT
};

struct event_choice {
	const char *wanted;
	VECTOR(uint8_t) verdicts; /* by index in the current stream */
	struct intern offered;    /* the names of all streams' events */
};

bool event_choice_decide(struct event_choice *choice, const struct event *event);

static inline bool event_choice_takes(struct event_choice *choice, const struct event *event)
{
	if (likely(!choice->wanted))
		return true;
	if (event->index < choice->verdicts.count && choice->verdicts.items[event->index])
		return choice->verdicts.items[event->index] == CHOICE_TAKEN;
	return event_choice_decide(choice, event);
}

/* After such a record, whatever was worked out from an event's name may be stale. */
bool record_may_rename_events(const struct record *record);

static inline void event_choice_forget(struct event_choice *choice)
{
	choice->verdicts.count = 0;
}

void event_choice_end_stream(struct event_choice *choice, const struct stream_header *header);
/* Reports a choice that matched nothing, and frees it. */
void event_choice_finish(struct event_choice *choice);

/* The length of an event's name without its modifiers and terms. */
size_t event_base_length(const char *name);
bool event_is_listed(const struct name_list *list, const struct event *event);
