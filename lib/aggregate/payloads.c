#include "aggregate/payloads.h"

#include "base/diag.h"
#include "base/text.h"
#include "tracepoint/tracepoint.h"

static void put_number(struct buffer *out, const struct trace_field *field, uint64_t number)
{
	if (field->kind == FIELD_POINTER) {
		buffer_put_string(out, "0x");
		text_hex(out, number, 0);
	} else if (field->is_signed) {
		text_signed(out, (int64_t)number, 0);
	} else {
		text_decimal(out, number, 0);
	}
}

/* `name` may end in [INDEX], for one element of an array. */
static bool put_field(struct buffer *out, const struct tracepoint *tracepoint, const char *name,
		      struct span raw)
{
	const char *index = strchr(name, '[');
	struct trace_value value;

	buffer_put(out, name, strcspn(name, "["));

	const struct trace_field *field = tracepoint_field(tracepoint, buffer_string(out));

	out->size = 0;
	if (!field || !tracepoint_value(tracepoint, field, raw, &value) ||
	    (index && field->kind != FIELD_ARRAY))
		return false;
	if (field->kind == FIELD_STRING) {
		buffer_put_span(out, value.bytes);
		return true;
	}
	if (field->kind != FIELD_ARRAY) {
		put_number(out, field, value.number);
		return true;
	}

	size_t count = field->element_size ? value.bytes.size / field->element_size : 0;
	size_t first = index ? strtoul(index + 1, NULL, 10) : 0;

	for (size_t i = first; i < count && (!index || i == first); i++) {
		buffer_put_string(out, i == first ? "" : ",");
		put_number(out, field, tracepoint_element(tracepoint, field, value.bytes, i));
	}
	return !index || first < count;
}

uint32_t payload_of(struct profile *profile, struct session *session, const struct step *step,
		    const uint32_t *earlier)
{
	const struct tracepoint *tracepoint =
		step->is_group_read ? NULL : session_tracepoint(session, step->record.event);
	struct locations *locations = &profile->locations;
	struct buffer *text = &locations->scratch;
	struct profile_label labels[MAX_PAYLOAD_KEYS];
	size_t count = 0;

	for (size_t i = 0; i < profile->options.payload_key_count; i++) {
		const char *key = profile->options.payload_keys[i];
		uint32_t value = earlier ? label_value(locations, *earlier, key) : STRING_UNKNOWN;

		text->size = 0;
		if (value == STRING_UNKNOWN) {
			if (!tracepoint)
				continue;
			if (!strcmp(key, TRACE_KEY))
				tracepoint_print(tracepoint, step->sample.raw, text);
			else if (!put_field(text, tracepoint, key + strlen(FIELD_KEY_PREFIX),
					    step->sample.raw))
				continue;
			value = locations_add_string(locations, buffer_string(text));
		}
		labels[count++] =
			(struct profile_label){locations_add_string(locations, key), value};
		profile->payload_keys_found |= 1U << i;
	}
	return intern_add(&locations->label_sets, span_of(labels, count * sizeof(*labels)));
}

bool payloads_check(const struct profile *profile)
{
	for (size_t i = 0; profile->origins.keys.count && i < profile->options.payload_key_count;
	     i++) {
		const char *key = profile->options.payload_keys[i];

		if (profile->payload_keys_found >> i & 1)
			continue;
		if (!strcmp(key, TRACE_KEY))
			diag_fail("--sort trace: no sample is of a tracepoint, marker or probe");
		else
			diag_fail("--sort %s: no sample has that field; pdump --format json shows "
				  "the fields",
				  key);
		return false;
	}
	return true;
}
