/*
 * The JSON objects for everything but samples, as perfpipe-formats(5) specifies them.
 */
#pragma once

#include "session/session.h"
#include "stream/stat.h"

/* Appends one line, or nothing for a record that only serves the transport. */
void json_put_record(struct buffer *out, const struct stream_header *header,
		     const struct step *step);
/* Appends one line for a reading of the round that `counts` has just closed. */
void json_put_count(struct buffer *out, const struct stat_rounds *counts,
		    const struct stat_reading *count);
