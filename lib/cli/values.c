/* The parsers of option arguments that cli/options.h declares. */
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "cli/options.h"

struct unit {
	const char *suffix;
	double factor;
};

const char *cli_flag(void *target, const char *argument)
{
	(void)argument;
	*(bool *)target = true;
	return NULL;
}

const char *cli_clear(void *target, const char *argument)
{
	(void)argument;
	*(bool *)target = false;
	return NULL;
}

const char *cli_string(void *target, const char *argument)
{
	*(const char **)target = argument;
	return NULL;
}

const char *cli_append(void *target, const char *argument)
{
	vector_push((cli_list *)target, (char *)argument);
	return NULL;
}

const char *cli_number(void *target, const char *argument)
{
	char *end;

	errno = 0;
	*(uint64_t *)target = strtoull(argument, &end, strncasecmp(argument, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*argument) || *end)
		return "expected a whole number";
	return errno ? "the number is too large" : NULL;
}

/* A decimal number and one of `units`, which a NULL suffix ends. */
static bool parse_quantity(const char *text, const struct unit *units, double *quantity)
{
	char *suffix;
	double number = strtod(text, &suffix);

	if (suffix == text || (size_t)(suffix - text) > strspn(text, "0123456789."))
		return false;
	for (; units->suffix; units++) {
		if (!strcasecmp(suffix, units->suffix)) {
			*quantity = number * units->factor;
			return *quantity < 0x1p63;
		}
	}
	return false;
}

const char *cli_size(void *target, const char *argument)
{
	static const struct unit units[] = {
		{"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
		{"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
		{"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {0},
	};
	double bytes;

	if (!parse_quantity(argument, units, &bytes))
		return "expected a size, such as 512K, 64M or 2G";
	*(uint64_t *)target = (uint64_t)bytes;
	return NULL;
}

const char *cli_duration(void *target, const char *argument)
{
	static const struct unit units[] = {
		{"", 1e9},   {"ns", 1},     {"us", 1e3},   {"ms", 1e6},    {"s", 1e9},
		{"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {0},
	};
	double nanoseconds;

	if (!parse_quantity(argument, units, &nanoseconds))
		return "expected a duration, such as 500ms, 10s or 5m";
	*(uint64_t *)target = (uint64_t)(nanoseconds + 0.5);
	return NULL;
}

const char *cli_real(void *target, const char *argument)
{
	static const struct unit units[] = {{"", 1}, {"%", 1}, {0}};

	return parse_quantity(argument, units, target) ? NULL
						       : "expected a number that is not negative";
}
