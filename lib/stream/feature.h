/*
 * The contents of features: the facts about a recording that a file keeps after its records and a
 * pipe sends as FEATURE records. Nothing in them is aligned, and a string is a 32-bit length and
 * that many bytes, padded with NULs.
 */
#pragma once

#include "base/buffer.h"
#include "stream/record.h"

/* The id and contents of a FEATURE record. */
bool feature_parse(const struct record *record, uint64_t *id, struct span *contents);
struct span feature_read_string(struct cursor *cursor);
void feature_put_string(struct buffer *out, struct span text);

struct event;
/* These events' EVENT_DESC and GROUP_DESC contents. The latter is empty without groups. */
void feature_put_event_desc(struct buffer *out, struct event *const *events, size_t count);
void feature_put_group_desc(struct buffer *out, struct event *const *events, size_t count);
