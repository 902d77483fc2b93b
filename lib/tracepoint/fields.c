/*
 * A format's field list, and the fields' values in a payload. Each line of the list reads
 *
 *	field:__data_loc char[] name;	offset:8;	size:4;	signed:0;
 *
 * where kernels before 2.6.33 leave out the last part.
 */
#include "base/diag.h"
#include "base/hash.h"
#include "tracepoint/program.h"

#define MAX_FIELDS 1024
#define MAX_PAYLOAD_SIZE 65535

static bool skip_prefix(char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	return true;
}

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, " \t");
	length = strlen(text);
	while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
		text[--length] = '\0';
	return text;
}

static bool ends_with_word(const char *text, const char *word)
{
	size_t length = strlen(text), word_length = strlen(word);

	return length >= word_length && strcmp(text + length - word_length, word) == 0 &&
	       (length == word_length || text[length - word_length - 1] == ' ');
}

unsigned type_size(const char *type, unsigned long_size)
{
	static const struct {
		unsigned size; /* 0 means the size of a long */
		const char *names[10];
	} types[] = {
		{8, {"long long", "u64", "s64", "__u64", "__s64", "uint64_t", "int64_t"}},
		{0, {"long", "long int", "size_t", "ssize_t"}},
		{2, {"short", "short int", "u16", "s16", "__u16", "__s16", "uint16_t", "int16_t"}},
		{4,
		 {"int", "unsigned", "u32", "s32", "__u32", "__s32", "uint32_t", "int32_t",
		  "pid_t"}},
		{1, {"char", "bool", "u8", "s8", "__u8", "__s8", "uint8_t", "int8_t"}},
	};

	if (strchr(type, '*'))
		return long_size;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		for (const char *const *name = types[i].names; *name; name++) {
			if (ends_with_word(type, *name))
				return types[i].size ? types[i].size : long_size;
		}
	}
	return 0;
}

static bool read_attribute(const char *attributes, const char *key, uint32_t *value)
{
	const char *found = strstr(attributes, key);
	char *end;

	if (!found)
		return false;
	found += strlen(key);

	unsigned long long number = strtoull(found, &end, 10);

	*value = (uint32_t)number;
	return end > found && number <= MAX_PAYLOAD_SIZE;
}

/* Removes a trailing "[LENGTH]". `*length` is 0 unless LENGTH is a plain number. */
static bool cut_brackets(char *text, uint64_t *length)
{
	char *open = strrchr(text, '['), *end;

	if (!open || text[strlen(text) - 1] != ']')
		return false;
	*length = strtoull(open + 1, &end, 0);
	if (*end != ']')
		*length = 0;
	*open = '\0';
	return true;
}

static void classify_array(struct trace_field *field, uint64_t length, unsigned long_size)
{
	uint64_t size = type_size(field->type, long_size);

	if (field->storage == STORED_INLINE && length && field->size % length == 0)
		size = field->size / length;
	field->element_size = is_integer_size(size) ? (uint8_t)size : 1;
	field->kind = FIELD_ARRAY;
	if (ends_with_word(field->type, "char") && !strstr(field->type, "signed") && size == 1)
		field->kind = FIELD_STRING;
}

static bool parse_field(char *line, struct trace_catalog *catalog, struct trace_field *field)
{
	char *attributes = line, *type = trim(strsep(&attributes, ";")), *name;
	uint32_t is_signed = 0;
	uint64_t length = 0;

	if (!attributes || !read_attribute(attributes, "offset:", &field->offset) ||
	    !read_attribute(attributes, "size:", &field->size))
		return false;
	field->is_signed = read_attribute(attributes, "signed:", &is_signed) && is_signed;

	bool is_array = false;

	while (cut_brackets(type, &length))
		is_array = true;
	type = trim(type);
	for (name = type + strlen(type);
	     name > type && (is_word_byte(name[-1]) || name[-1] == '.');)
		name--;
	if (!*name)
		return false;
	field->name = arena_copy(&catalog->arena, span_of_string(name));
	field->is_common = strncmp(name, "common_", strlen("common_")) == 0;
	*name = '\0';

	uint8_t location = skip_prefix(&type, "__data_loc")  ? STORED_DATA_LOC
			   : skip_prefix(&type, "__rel_loc") ? STORED_REL_LOC
							     : STORED_INLINE;

	type = trim(type);
	is_array |= cut_brackets(type, &length);
	field->type = arena_copy(&catalog->arena, span_of_string(trim(type)));
	if (location != STORED_INLINE && field->size != sizeof(uint32_t)) {
		field->kind = FIELD_ARRAY; /* a probe's string array: show only the offsets */
		field->element_size = field->size % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
		return true;
	}
	field->storage = field->size ? location : STORED_AT_END;
	if (is_array || field->storage != STORED_INLINE || !is_integer_size(field->size)) {
		classify_array(field, length, catalog->tracing.long_size);
		return true;
	}
	field->element_size = (uint8_t)field->size;
	field->kind = strchr(type, '*')  ? FIELD_POINTER
		      : field->is_signed ? FIELD_SIGNED
					 : FIELD_UNSIGNED;
	return true;
}

static void keep_fields(struct event_format *format, const struct trace_field *parsed, size_t count)
{
	struct trace_field *fields =
		arena_copy(&format->catalog->arena, span_of(parsed, count * sizeof(*parsed)));

	format->tracepoint.fields = fields;
	format->tracepoint.field_count = count;
	for (size_t i = count; i-- > 0;) /* backwards, so that the first of a name wins */
		map_put(&format->fields_by_name, hash_bytes(span_of_string(fields[i].name)),
			&fields[i]);
}

bool fields_parse(struct event_format *format, struct span text, struct span *print_format)
{
	VECTOR(struct trace_field) fields = {0};
	char *lines = memory_copy(text);
	bool ok = true, past_common = false;

	*print_format = span_of("", 0);
	for (char *rest = lines, *line; ok && (line = strsep(&rest, "\n"));) {
		struct trace_field field = {0};

		line += strspn(line, " \t");
		if (skip_prefix(&line, "print fmt:")) {
			*print_format = span_of(text.data + (line - lines),
						text.size - (size_t)(line - lines));
			break;
		}
		past_common |= !*line && fields.count;
		if (!skip_prefix(&line, "field:") && !skip_prefix(&line, "field special:"))
			continue;
		ok = fields.count < MAX_FIELDS && parse_field(line, format->catalog, &field);
		field.is_common &= !past_common;
		vector_push(&fields, field);
	}
	ok = ok && fields.count;
	if (ok)
		keep_fields(format, fields.items, fields.count);
	vector_free(&fields);
	free(lines);
	return ok;
}

const struct trace_field *fields_find(const struct event_format *format, struct span name)
{
	const struct trace_field *field = map_get(&format->fields_by_name, hash_bytes(name));

	return field && span_equal(name, span_of_string(field->name)) ? field : NULL;
}

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
	return fields_find(format_of(tracepoint), span_of_string(name));
}

bool trace_field_may_be_text(const struct trace_field *field)
{
	return !field_is_scalar(field) && (strstr(field->type, "char") ||
					   strstr(field->type, "u8") || strstr(field->type, "s8"));
}

/*
 * A payload starts with its event's id. A different id is not damage: a group member's reading, for
 * example, carries its leader's payload.
 */
static bool report_out_of_bounds(const struct tracepoint *tracepoint,
				 const struct trace_field *field, struct span raw)
{
	struct event_format *format = format_of(tracepoint);

	if (!format->damage_reported && raw.size >= sizeof(uint16_t) &&
	    load_integer(raw.data, sizeof(uint16_t), tracepoint->swap) == format->id) {
		format->damage_reported = true;
		diag_damage("%s:%s: the field %s lies outside a sample's payload; "
			    "such fields are left out",
			    tracepoint->system, tracepoint->name, field->name);
	}
	return false;
}

bool tracepoint_bytes(const struct tracepoint *tracepoint, const struct trace_field *field,
		      struct span raw, struct span *bytes)
{
	size_t offset = field->offset, size = field->size;

	*bytes = span_of("", 0);
	if (unlikely(offset + size > raw.size))
		return report_out_of_bounds(tracepoint, field, raw);
	if (field->storage == STORED_AT_END) {
		size = raw.size - offset;
	} else if (field->storage != STORED_INLINE) {
		uint64_t place = load_integer(raw.data + offset, size, tracepoint->swap);

		offset = (place & 0xffff) + (field->storage == STORED_REL_LOC ? offset + size : 0);
		size = place >> 16;
		/* A string that a probe could not fetch has size 0 and a garbage offset. */
		if (unlikely(size && offset + size > raw.size))
			return report_out_of_bounds(tracepoint, field, raw);
	}
	if (size)
		*bytes = span_of(raw.data + offset, size);
	return true;
}

uint64_t tracepoint_element(const struct tracepoint *tracepoint, const struct trace_field *field,
			    struct span array, size_t index)
{
	size_t size = field->element_size;
	unsigned unused_bits = 64 - 8 * size;

	if (index >= array.size / size)
		return 0;

	uint64_t value = load_integer(array.data + index * size, size, tracepoint->swap);

	if (field->is_signed && field->kind != FIELD_POINTER)
		return (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
	return value;
}

bool tracepoint_value(const struct tracepoint *tracepoint, const struct trace_field *field,
		      struct span raw, struct trace_value *value)
{
	value->number = 0;
	if (!tracepoint_bytes(tracepoint, field, raw, &value->bytes))
		return false;
	if (field->kind == FIELD_STRING)
		value->bytes.size = strnlen((const char *)value->bytes.data, value->bytes.size);
	else if (field->kind != FIELD_ARRAY)
		value->number = tracepoint_element(tracepoint, field, value->bytes, 0);
	return true;
}
