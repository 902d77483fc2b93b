/* The names of handlers, which the starter script and the dispatcher must agree on. */
#pragma once

#include "base/buffer.h"
#include "stream/event.h"
#include "tracepoint/tracepoint.h"

/* Appends `text` with an underscore for each byte that a Python name cannot hold. */
void name_put_identifier(struct buffer *out, const char *text);
/* subsystem__event */
void name_put_tracepoint_handler(struct buffer *out, const struct tracepoint *tracepoint);
/* stat__event */
void name_put_count_handler(struct buffer *out, const struct event *event);
