/*
 * pcheck's account of one stream, for people and as one line of JSON. pcheck(1) has the schema.
 */
#pragma once

#include "base/buffer.h"
#include "stream/record_counts.h"

struct summary {
	const struct stream_header *header;
	struct record_counts *census;
	bool whole;
};

void summary_put_text(struct buffer *out, const struct summary *summary);
void summary_put_json(struct buffer *out, const struct summary *summary);
