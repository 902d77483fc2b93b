/*
 * The records that open a stream made from stored sources: events, host, labels, clock and losses.
 *
 * Sources whose events have one name share one event. It keeps its type and config only if those
 * mean the same on every host and need no tracing data; otherwise it is a raw event.
 */
#pragma once

#include "base/intern.h"
#include "store/answer.h"
#include "stream/write/writer.h"

typedef VECTOR(const struct stored_source *) source_list;

/* It starts zeroed, and stored_events_free() leaves it so. */
struct stored_events {
	struct intern names;
	VECTOR(struct event *) events; /* by the number of their name */
};

/* `sources` is not empty, and is sorted here. `time` is any time of day in the stream. */
void preamble_of_sources(struct stored_events *events, source_list *sources, uint64_t time,
			 struct writer *writer);
void stored_events_free(struct stored_events *events);

/* Or NULL. */
static inline struct event *stored_event_named(const struct stored_events *events, const char *name)
{
	uint32_t number = intern_find(&events->names, span_of_string(name));

	return number < events->events.count ? events->events.items[number] : NULL;
}
