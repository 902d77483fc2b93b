/*
 * What a decoder must know before the first trace: the processor's id, how its counter converts to
 * perf's clock, and the AUXTRACE_INFO, whose words depend on the kind of trace.
 */
#pragma once

#include "record/aux_area.h"

/* Appends those three records, for the trace event that owns `area`. */
void auxtrace_describe(const struct aux_area *area, const struct settings *settings,
		       struct buffer *out);
