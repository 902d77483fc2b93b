/*
 * The parts of the raw dump. Each finishes the line that names the record's type, and ends any
 * further lines of its own.
 */
#pragma once

#include "session/session.h"

void raw_dump_sample(const struct stream_header *header, const struct step *step,
		     struct buffer *out);
/* For the types that the perf tool adds to the kernel's. */
void raw_dump_tool_record(const struct stream_header *header, const struct record *record,
			  struct buffer *out);
/* Whole lines only. */
void raw_dump_counters(struct cursor *block, uint64_t read_format, struct buffer *out);
