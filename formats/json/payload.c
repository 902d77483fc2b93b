#include "formats/json/payload.h"

#include "base/json.h"

static void put_integer(struct buffer *out, uint64_t value, bool is_signed)
{
	if (is_signed)
		text_signed(out, (int64_t)value, 0);
	else
		text_decimal(out, value, 0);
}

static void put_array(struct buffer *out, const struct tracepoint *tracepoint,
		      const struct trace_field *field, struct span array)
{
	size_t count = field->element_size ? array.size / field->element_size : 0;

	buffer_put_byte(out, '[');
	for (size_t i = 0; i < count; i++) {
		put_integer(out, tracepoint_element(tracepoint, field, array, i), field->is_signed);
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
}

static void put_value(struct buffer *out, const struct tracepoint *tracepoint,
		      const struct trace_field *field, struct span raw)
{
	struct trace_value value;

	if (!tracepoint_value(tracepoint, field, raw, &value)) {
		buffer_put_string(out, "null");
		return;
	}
	switch (field->kind) {
	case FIELD_SIGNED:
	case FIELD_UNSIGNED:
		put_integer(out, value.number, field->kind == FIELD_SIGNED);
		break;
	case FIELD_POINTER:
		json_address_value(out, value.number);
		break;
	case FIELD_STRING:
		text_json(out, value.bytes);
		break;
	case FIELD_ARRAY:
		put_array(out, tracepoint, field, value.bytes);
		break;
	}
}

void json_put_fields(struct buffer *out, const struct tracepoint *tracepoint, struct span raw)
{
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];

		if (field->is_common)
			continue;
		text_json(out, span_of_string(field->name));
		buffer_put_byte(out, ':');
		put_value(out, tracepoint, field, raw);
		buffer_put_byte(out, ',');
	}
}
