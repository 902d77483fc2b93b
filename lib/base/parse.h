/*
 * Numbers, lists, sizes and times in text, from the command line, /proc or /sys.
 *
 * A parse_ function takes the whole text. A scan_ function reads from the front of `*text` and
 * moves it on. None accepts a sign, only lists may have spaces, and none reports: each returns
 * false on a mismatch.
 */
#pragma once

#include "base/vector.h"

/* Both ends are included. */
struct number_range {
	uint64_t first, last;
};

typedef VECTOR(struct number_range) number_ranges;

/* An item of a typed list, without the white space and byte-order marks around it. */
struct span trim_item(struct span item);

bool scan_char(const char **text, char wanted);
bool scan_decimal(const char **text, uint64_t limit, uint64_t *number);
/* "12", "12.5" or ".5". It is exact, where a double would lose the nanoseconds of a large time. */
bool scan_seconds(const char **text, uint64_t *nanoseconds);

/* Decimal or 0x. A number that is too large sets errno to ERANGE. */
bool parse_number(const char *text, uint64_t *number);
/*
 * Appends a list such as "1,4-7", whose numbers are at most INT32_MAX. White space may surround the
 * commas or replace them, as in the output of pidof and pgrep.
 */
bool parse_ranges(const char *text, number_ranges *ranges);
/* Bytes, or a number with B, K, M, G or T, as in 1.5M, 8MB or 2GiB. K is 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* Seconds, or a number with ns, us, ms, s, m, min, h or d. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
/* A % after the number is ignored. */
bool parse_real(const char *text, double *number);
