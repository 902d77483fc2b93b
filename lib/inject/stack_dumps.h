/*
 * Replaces user registers and stack dumps by call chains: in samples, and to match in the attrs of
 * ATTR records and of the EVENT_DESC feature. Events that cannot be unwound keep their dumps.
 *
 * Each function returns either the record that it was given or one built in `storage`.
 */
#pragma once

#include "base/buffer.h"
#include "stream/sample.h"

/* `arch` is the stream's, or NULL, and must be the same in all calls for one stream. */
bool stack_dumps_are_replaced(const char *arch, const struct perf_event_attr *attr);
/* Takes any record but a sample. */
struct record stack_dumps_replace_in_attrs(const struct record *record, const char *arch,
					   struct buffer *storage);
struct record stack_dumps_replace_in_sample(const struct record *record,
					    const struct sample *sample, struct words chain,
					    struct buffer *storage);
