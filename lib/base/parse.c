#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

struct unit {
	const char *suffix;
	double factor;
};

struct span trim_item(struct span item)
{
	/* The last two are a no-break space, as pasted from a page, and a byte-order mark. */
	static const char *const blanks[] = {" ", "\t", "\r", "\n", "\xc2\xa0", "\xef\xbb\xbf"};

	for (size_t before = 0; item.size != before;) {
		before = item.size;
		for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
			size_t size = strlen(blanks[i]);

			if (item.size >= size && !memcmp(item.data, blanks[i], size))
				item = span_of(item.data + size, item.size - size);
			if (item.size >= size &&
			    !memcmp(item.data + item.size - size, blanks[i], size))
				item.size -= size;
		}
	}
	return item;
}

static const char *skip_blanks(const char *text)
{
	struct span rest = trim_item(span_of_string(text));

	return rest.size ? (const char *)rest.data : strchr(text, '\0');
}

bool scan_char(const char **text, char wanted)
{
	bool found = **text == wanted;

	*text += found;
	return found;
}

bool scan_decimal(const char **text, uint64_t limit, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return !errno && *number <= limit;
}

bool scan_seconds(const char **text, uint64_t *nanoseconds)
{
	uint64_t seconds = 0;

	if (**text != '.' && !scan_decimal(text, UINT64_MAX / NS_PER_SECOND - 1, &seconds))
		return false;
	*nanoseconds = seconds * NS_PER_SECOND;
	if (scan_char(text, '.')) {
		for (uint64_t unit = NS_PER_SECOND / 10; unit && isdigit((unsigned char)**text);
		     unit /= 10)
			*nanoseconds += unit * (uint64_t)(*(*text)++ - '0');
	}
	return true;
}

bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end)
		errno = EINVAL;
	return !errno;
}

bool parse_ranges(const char *text, number_ranges *ranges)
{
	struct number_range range;

	do {
		text = skip_blanks(text);
		if (!scan_decimal(&text, INT32_MAX, &range.first))
			return false;
		range.last = range.first;
		if (scan_char(&text, '-') &&
		    (!scan_decimal(&text, INT32_MAX, &range.last) || range.last < range.first))
			return false;
		vector_push(ranges, range);
		text = skip_blanks(text);
	} while (scan_char(&text, ',') || *text);
	return true;
}

/* A decimal number and its unit. `units` ends with a NULL suffix. */
static bool parse_quantity(const char *text, const struct unit *units, double *quantity)
{
	char *suffix;
	double number = strtod(text, &suffix);

	if (suffix == text || (size_t)(suffix - text) > strspn(text, "0123456789."))
		return false;
	suffix += *suffix == ' ' && suffix[1];
	for (; units->suffix; units++) {
		if (!strcasecmp(suffix, units->suffix)) {
			*quantity = number * units->factor;
			return *quantity < 0x1p63;
		}
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
		{"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
		{"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {0},
	};
	double exact;

	if (!parse_quantity(text, units, &exact))
		return false;
	*bytes = (uint64_t)exact;
	return true;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {
		{"", 1e9},         {"ns", 1},         {"us", 1e3},
		{"ms", 1e6},       {"s", 1e9},        {"m", 60e9},
		{"min", 60e9},     {"h", 3600e9},     {"d", 86400e9},
		{"second", 1e9},   {"seconds", 1e9},  {"minute", 60e9},
		{"minutes", 60e9}, {"hour", 3600e9},  {"hours", 3600e9},
		{"day", 86400e9},  {"days", 86400e9}, {0},
	};
	double exact;

	if (!parse_quantity(text, units, &exact))
		return false;
	*nanoseconds = (uint64_t)(exact + 0.5);
	return true;
}

bool parse_real(const char *text, double *number)
{
	static const struct unit units[] = {{"", 1}, {"%", 1}, {0}};

	return parse_quantity(text, units, number);
}
