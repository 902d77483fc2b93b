/*
 * The fields of records, for the raw dump. Each function ends its output with a newline. The first
 * two continue the line that names the record's type.
 */
#pragma once

#include "session/session.h"

void raw_dump_sample(const struct stream_header *header, const struct step *step,
		     struct buffer *out);
/* For the types that the perf tool adds to the kernel's. */
void raw_dump_tool_record(const struct stream_header *header, const struct record *record,
			  struct buffer *out);
/* The counter values of a sample or a READ record. */
void raw_dump_counters(struct cursor *block, uint64_t read_format, struct buffer *out);
