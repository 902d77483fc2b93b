#include <ctype.h>

#include "base/digits.h"
#include "base/text.h"
#include "tracepoint/program.h"

/* Limits the text of one payload, since a format can repeat a large field many times. */
#define MAX_TEXT_SIZE MIB
#define WORDS_ROOM 512
#define MAX_HEX_BYTES 64 /* for %ph, as in the kernel */

struct layout {
	size_t width;
	size_t precision; /* SIZE_MAX if there is none */
	bool left_aligned;
};

static struct layout layout_of(const struct conversion *conversion, struct payload *payload)
{
	int64_t width = conversion->width, precision = conversion->precision;

	if (conversion->width_from)
		width = (int32_t)expression_number(conversion->width_from, payload);
	if (conversion->precision_from)
		precision = (int32_t)expression_number(conversion->precision_from, payload);
	return (struct layout){min_u64(width < 0 ? -width : width, MAX_CONVERSION_WIDTH),
			       precision < 0 ? SIZE_MAX : (size_t)precision,
			       conversion->left_aligned || width < 0};
}

static void insert(struct buffer *out, size_t at, char byte, size_t count)
{
	size_t moved = out->size - at;

	buffer_extend(out, count);
	memmove(out->data + at + count, out->data + at, moved);
	memset(out->data + at, byte, count);
}

/* Pads the text from `start` on to the layout's width. */
static void pad(struct buffer *out, size_t start, const struct layout *layout)
{
	if (out->size - start < layout->width)
		insert(out, layout->left_aligned ? out->size : start, ' ',
		       layout->width - (out->size - start));
}

static void print_digits(const struct conversion *conversion, uint64_t value, struct buffer *out)
{
	size_t start = out->size;

	if (conversion->kind == CONVERT_HEX) {
		text_hex(out, value, 0);
		for (size_t i = start; conversion->upper_case && i < out->size; i++)
			out->data[i] = (uint8_t)toupper(out->data[i]);
	} else if (conversion->kind == CONVERT_OCTAL) {
		for (int shift = (63 - __builtin_clzll(value | 1)) / 3 * 3; shift >= 0; shift -= 3)
			buffer_put_byte(out, '0' + (value >> shift & 7));
	} else {
		text_decimal(out, value, 0);
	}
}

static void print_any_integer(const struct conversion *conversion, struct payload *payload,
			      uint64_t value, struct buffer *out)
{
	struct layout layout = layout_of(conversion, payload);
	size_t start = out->size, least_digits = 0;

	if (conversion->kind == CONVERT_SIGNED && (int64_t)value < 0) {
		buffer_put_byte(out, '-');
		value = -value;
	} else if (conversion->kind == CONVERT_SIGNED && conversion->sign) {
		buffer_put_byte(out, conversion->sign);
	} else if (conversion->kind == CONVERT_HEX && conversion->alternate && value) {
		buffer_put_string(out, conversion->upper_case ? "0X" : "0x");
	}

	size_t digits = out->size;

	if (conversion->kind == CONVERT_OCTAL && conversion->alternate &&
	    (value || !layout.precision))
		buffer_put_byte(out, '0');
	if (value || layout.precision)
		print_digits(conversion, value, out);
	if (layout.precision != SIZE_MAX)
		least_digits = min_u64(layout.precision, MAX_CONVERSION_WIDTH);
	else if (conversion->zero_padded && !layout.left_aligned && layout.width > digits - start)
		least_digits = layout.width - (digits - start);
	if (out->size - digits < least_digits)
		insert(out, digits, '0', least_digits - (out->size - digits));
	pad(out, start, &layout);
}

static void print_integer(const struct conversion *conversion, struct payload *payload,
			  struct buffer *out)
{
	unsigned unused_bits = conversion->unused_bits, width = conversion->width;
	uint64_t value = expression_number(conversion->value, payload) << unused_bits;

	value = conversion->kind == CONVERT_SIGNED ? (uint64_t)((int64_t)value >> unused_bits)
						   : value >> unused_bits;
	if (unlikely(!conversion->plain || conversion->kind == CONVERT_OCTAL))
		print_any_integer(conversion, payload, value, out);
	else if (conversion->kind == CONVERT_SIGNED)
		text_signed(out, (int64_t)value, width);
	else if (conversion->kind == CONVERT_HEX)
		(conversion->zero_padded ? text_hex_zeros : text_hex)(out, value, width);
	else
		(conversion->zero_padded ? text_decimal_zeros : text_decimal)(out, value, width);
}

static void print_function(const struct conversion *conversion, struct payload *payload,
			   struct buffer *out)
{
	const struct trace_catalog *catalog = payload->format->catalog;
	uint64_t address = expression_number(conversion->value, payload), offset = 0;
	const char *name =
		catalog->namer ? catalog->namer(catalog->namer_context, address, &offset) : NULL;

	if (!name) {
		print_hex_number(address, out);
		return;
	}
	text_escaped(out, span_of_string(name));
	if (conversion->kind == CONVERT_FUNCTION_OFFSET) {
		buffer_put_byte(out, '+');
		print_hex_number(offset, out);
	}
}

static void print_text(const struct conversion *conversion, struct payload *payload,
		       struct buffer *out)
{
	struct layout layout = layout_of(conversion, payload);
	size_t start = out->size;

	if (conversion->kind == CONVERT_STRING) {
		expression_print(conversion->value, payload, layout.precision, out);
	} else {
		uint8_t character = (uint8_t)expression_number(conversion->value, payload);

		text_escaped(out, span_of(&character, character != 0));
	}
	pad(out, start, &layout);
}

static void print_bytes(const struct conversion *conversion, struct payload *payload,
			struct buffer *out)
{
	struct span bytes = expression_bytes(conversion->value, payload);
	size_t count = conversion->width || conversion->width_from
			       ? layout_of(conversion, payload).width
			       : 1;

	bytes.size = min_u64(bytes.size, min_u64(count, MAX_HEX_BYTES));
	print_hex_bytes(bytes, span_of_string(conversion->separator), out);
}

static void print_other(const struct conversion *conversion, struct payload *payload,
			struct buffer *out)
{
	uint64_t address;

	switch (conversion->kind) {
	case CONVERT_CHARACTER:
	case CONVERT_STRING:
		print_text(conversion, payload, out);
		break;
	case CONVERT_FUNCTION:
	case CONVERT_FUNCTION_OFFSET:
		print_function(conversion, payload, out);
		break;
	case CONVERT_BYTES:
		print_bytes(conversion, payload, out);
		break;
	case CONVERT_FALLBACK:
		fallback_print(payload->format->catalog, conversion->fallback,
			       expression_bytes(conversion->value, payload), out);
		break;
	default:
		address = expression_number(conversion->value, payload);
		if (address)
			print_hex_number(address, out);
		else
			buffer_put_string(out, "(nil)");
	}
}

static inline void print_literal(struct span literal, struct buffer *out)
{
	uint8_t *to = buffer_reserve(out, literal.size + LITERAL_SLACK);

	if (likely(literal.size <= LITERAL_SLACK))
		memcpy(to, literal.data, LITERAL_SLACK);
	else
		memcpy(to, literal.data, literal.size);
	out->size += literal.size;
}

/* Prints the conversions from this one on that have a `word_end` in `raw`, and returns the next. */
ALWAYS_INLINE const struct conversion *print_words(const struct conversion *conversion,
						   struct span raw, struct buffer *out)
{
	uint8_t *at = text_open(out, WORDS_ROOM), *limit = at + WORDS_ROOM;

	for (; conversion->word_end <= raw.size && at < limit; conversion++) {
		uint64_t value =
			le64toh(load_u64(raw.data + conversion->word_end - 8)) & conversion->mask;
		uint64_t sign_bit = conversion->sign_bit;
		bool is_hex = conversion->kind == CONVERT_HEX;
		uint8_t *digits = at + conversion->literal.size;

		memcpy(at, conversion->literal.data, LITERAL_SLACK);
		if (is_hex)
			at = put_hex(digits, value);
		else if (unlikely(value & sign_bit))
			at = put_signed(digits, (int64_t)((value ^ sign_bit) - sign_bit));
		else
			at = put_decimal(digits, value);
	}
	text_close(out, at);
	return conversion;
}

/* False if a field lies outside the payload. */
NEVER_INLINE bool run_program(const struct conversion *conversion, struct payload payload,
			      size_t limit, struct buffer *out)
{
	for (; out->size < limit; conversion = print_words(conversion + 1, payload.raw, out)) {
		print_literal(conversion->literal, out);
		if (conversion->kind == CONVERT_NOTHING)
			return !payload.out_of_bounds;
		if (conversion->kind <= CONVERT_OCTAL)
			print_integer(conversion, &payload, out);
		else
			print_other(conversion, &payload, out);
	}
	buffer_put_string(out, "...");
	return !payload.out_of_bounds;
}

static void print_raw_array(const struct trace_field *field, struct span bytes, struct buffer *out)
{
	struct span text = span_of(bytes.data, strnlen((const char *)bytes.data, bytes.size));
	bool is_text = trace_field_may_be_text(field);

	for (size_t i = 0; i < text.size && is_text; i++)
		is_text = text.data[i] < 0x80 && (isprint(text.data[i]) || isspace(text.data[i]));
	if (is_text) {
		text_escaped(out, text);
		return;
	}
	buffer_put_string(out, "ARRAY[");
	print_hex_bytes(bytes, span_of_string(", "), out);
	buffer_put_byte(out, ']');
}

static void print_raw_number(const struct trace_field *field, uint64_t value, struct buffer *out)
{
	bool is_long = strstr(field->type, "long");

	if (field->kind == FIELD_POINTER || (is_long && field->kind == FIELD_UNSIGNED))
		print_hex_number(value, out);
	else if (field->kind == FIELD_SIGNED)
		text_signed(out, (int64_t)value, field->size == 2 ? 2 : 0);
	else
		text_decimal(out, value, 0);
}

/* What perf prints when it cannot use the print format. */
NEVER_INLINE void print_raw_fields(const struct tracepoint *tracepoint, struct span raw,
				   struct buffer *out)
{
	size_t limit = out->size + MAX_TEXT_SIZE;

	for (size_t i = 0; i < tracepoint->field_count && out->size < limit; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		struct span bytes;

		if (field->is_common || !tracepoint_bytes(tracepoint, field, raw, &bytes))
			continue;
		buffer_put_byte(out, ' ');
		buffer_put_string(out, field->name);
		buffer_put_byte(out, '=');
		if (field_is_scalar(field))
			print_raw_number(field, tracepoint_element(tracepoint, field, bytes, 0),
					 out);
		else
			print_raw_array(field, bytes, out);
	}
}

void tracepoint_print(const struct tracepoint *tracepoint, struct span raw, struct buffer *out)
{
	struct event_format *format = format_of(tracepoint);
	size_t start = out->size;

	if (!raw.size)
		return;
	if (likely(format->conversions)) {
		const struct conversion *rest = print_words(format->conversions, raw, out);

		if (likely(rest->kind == CONVERT_NOTHING)) {
			print_literal(rest->literal, out);
			return;
		}
		if (run_program(rest, (struct payload){.format = format, .raw = raw},
				start + MAX_TEXT_SIZE, out))
			return;
		out->size = start;
	}
	buffer_put_string(out, format->conversions ? "[BAD PAYLOAD]" : "[FAILED TO PARSE]");
	print_raw_fields(tracepoint, raw, out);
}

bool tracepoint_prints_functions(const struct tracepoint *tracepoint)
{
	const struct conversion *conversion = format_of(tracepoint)->conversions;

	for (; conversion && conversion->kind != CONVERT_NOTHING; conversion++) {
		if (conversion->kind == CONVERT_FUNCTION ||
		    conversion->kind == CONVERT_FUNCTION_OFFSET)
			return true;
	}
	return false;
}
