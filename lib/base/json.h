/*
 * Members of a JSON object, appended to a buffer. Each starts with its comma, so an object's first
 * member is written with its brace. Keys are the program's own; text values are untrusted.
 */
#pragma once

#include "base/text.h"

static inline void json_key(struct buffer *out, const char *key)
{
	buffer_put_string(out, ",\"");
	buffer_put_string(out, key);
	buffer_put_string(out, "\":");
}

static inline void json_unsigned(struct buffer *out, const char *key, uint64_t value)
{
	json_key(out, key);
	text_decimal(out, value, 0);
}

static inline void json_signed(struct buffer *out, const char *key, int64_t value)
{
	json_key(out, key);
	text_signed(out, value, 0);
}

static inline void json_bool(struct buffer *out, const char *key, bool value)
{
	json_key(out, key);
	buffer_put_string(out, value ? "true" : "false");
}

static inline void json_string(struct buffer *out, const char *key, const char *text)
{
	json_key(out, key);
	text_json(out, span_of_string(text));
}

/* Addresses are strings, because most readers of JSON round numbers to 53 bits. */
static inline void json_address_value(struct buffer *out, uint64_t address)
{
	buffer_put_string(out, "\"0x");
	text_hex(out, address, 0);
	buffer_put_byte(out, '"');
}

static inline void json_address(struct buffer *out, const char *key, uint64_t address)
{
	json_key(out, key);
	json_address_value(out, address);
}

static inline void json_hex_bytes(struct buffer *out, const char *key, struct span bytes)
{
	json_key(out, key);
	buffer_put_byte(out, '"');
	text_hex_bytes(out, bytes);
	buffer_put_byte(out, '"');
}

/* Closes a list whose items each ended with a comma. */
static inline void json_close(struct buffer *out, char bracket)
{
	out->size -= out->data[out->size - 1] == ',';
	buffer_put_byte(out, (uint8_t)bracket);
}
