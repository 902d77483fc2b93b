/*
 * Labels: keys and values that the user attaches to a whole stream, such as service=api.
 *
 * A list is sorted by key, has each key once, and always fits in one note. A zeroed list is empty.
 * Keys and values that come from a stream are untrusted text.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

#define LABEL_KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./"

struct label {
	char *key, *value;
};

typedef VECTOR(struct label) label_list;

/* Adds the label or replaces its value. False, with no change, if it is past a limit. */
bool labels_set(label_list *labels, struct span key, struct span value);
/* The value, or NULL. */
const char *labels_get(const label_list *labels, const char *key);
void labels_free(label_list *labels);
/* The cli_parser of --label KEY=VALUE, for a label_list. */
const char *labels_parse(void *labels, const char *argument);

/* Appends nothing for an empty list. */
void encode_labels_note(struct buffer *out, const label_list *labels);
/* Sets the note's labels. It ignores a version that it does not know. False if malformed. */
bool labels_read_note(label_list *labels, struct span contents);
/* Appends the JSON member "labels", with its comma. */
void labels_put_json(struct buffer *out, const label_list *labels);
