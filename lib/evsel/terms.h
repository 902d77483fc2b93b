/* What may follow an event's name: /TERM,TERM=VALUE/ and modifier letters. Errors are reported. */
#pragma once

#include "evsel/evsel.h"
#include "stream/event_name.h"

/* Reads terms from `*at` up to and including `end`, which is a slash or the NUL. */
bool terms_scan(struct arena *arena, const char *event, const char **at, char end,
		struct terms *terms);
/* Reads the optional [/TERMS/][[:]MODIFIERS] at `*at`. */
bool spec_scan_suffix(struct arena *arena, const char **at, struct event_spec *spec);

/* Whether every event takes this term, such as period or name, whatever its PMU. */
bool term_is_common(const struct term *term);
strlist term_common_names(void);
bool term_apply_common(const char *event, const struct term *term, struct evsel *evsel);
/* For an event without a PMU of its own, where any other term is an error. */
bool terms_apply(const struct event_spec *spec, struct evsel *evsel);

/* A group's letters are applied to each member after its own. */
bool modifiers_apply(const char *event, const char *letters, bool may_pin, struct evsel *evsel);
