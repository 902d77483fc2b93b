#include "base/text.h"
#include "tracepoint/program.h"

uint64_t operator_apply(enum binary_operator op, uint64_t a, uint64_t b)
{
	switch (op) {
	case OPERATOR_ADD:
		return a + b;
	case OPERATOR_SUBTRACT:
		return a - b;
	case OPERATOR_MULTIPLY:
		return a * b;
	case OPERATOR_DIVIDE:
		return b ? a / b : 0;
	case OPERATOR_REMAINDER:
		return b ? a % b : 0;
	case OPERATOR_SHIFT_LEFT:
		return a << (b & 63);
	case OPERATOR_SHIFT_RIGHT:
		return a >> (b & 63);
	case OPERATOR_AND:
		return a & b;
	case OPERATOR_OR:
		return a | b;
	case OPERATOR_XOR:
		return a ^ b;
	case OPERATOR_LOGICAL_AND:
		return a && b;
	case OPERATOR_LOGICAL_OR:
		return a || b;
	case OPERATOR_EQUAL:
		return a == b;
	case OPERATOR_NOT_EQUAL:
		return a != b;
	case OPERATOR_LESS:
		return a < b;
	case OPERATOR_LESS_EQUAL:
		return a <= b;
	case OPERATOR_GREATER:
		return a > b;
	case OPERATOR_GREATER_EQUAL:
		return a >= b;
	}
	return 0;
}

struct span expression_bytes(const struct expression *expression, struct payload *payload)
{
	struct span bytes = span_of("", 0);

	if (expression->field && !tracepoint_bytes(&payload->format->tracepoint, expression->field,
						   payload->raw, &bytes))
		payload->out_of_bounds = true;
	return bytes;
}

/* Returns 0 for an index past the end. */
static uint64_t element_at(const struct payload *payload, struct span array, uint64_t index,
			   size_t size)
{
	if (index >= array.size || (index + 1) * size > array.size)
		return 0;
	return load_integer(array.data + index * size, size, payload->format->tracepoint.swap);
}

static const struct expression *chosen(const struct expression *conditional,
				       struct payload *payload)
{
	return expression_number(conditional->a, payload) ? conditional->b : conditional->c;
}

uint64_t expression_number(const struct expression *expression, struct payload *payload)
{
	struct span bytes;

	switch (expression->kind) {
	case EXPRESSION_CONSTANT:
		return expression->number;
	case EXPRESSION_FIELD:
		bytes = expression_bytes(expression, payload);
		return element_at(payload, bytes, 0, bytes.size);
	case EXPRESSION_LENGTH:
		return expression_bytes(expression, payload).size;
	case EXPRESSION_ELEMENT:
		return element_at(payload, expression_bytes(expression, payload),
				  expression_number(expression->a, payload), expression->number);
	case EXPRESSION_BINARY:
		return operator_apply(expression->op, expression_number(expression->a, payload),
				      expression_number(expression->b, payload));
	case EXPRESSION_CONDITIONAL:
		return expression_number(chosen(expression, payload), payload);
	default:
		return 0;
	}
}

void print_hex_number(uint64_t value, struct buffer *out)
{
	buffer_put_string(out, "0x");
	text_hex(out, value, 0);
}

static void print_flags(const struct expression *flags, uint64_t value, struct buffer *out)
{
	const struct trace_labels *labels = flags->labels;

	for (size_t i = 0; i < labels->count && value; i++) {
		uint64_t bits = labels->items[i].value;

		if (!bits || (value & bits) != bits)
			continue;
		buffer_put_span(out, labels->items[i].name);
		value &= ~bits;
		if (value)
			buffer_put_span(out, flags->text);
	}
	if (value)
		print_hex_number(value, out);
}

static void print_symbol(const struct trace_labels *labels, uint64_t value, struct buffer *out)
{
	for (size_t i = 0; i < labels->count; i++) {
		if (labels->items[i].value == value) {
			buffer_put_span(out, labels->items[i].name);
			return;
		}
	}
	print_hex_number(value, out);
}

void print_hex_bytes(struct span bytes, struct span separator, struct buffer *out)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i)
			buffer_put_span(out, separator);
		text_hex_zeros(out, bytes.data[i], 2);
	}
}

static void print_array(const struct expression *array, struct payload *payload, struct buffer *out)
{
	struct span bytes = expression_bytes(array, payload);
	uint64_t size = expression_number(array->c, payload);

	if (!is_integer_size(size))
		size = 1;

	uint64_t count = min_u64(expression_number(array->b, payload), bytes.size / size);

	for (uint64_t i = 0; i < count; i++) {
		if (i)
			buffer_put_byte(out, ' ');
		text_decimal(out, element_at(payload, bytes, i, size), 0);
	}
}

/* A mask is an array of the recorded machine's longs, lowest first. */
static uint8_t mask_byte(const struct payload *payload, struct span mask, size_t index)
{
	const struct tracing_data *tracing = &payload->format->catalog->tracing;

	if (tracing->big_endian)
		index ^= tracing->long_size - 1U;
	return index < mask.size ? mask.data[index] : 0;
}

static void print_bitmask(const struct payload *payload, struct span mask, struct buffer *out)
{
	for (size_t i = mask.size; i-- > 0;) {
		text_hex_zeros(out, mask_byte(payload, mask, i), 2);
		if (i && i % sizeof(uint32_t) == 0)
			buffer_put_byte(out, ',');
	}
}

static bool mask_bit(const struct payload *payload, struct span mask, size_t bit)
{
	return mask_byte(payload, mask, bit / 8) >> bit % 8 & 1;
}

static void print_cpu_list(const struct payload *payload, struct span mask, struct buffer *out)
{
	size_t start = out->size;

	for (size_t bit = 0; bit < mask.size * 8; bit++) {
		size_t first = bit;

		if (!mask_bit(payload, mask, bit))
			continue;
		while (mask_bit(payload, mask, bit + 1))
			bit++;
		if (out->size > start)
			buffer_put_byte(out, ',');
		text_decimal(out, first, 0);
		if (bit > first) {
			buffer_put_byte(out, '-');
			text_decimal(out, bit, 0);
		}
	}
}

/* A pointer's string is known only if the kernel listed it as a constant. */
static void print_pointed_at(struct payload *payload, uint64_t address, struct buffer *out)
{
	const struct span *text = trace_catalog_kernel_string(payload->format->catalog, address);

	if (text)
		buffer_put_span(out, *text);
	else
		text_hex(out, address, 0);
}

static void print_field(const struct expression *expression, struct payload *payload, size_t limit,
			struct buffer *out)
{
	const struct trace_field *field = expression->field;

	if (field_is_scalar(field) && field->size == payload->format->catalog->tracing.long_size) {
		print_pointed_at(payload, expression_number(expression, payload), out);
		return;
	}

	struct span text = expression_bytes(expression, payload);

	text.size = strnlen((const char *)text.data, min_u64(text.size, limit));
	/* The kernel ends each message to the trace marker with a newline. */
	if (field->storage == STORED_AT_END && text.size && text.data[text.size - 1] == '\n')
		text.size--;
	text_escaped(out, text);
}

void expression_print(const struct expression *expression, struct payload *payload, size_t limit,
		      struct buffer *out)
{
	struct span bytes;

	while (expression->kind == EXPRESSION_CONDITIONAL)
		expression = chosen(expression, payload);
	switch (expression->kind) {
	case EXPRESSION_CONSTANT:
		bytes = expression->text;
		if (unlikely(limit < bytes.size))
			text_escaped(out, span_of(bytes.data, limit)); /* it may cut a character */
		else
			buffer_put_span(out, bytes);
		break;
	case EXPRESSION_FIELD:
		print_field(expression, payload, limit, out);
		break;
	case EXPRESSION_FLAGS:
		print_flags(expression, expression_number(expression->a, payload), out);
		break;
	case EXPRESSION_SYMBOL:
		print_symbol(expression->labels, expression_number(expression->a, payload), out);
		break;
	case EXPRESSION_HEX:
		bytes = expression_bytes(expression, payload);
		bytes.size = min_u64(bytes.size, expression_number(expression->b, payload));
		print_hex_bytes(bytes, expression->text, out);
		break;
	case EXPRESSION_ARRAY:
		print_array(expression, payload, out);
		break;
	case EXPRESSION_BITMASK:
		print_bitmask(payload, expression_bytes(expression, payload), out);
		break;
	case EXPRESSION_CPU_LIST:
		print_cpu_list(payload, expression_bytes(expression, payload), out);
		break;
	default:
		break;
	}
}
