/*
 * Features: facts about a recording, which a file stores after its records and a pipe sends as
 * FEATURE records. Their contents are unaligned. A string is a 32-bit length and that many bytes,
 * padded with NULs.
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

/* One event of an EVENT_DESC feature. */
struct event_desc {
	struct span attr, name;
	struct cursor ids;
};

/* Walks an EVENT_DESC. `contents.failed` tells afterwards whether it was malformed. */
struct event_desc_reader {
	struct cursor contents;
	uint32_t left, attr_size;
};

struct event_desc_reader event_desc_open(struct span contents);
bool event_desc_next(struct event_desc_reader *reader, struct event_desc *event);
