#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/digits.h"

#define LONGEST_NUMBER 24

/* Appends a field for `length` characters, padded on the left, and returns where they go. */
static inline uint8_t *open_field(struct buffer *out, unsigned length, unsigned width, char pad)
{
	unsigned size = length > width ? length : width;
	uint8_t *field = text_open(out, size);

	if (likely(width <= LONGEST_NUMBER))
		memset(field, pad, LONGEST_NUMBER);
	else
		memset(field, pad, width);
	out->size += size;
	return field + size - length;
}

void text_decimal(struct buffer *out, uint64_t value, unsigned width)
{
	(void)put_decimal(open_field(out, decimal_length(value), width, ' '), value);
}

void text_decimal_zeros(struct buffer *out, uint64_t value, unsigned width)
{
	(void)put_decimal(open_field(out, decimal_length(value), width, '0'), value);
}

void text_signed(struct buffer *out, int64_t value, unsigned width)
{
	unsigned length =
		value < 0 ? 1 + decimal_length(-(uint64_t)value) : decimal_length((uint64_t)value);

	(void)put_signed(open_field(out, length, width, ' '), value);
}

static inline void hex_field(struct buffer *out, uint64_t value, unsigned width, char pad)
{
	(void)put_hex(open_field(out, hex_length(value), width, pad), value);
}

void text_hex(struct buffer *out, uint64_t value, unsigned width)
{
	hex_field(out, value, width, ' ');
}

void text_hex_zeros(struct buffer *out, uint64_t value, unsigned width)
{
	hex_field(out, value, width, '0');
}

void text_hex_bytes(struct buffer *out, struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		hex_field(out, bytes.data[i], 2, '0');
}

void text_duration(struct buffer *out, uint64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	text_format(out, "%.*f %s", unit ? (value < 99.95) + (value < 9.995) : 0, value,
		    units[unit]);
}

void text_format(struct buffer *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list arguments;

		va_start(arguments, format);
		int length = vsnprintf((char *)buffer_reserve(out, room), room, format, arguments);
		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			out->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

/* The length of the well-formed multi-byte character at `at`, or 0. */
static size_t decode_utf8(const uint8_t *at, const uint8_t *end, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;

	if (!length || length > (size_t)(end - at))
		return 0;

	uint32_t code = *at & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*character = code;
	return length;
}

bool text_is_utf8(struct span text)
{
	uint32_t character;

	for (size_t i = 0, length; i < text.size; i += length) {
		length = text.data[i] < 0x80
				 ? 1
				 : decode_utf8(text.data + i, text.data + text.size, &character);
		if (!length)
			return false;
	}
	return true;
}

/* C1 controls, line and paragraph separators, and the marks that reorder text on screen. */
static bool steers_display(uint32_t character)
{
	return character < 0xa0 || (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static bool is_printable_ascii(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f;
}

static bool put_short_escape(struct buffer *out, uint8_t byte)
{
	const char *escape = byte == '\n'   ? "\\n"
			     : byte == '\t' ? "\\t"
			     : byte == '\r' ? "\\r"
					    : "";

	buffer_put_string(out, escape);
	return *escape;
}

void text_escaped(struct buffer *out, struct span text)
{
	for (size_t i = 0; i < text.size;) {
		size_t start = i, length;
		uint32_t character;

		while (i < text.size && is_printable_ascii(text.data[i]))
			i++;
		buffer_put(out, text.data + start, i - start);
		if (i == text.size)
			break;
		length = decode_utf8(text.data + i, text.data + text.size, &character);
		if (length && !steers_display(character)) {
			buffer_put(out, text.data + i, length);
			i += length;
			continue;
		}
		if (!put_short_escape(out, text.data[i])) {
			buffer_put_string(out, "\\x");
			text_hex_zeros(out, text.data[i], 2);
		}
		i++;
	}
}

/* Appends the first character of `text`, which needs care in JSON, and returns its length. */
static size_t put_json_special(struct buffer *out, struct span text)
{
	uint8_t byte = text.data[0];
	uint32_t character = byte;
	size_t length = byte < 0x80 ? 1 : decode_utf8(text.data, text.data + text.size, &character);

	if (!length) {
		buffer_put_string(out, "\\\\x");
		text_hex_zeros(out, byte, 2);
		return 1;
	}
	if (byte == '"' || byte == '\\') {
		buffer_put_byte(out, '\\');
		buffer_put_byte(out, byte);
	} else if (!steers_display(character)) {
		buffer_put(out, text.data, length);
	} else if (!put_short_escape(out, byte)) {
		buffer_put_string(out, "\\u");
		text_hex_zeros(out, character, 4);
	}
	return length;
}

/* Inside a script element only "</" and "<!" mean anything; C++ names keep their other "<". */
static bool is_plain_in_json(struct span text, size_t i)
{
	uint8_t byte = text.data[i];

	if (byte == '<' && i + 1 < text.size)
		return text.data[i + 1] != '/' && text.data[i + 1] != '!';
	return is_printable_ascii(byte) && byte != '"' && byte != '\\';
}

void text_json(struct buffer *out, struct span text)
{
	buffer_put_byte(out, '"');
	for (size_t i = 0; i < text.size;) {
		size_t start = i;

		while (i < text.size && is_plain_in_json(text, i))
			i++;
		buffer_put(out, text.data + start, i - start);
		if (i < text.size)
			i += put_json_special(out, span_of(text.data + i, text.size - i));
	}
	buffer_put_byte(out, '"');
}
