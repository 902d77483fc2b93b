/* Makes sample records: the inverse of sample_parse(). */
#pragma once

#include "stream/sample.h"

/*
 * Appends a sample with the fields that `event` has. `extras` count as empty unless `has_extras` is
 * set, and `raw` is padded with zeros. False, with nothing appended, if it is too large for a
 * record.
 */
bool encode_sample(struct buffer *out, const struct event *event, const struct sample *sample);
