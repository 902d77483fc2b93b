/*
 * What --sort trace and --sort field:NAME keep of a tracepoint's payload.
 *
 * The profile's options name the keys. A sample's values for them are stored as a label set, so
 * equal ones share a number. A key that the sample's event lacks is left out of its set.
 */
#pragma once

#include "aggregate/profile.h"
#include "session/session.h"

#define TRACE_KEY "trace"
#define FIELD_KEY_PREFIX "field:"

/* The number of the current sample's set. The values in `earlier`, unless it is NULL, come first.
 */
uint32_t payload_of(struct profile *profile, struct session *session, const struct step *step,
		    const uint32_t *earlier);
/* Reports a failure unless each key had a value in some sample. */
bool payloads_check(const struct profile *profile);
