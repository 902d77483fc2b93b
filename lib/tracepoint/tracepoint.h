/*
 * Tracepoint payloads as typed fields and as the text that the kernel would print.
 *
 * Formats and payloads are both untrusted: every offset and length is checked here, before
 * libtraceevent sees it. A field that lies outside its payload is reported as damage, once for each
 * tracepoint. Names of systems, events and fields are untrusted text. Tracepoints and their strings
 * last as long as their catalog.
 */
#pragma once

#include "base/buffer.h"

enum field_kind {
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_POINTER,
	FIELD_STRING,
	FIELD_ARRAY, /* of integers, `element_size` bytes each */
};

enum field_storage {
	STORED_INLINE,
	STORED_AT_END,   /* of size 0: it runs to the end of the payload */
	STORED_DATA_LOC, /* the field holds a length and an offset from the payload's start */
	STORED_REL_LOC,  /* the same, with the offset counted from the field's end */
};

struct trace_field {
	const char *name;
	const char *type; /* as declared, without brackets, __data_loc or __rel_loc */
	enum field_kind kind;
	bool is_common; /* common_type, common_pid and the like */
	bool is_signed;
	uint8_t element_size;
	uint8_t storage; /* an enum field_storage */
	uint32_t offset, size;
};

struct tracepoint {
	const char *system, *name;
	const struct trace_field *fields;
	size_t field_count;
	bool swap; /* payloads are in the other byte order */
};

struct trace_value {
	uint64_t number;   /* sign-extended if signed */
	struct span bytes; /* a string without its NUL, or an array */
};

/* Returns the symbol at a kernel address, for %pS and the like, or NULL. */
typedef const char *kernel_namer(void *context, uint64_t address, uint64_t *offset);

struct trace_catalog;

/* Copies what it needs. Formats are parsed on first use. NULL if the blob is malformed. */
struct trace_catalog *trace_catalog_create(struct span tracing_data, kernel_namer *namer,
					   void *context);
void trace_catalog_destroy(struct trace_catalog *catalog);
/* `id` is an attr's config. NULL if it has no usable format. */
const struct tracepoint *trace_catalog_find(struct trace_catalog *catalog, uint64_t id);

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);
/* False if the field does not lie within `raw`. */
bool tracepoint_value(const struct tracepoint *tracepoint, const struct trace_field *field,
		      struct span raw, struct trace_value *value);
uint64_t tracepoint_element(const struct tracepoint *tracepoint, const struct trace_field *field,
			    struct span array, size_t index);
/* All of a field's bytes. For a string, that includes its NUL and whatever follows. */
bool tracepoint_bytes(const struct tracepoint *tracepoint, const struct trace_field *field,
		      struct span raw, struct span *bytes);
/* True for an array of char, u8 or s8, which perf prints as text if its bytes are printable. */
bool trace_field_may_be_text(const struct trace_field *field);

/* The names that a print format gives to the values, or to the bits, of one field. */
struct trace_labels {
	const struct trace_field *field;
	const char *delimiter; /* between the names of bits; NULL if whole values are named */
	const struct trace_label {
		uint64_t value;
		struct span name;
	} * items;
	size_t count;
	const struct trace_labels *next;
};

const struct trace_labels *tracepoint_labels(const struct tracepoint *tracepoint);

/* Appends what perf script prints after the event's name, escaped, with no newline. */
void tracepoint_print(const struct tracepoint *tracepoint, struct span raw, struct buffer *out);
/* Whether the print format has a %ps or %pS, and so needs kernel symbols. */
bool tracepoint_prints_functions(const struct tracepoint *tracepoint);
