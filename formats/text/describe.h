/*
 * Records, attrs and header features as perf prints them, for both the text and the raw dump.
 */
#pragma once

#include "base/buffer.h"
#include "stream/header.h"

/* "PERF_RECORD_COMM", with the number for an unknown type. */
void describe_record_type(uint32_t type, struct buffer *out);
/* What follows the type's name for a record of the kernel's, with no final newline. */
void describe_kernel_record(const struct stream_header *header, const struct record *record,
			    struct buffer *out);

/* Lines that start with "#". Without `in_full`, the topologies are only mentioned. */
void describe_feature(const struct stream_header *header, uint64_t id, struct span contents,
		      bool in_full, struct buffer *out);
/* Every feature and event, between two lines of "# ========". */
void describe_header(const struct stream_header *header, bool in_full, struct buffer *out);
/* perf's name without its HEADER_ prefix, or NULL. */
const char *feature_name(uint64_t id);
