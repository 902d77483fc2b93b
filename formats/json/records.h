/*
 * The JSON objects for everything but samples, as perfpipe-formats(5) specifies them.
 */
#pragma once

#include "session/session.h"

/* Appends one line, or nothing for a record that is left out, such as FINISHED_ROUND. */
void json_put_record(struct buffer *out, const struct stream_header *header,
		     const struct step *step);
/* Appends one line for a counter reading, from the interval that ended at `time`. */
void json_put_reading(struct buffer *out, const struct stat_reading *reading, uint64_t time);
