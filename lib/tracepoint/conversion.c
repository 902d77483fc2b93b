/* The format string of a print format: the kernel's dialect of printf. */
#include "base/text.h"
#include "tracepoint/program.h"

struct scanner {
	struct trace_catalog *catalog;
	const char *at;
	const struct expression *const *arguments;
	size_t argument_count;
};

/* Moves `*at` from a backslash to the last byte of its escape. */
static uint8_t unescape(struct span text, size_t *at)
{
	uint8_t byte = 0, digits = 0;

	for (; digits < 3 && *at + 1 < text.size && (text.data[*at + 1] & ~7) == '0'; digits++)
		byte = (uint8_t)(byte << 3 | (text.data[++*at] & 7));
	if (digits)
		return byte;
	byte = text.data[++*at];
	return byte == 'n' || byte == 't' || byte == 'r' ? ' ' : byte;
}

/* Newlines and tabs become spaces, so that a sample stays on one line. */
struct span literal_create(struct trace_catalog *catalog, struct span quoted)
{
	struct buffer plain = {0}, escaped = {0};

	for (size_t i = 0; i < quoted.size; i++) {
		uint8_t byte = quoted.data[i];

		if (byte == '\\' && i + 1 < quoted.size)
			byte = unescape(quoted, &i);
		buffer_put_byte(&plain, byte == '\n' || byte == '\t' ? ' ' : byte);
	}
	text_escaped(&escaped, buffer_span(&plain));
	buffer_fill(&escaped, 0, LITERAL_SLACK);

	struct span literal = span_of(arena_copy(&catalog->arena, buffer_span(&escaped)),
				      escaped.size - LITERAL_SLACK);

	buffer_free(&plain);
	buffer_free(&escaped);
	return literal;
}

static bool skip_letter(struct scanner *scanner, char letter)
{
	if (*scanner->at != letter)
		return false;
	scanner->at++;
	return true;
}

static struct span scan_literal(struct scanner *scanner)
{
	struct buffer quoted = {0};

	while (*scanner->at && strcmp(scanner->at, "\\n") != 0) {
		if (*scanner->at == '%' && scanner->at[1] != '%')
			break;
		/* A doubled percent sign becomes an escaped one. */
		if (skip_letter(scanner, '%') || (scanner->at[1] && skip_letter(scanner, '\\')))
			buffer_put_byte(&quoted, '\\');
		buffer_put_byte(&quoted, (uint8_t)*scanner->at++);
	}

	struct span literal = literal_create(scanner->catalog, buffer_span(&quoted));

	buffer_free(&quoted);
	return literal;
}

static bool take_argument(struct scanner *scanner, const struct expression **argument)
{
	if (!scanner->argument_count)
		return false;
	scanner->argument_count--;
	*argument = *scanner->arguments++;
	return true;
}

static void scan_flags(struct scanner *scanner, struct conversion *conversion)
{
	for (;;) {
		if (skip_letter(scanner, '-'))
			conversion->left_aligned = true;
		else if (skip_letter(scanner, '0'))
			conversion->zero_padded = true;
		else if (skip_letter(scanner, '#'))
			conversion->alternate = true;
		else if (skip_letter(scanner, '+'))
			conversion->sign = '+';
		else if (skip_letter(scanner, ' '))
			conversion->sign = conversion->sign ? conversion->sign : ' ';
		else
			return;
	}
}

/* Scans a width or a precision. */
static bool scan_amount(struct scanner *scanner, int *amount, const struct expression **from)
{
	*amount = 0;
	if (skip_letter(scanner, '*'))
		return take_argument(scanner, from);
	for (; *scanner->at >= '0' && *scanner->at <= '9'; scanner->at++)
		*amount = (int)min_u64(*amount * 10 + (*scanner->at - '0'), UINT16_MAX);
	return true;
}

static unsigned scan_integer_size(struct scanner *scanner)
{
	if (skip_letter(scanner, 'h'))
		return skip_letter(scanner, 'h') ? 1 : 2;
	if (skip_letter(scanner, 'l'))
		return skip_letter(scanner, 'l') ? 8 : scanner->catalog->tracing.long_size;
	if (skip_letter(scanner, 'z') || skip_letter(scanner, 'Z') || skip_letter(scanner, 't'))
		return scanner->catalog->tracing.long_size;
	return skip_letter(scanner, 'L') ? 8 : 4;
}

/* Scans the letters after %p. As in perf, unknown ones are printed after the address. */
static enum conversion_kind scan_pointer(struct scanner *scanner, struct conversion *conversion)
{
	if (skip_letter(scanner, 's') || skip_letter(scanner, 'f'))
		return CONVERT_FUNCTION;
	if (skip_letter(scanner, 'S') || skip_letter(scanner, 'F'))
		return CONVERT_FUNCTION_OFFSET;
	if (skip_letter(scanner, 'h')) {
		conversion->separator = skip_letter(scanner, 'C')   ? ":"
					: skip_letter(scanner, 'D') ? "-"
					: skip_letter(scanner, 'N') ? ""
								    : " ";
		return CONVERT_BYTES;
	}
	conversion->fallback = fallback_find(&scanner->at);
	return conversion->fallback ? CONVERT_FALLBACK : CONVERT_POINTER;
}

static enum conversion_kind scan_kind(struct scanner *scanner, struct conversion *conversion)
{
	if (skip_letter(scanner, 'd') || skip_letter(scanner, 'i'))
		return CONVERT_SIGNED;
	if (skip_letter(scanner, 'u'))
		return CONVERT_UNSIGNED;
	conversion->upper_case = skip_letter(scanner, 'X');
	if (conversion->upper_case || skip_letter(scanner, 'x'))
		return CONVERT_HEX;
	if (skip_letter(scanner, 'o'))
		return CONVERT_OCTAL;
	if (skip_letter(scanner, 'c'))
		return CONVERT_CHARACTER;
	if (skip_letter(scanner, 's'))
		return CONVERT_STRING;
	return skip_letter(scanner, 'p') ? scan_pointer(scanner, conversion) : CONVERT_NOTHING;
}

static void find_shortcuts(struct conversion *conversion, bool is_little_endian)
{
	const struct expression *value = conversion->value;
	const struct trace_field *field = value->field;
	uint64_t offset = 0, size = 0;

	conversion->plain = !conversion->left_aligned && !conversion->alternate &&
			    !conversion->upper_case && !conversion->sign &&
			    conversion->precision < 0 && !conversion->width_from &&
			    conversion->width <= MAX_CONVERSION_WIDTH &&
			    !(conversion->zero_padded && conversion->kind == CONVERT_SIGNED);
	if (value->kind == EXPRESSION_FIELD && field_is_scalar(field)) {
		offset = field->offset;
		size = field->size;
	} else if (value->kind == EXPRESSION_ELEMENT && field->storage == STORED_INLINE &&
		   value->a->kind == EXPRESSION_CONSTANT &&
		   value->a->number < field->size / value->number) {
		offset = field->offset + value->a->number * value->number;
		size = value->number;
	}
	if (!is_integer_size(size) || !is_little_endian || !conversion->plain ||
	    conversion->width || conversion->kind > CONVERT_HEX ||
	    conversion->literal.size > LITERAL_SLACK)
		return;
	conversion->word_end = offset + sizeof(uint64_t);
	conversion->mask = UINT64_MAX >> max_u64(conversion->unused_bits, 64 - 8 * size);
	if (conversion->kind == CONVERT_SIGNED)
		conversion->sign_bit = 1ULL << (63 - conversion->unused_bits);
}

/* Scans what follows a percent sign. */
static bool scan_conversion(struct scanner *scanner, struct conversion *conversion)
{
	conversion->precision = -1;
	scan_flags(scanner, conversion);
	if (!scan_amount(scanner, &conversion->width, &conversion->width_from))
		return false;
	if (skip_letter(scanner, '.') &&
	    !scan_amount(scanner, &conversion->precision, &conversion->precision_from))
		return false;
	conversion->unused_bits = 64 - 8 * scan_integer_size(scanner);
	conversion->kind = scan_kind(scanner, conversion);
	if (conversion->kind == CONVERT_NOTHING || !take_argument(scanner, &conversion->value))
		return false;
	find_shortcuts(conversion, !scanner->catalog->tracing.big_endian);
	return true;
}

const struct conversion *conversions_parse(struct trace_catalog *catalog, const char *text,
					   const struct expression *const *arguments, size_t count)
{
	struct scanner scanner = {catalog, text, arguments, count};
	struct conversion *conversions =
		arena_zeroed(&catalog->arena, (count + 1) * sizeof(*conversions));

	for (struct conversion *conversion = conversions;; conversion++) {
		conversion->literal = scan_literal(&scanner);
		conversion->word_end = UINT64_MAX;
		if (!skip_letter(&scanner, '%'))
			return conversions;
		if (!scan_conversion(&scanner, conversion))
			return NULL;
	}
}
