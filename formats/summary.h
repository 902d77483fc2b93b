/*
 * pcheck's summary of one stream, as text or as one line of JSON. pcheck(1) has the schema.
 */
#pragma once

#include "base/buffer.h"
#include "stream/record_counts.h"

struct summary {
	const struct stream_header *header;
	struct record_counts *counts;
	bool whole;
};

void summary_put_text(struct buffer *out, const struct summary *summary);
void summary_put_json(struct buffer *out, const struct summary *summary);
