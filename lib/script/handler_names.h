/* The names of handlers, which the starter script and the dispatch must agree on. */
#pragma once

#include "stream/event.h"
#include "tracepoint/tracepoint.h"

/* The number of leading bytes that an identifier can hold. */
size_t identifier_length(const char *text);
/* Appends `text` with an underscore for each byte that an identifier cannot hold. */
void put_identifier(struct buffer *out, const char *text);
/* Such as sched__sched_switch. */
void put_tracepoint_handler_name(struct buffer *out, const struct tracepoint *tracepoint,
				 const char *separator);
/* Such as stat__task_clock. */
void put_stat_handler_name(struct buffer *out, const struct event *event);
