#include "stream/labels.h"

#include "base/json.h"
#include "stream/encode.h"

#define LABELS_NOTE_VERSION 1
#define MOST_LABELS 64
#define LONGEST_KEY 64
#define LONGEST_VALUE 512

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

static struct label *find(const label_list *labels, struct span key)
{
	vector_for_each(label, labels) {
		if (span_equal(key, span_of_string(label->key)))
			return label;
	}
	return NULL;
}

bool labels_set(label_list *labels, struct span key, struct span value)
{
	struct label *label = find(labels, key);

	if (key.size > LONGEST_KEY || value.size > LONGEST_VALUE ||
	    (!label && labels->count == MOST_LABELS))
		return false;
	if (label) {
		free(label->value);
		label->value = memory_copy(value);
	} else {
		vector_push(labels, (struct label){memory_copy(key), memory_copy(value)});
		vector_sort(labels, compare_labels);
	}
	return true;
}

const char *labels_get(const label_list *labels, const char *key)
{
	const struct label *label = find(labels, span_of_string(key));

	return label ? label->value : NULL;
}

void labels_free(label_list *labels)
{
	vector_for_each(label, labels) {
		free(label->key);
		free(label->value);
	}
	vector_free(labels);
}

const char *labels_parse(void *labels, const char *argument)
{
	size_t length = strspn(argument, LABEL_KEY_CHARACTERS);

	if (!length || argument[length] != '=')
		return "expected KEY=VALUE, with a key of letters, digits and _-./";
	if (!labels_set(labels, span_of(argument, length), span_of_string(argument + length + 1)))
		return "the limits are 64 labels, 64 bytes for a key and 512 for a value";
	return NULL;
}

void encode_labels_note(struct buffer *out, const label_list *labels)
{
	struct buffer contents = {0};

	if (!labels->count)
		return;
	buffer_put_byte(&contents, LABELS_NOTE_VERSION);
	buffer_put_varint(&contents, labels->count);
	vector_for_each(label, labels) {
		buffer_put(&contents, label->key, strlen(label->key) + 1);
		buffer_put(&contents, label->value, strlen(label->value) + 1);
	}
	encode_note(out, NOTE_LABELS, buffer_span(&contents));
	buffer_free(&contents);
}

bool labels_read_note(label_list *labels, struct span contents)
{
	struct cursor cursor = cursor_over(contents);

	if (cursor_u8(&cursor) != LABELS_NOTE_VERSION)
		return !cursor.failed;
	for (uint64_t count = cursor_varint(&cursor); count; count--) {
		struct span key = span_of_string(cursor_string(&cursor));
		struct span value = span_of_string(cursor_string(&cursor));

		if (cursor.failed || !key.size || !labels_set(labels, key, value))
			return false;
	}
	return !cursor.failed;
}

void labels_put_json(struct buffer *out, const label_list *labels)
{
	buffer_put_string(out, ",\"labels\":{");
	vector_for_each(label, labels) {
		text_json(out, span_of_string(label->key));
		buffer_put_byte(out, ':');
		text_json(out, span_of_string(label->value));
		buffer_put_byte(out, ',');
	}
	json_close(out, '}');
}
