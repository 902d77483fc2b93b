/*
 * A tracepoint's payload as a JSON object of typed fields, for the JSON and timeline formats.
 */
#pragma once

#include "tracepoint/tracepoint.h"

/* Appends `"name":value,` for each of the tracepoint's own fields; null if it is not in `raw`. */
void json_put_fields(struct buffer *out, const struct tracepoint *tracepoint, struct span raw);
