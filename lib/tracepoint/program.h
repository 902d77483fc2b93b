/*
 * A print format, compiled. Private to this folder.
 *
 * Each format goes through these steps once, when its event is first seen:
 *
 *	fields.c      reads the field list
 *	syntax.c      validates and rewrites the print format, since libtraceevent's parser
 *	              crashes or leaks on many malformed ones
 *	compile.c     has libtraceevent parse that, and turns its tree into expressions
 *	conversion.c  pairs each expression with its % conversion; the result is the program
 *
 * print.c and expression.c then run the program on each payload. They hand addresses and UUIDs to
 * fallback.c, where libtraceevent prints a copy of bytes that were checked.
 *
 * Arithmetic is perf's, not C's: unsigned, in 64 bits, on fields that are not sign-extended.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "stream/tracing.h"
#include "tracepoint/tracepoint.h"

struct trace_catalog {
	struct arena arena; /* holds the blob and all that is made from it */
	struct tracing_data tracing;
	struct map formats;        /* id to struct tracing_format */
	struct map tracepoints;    /* id to struct event_format */
	struct map kernel_strings; /* address to struct span; filled on first use */
	bool kernel_strings_read;
	kernel_namer *namer;
	void *namer_context;
	struct fallback *fallback;
};

enum expression_kind {
	EXPRESSION_CONSTANT,    /* `number`, or `text` where a string is wanted */
	EXPRESSION_FIELD,       /* the value of `field`, or its bytes */
	EXPRESSION_LENGTH,      /* of `field`, in bytes */
	EXPRESSION_ELEMENT,     /* field[a], in elements of `number` bytes */
	EXPRESSION_BINARY,      /* a operation b */
	EXPRESSION_CONDITIONAL, /* a ? b : c */
	EXPRESSION_FLAGS,       /* the `labels` of the bits of a */
	EXPRESSION_SYMBOL,      /* the label of a */
	EXPRESSION_HEX,         /* b bytes of `field`, with `text` between them */
	EXPRESSION_ARRAY,       /* b elements of `field`, of c bytes each */
	EXPRESSION_BITMASK,     /* `field` as words in hexadecimal */
	EXPRESSION_CPU_LIST,    /* `field` as ranges of the bits that are set */
};

enum binary_operator {
	OPERATOR_ADD,
	OPERATOR_SUBTRACT,
	OPERATOR_MULTIPLY,
	OPERATOR_DIVIDE,
	OPERATOR_REMAINDER,
	OPERATOR_SHIFT_LEFT,
	OPERATOR_SHIFT_RIGHT,
	OPERATOR_AND,
	OPERATOR_OR,
	OPERATOR_XOR,
	OPERATOR_LOGICAL_AND,
	OPERATOR_LOGICAL_OR,
	OPERATOR_EQUAL,
	OPERATOR_NOT_EQUAL,
	OPERATOR_LESS,
	OPERATOR_LESS_EQUAL,
	OPERATOR_GREATER,
	OPERATOR_GREATER_EQUAL,
};

struct expression {
	enum expression_kind kind;
	enum binary_operator op;
	uint64_t number;
	struct span text; /* already escaped */
	const struct trace_field *field;
	const struct expression *a, *b, *c;
	const struct trace_labels *labels;
};

enum conversion_kind {
	CONVERT_NOTHING, /* the text after the last conversion */
	CONVERT_SIGNED,
	CONVERT_UNSIGNED,
	CONVERT_HEX,
	CONVERT_OCTAL,
	CONVERT_CHARACTER,
	CONVERT_STRING,
	CONVERT_POINTER,
	CONVERT_FUNCTION,        /* %ps */
	CONVERT_FUNCTION_OFFSET, /* %pS */
	CONVERT_BYTES,           /* %ph */
	CONVERT_FALLBACK,        /* %pI4, %pM, %pU and their like */
};

/* Each literal is followed by this many readable bytes, so a short one is one fixed-size copy. */
#define LITERAL_SLACK 16
#define MAX_CONVERSION_WIDTH 256

struct conversion {
	struct span literal; /* the text before the conversion, already escaped */
	enum conversion_kind kind;
	uint8_t unused_bits; /* at the top of the value, for an integer narrower than 64 bits */
	bool plain;          /* at most a width, padded with spaces or, if unsigned, with zeros */
	bool left_aligned, zero_padded, alternate, upper_case;
	char sign;            /* '+', ' ' or 0: what goes before a value that is not negative */
	int width, precision; /* the latter is -1 if there is none */
	const struct expression *value;
	const struct expression *width_from, *precision_from; /* for a `*`, or NULL */
	/*
	 * Most conversions print a little-endian integer at a fixed offset, with no padding and
	 * after a short literal. It is then in the 8 bytes before `word_end`, which is otherwise
	 * UINT64_MAX.
	 */
	uint64_t word_end, mask, sign_bit;
	const char *separator;                /* for CONVERT_BYTES */
	const struct fallback_form *fallback; /* for CONVERT_FALLBACK */
};

struct event_format {
	struct tracepoint tracepoint;
	struct trace_catalog *catalog;
	uint64_t id;
	struct map fields_by_name;            /* by hash */
	const struct conversion *conversions; /* NULL if the print format cannot be used */
	const struct trace_labels *labels;
	bool damage_reported;
};

static inline struct event_format *format_of(const struct tracepoint *tracepoint)
{
	return container_of(tracepoint, struct event_format, tracepoint);
}

/* One payload being printed. */
struct payload {
	struct event_format *format;
	struct span raw;
	bool out_of_bounds; /* a field that the format uses lies outside `raw` */
};

/* Returns 0 unless `size` is 1, 2, 4 or 8. */
static inline uint64_t load_integer(const uint8_t *from, size_t size, bool swap)
{
	if (size == 8)
		return unlikely(swap) ? __builtin_bswap64(load_u64(from)) : load_u64(from);
	if (size == 4)
		return unlikely(swap) ? __builtin_bswap32(load_u32(from)) : load_u32(from);
	if (size == 2)
		return unlikely(swap) ? __builtin_bswap16(load_u16(from)) : load_u16(from);
	return size == 1 ? *from : 0;
}

static inline bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline bool field_is_scalar(const struct trace_field *field)
{
	return field->kind != FIELD_STRING && field->kind != FIELD_ARRAY;
}

static inline bool is_word_byte(uint8_t byte)
{
	return byte == '_' || (unsigned)(byte - '0') < 10 || (unsigned)((byte | 32) - 'a') < 26;
}

/* fields.c. The print format is what follows "print fmt:" in `text`, or empty. */
bool fields_parse(struct event_format *format, struct span text, struct span *print_format);
const struct trace_field *fields_find(const struct event_format *format, struct span name);
/* The size of a C type by its name, or 0 if that does not tell. */
unsigned type_size(const char *type, unsigned long_size);

/* syntax.c. Appends a form that is safe for libtraceevent, or returns false if there is none. */
bool syntax_normalize(const struct event_format *format, struct span print_format,
		      struct buffer *out);

/* compile.c. Fills in `conversions` and `labels`, if the print format can be used. */
void compile_print_format(struct event_format *format, struct span print_format);

/* conversion.c. The array ends with CONVERT_NOTHING. NULL if the arguments do not fit `text`. */
const struct conversion *conversions_parse(struct trace_catalog *catalog, const char *text,
					   const struct expression *const *arguments, size_t count);
/* Turns the text between a format's quotes into printable text. */
struct span literal_create(struct trace_catalog *catalog, struct span quoted);

/* expression.c */
uint64_t operator_apply(enum binary_operator op, uint64_t a, uint64_t b);
uint64_t expression_number(const struct expression *expression, struct payload *payload);
/* Empty unless the expression stands for a field. */
struct span expression_bytes(const struct expression *expression, struct payload *payload);
/* Reads at most `limit` bytes of a string. */
void expression_print(const struct expression *expression, struct payload *payload, size_t limit,
		      struct buffer *out);
void print_hex_number(uint64_t value, struct buffer *out);
void print_hex_bytes(struct span bytes, struct span separator, struct buffer *out);

/* catalog.c. The constant string at a kernel address, or NULL. */
const struct span *trace_catalog_kernel_string(struct trace_catalog *catalog, uint64_t address);

/* fallback.c. Matches and skips the letters after a %p. NULL if they are no known form. */
const struct fallback_form *fallback_find(const char **letters);
void fallback_print(struct trace_catalog *catalog, const struct fallback_form *form,
		    struct span bytes, struct buffer *out);
void fallback_destroy(struct fallback *fallback);
