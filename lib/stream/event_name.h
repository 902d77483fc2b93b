/* The parts of an event's name that the recorder and the readers have in common. */
#pragma once

#include "stream/wire.h"

/* The letters that may follow an event's name: those that we can record, and all of perf's. */
#define MODIFIER_LETTERS "ukhIGHpPSDWe"
#define PERF_MODIFIER_LETTERS MODIFIER_LETTERS "b"

/* The name that perf gives an event when a recording has only its attr. The caller frees it. */
char *event_name_from_attr(const struct perf_event_attr *attr);
/*
 * A hybrid CPU has an event for each kind of core. This is the name of their sum, such as
 * "cycles:u" for "cpu_atom/cycles/u", for the caller to free; or NULL for any other event.
 */
char *event_sum_name(const char *name);
/* The length of an event's name without its modifiers and terms. */
size_t event_base_length(const char *name);
