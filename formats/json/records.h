/*
 * The JSON objects for everything but samples, as perfpipe-formats(5) specifies them.
 */
#pragma once

#include "session/session.h"

/* Appends one line, or nothing for a record that is left out, such as FINISHED_ROUND. */
void json_put_record(struct buffer *out, const struct stream_header *header,
		     const struct step *step);
/* Appends one line for a counter reading, from the interval that ended at `time`. */
/* Appends the member "time_of_day", if the clock can tell it. */
void json_put_time_of_day(struct buffer *out, const clock_references *clock, uint64_t time);
void json_put_reading(struct buffer *out, const struct stream_header *header,
		      const struct stat_reading *reading, uint64_t time);
