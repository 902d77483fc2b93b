#include "base/date.h"

#include <stdio.h>
#include <strings.h>

#include "base/io.h"
#include "base/parse.h"

#define HOUR 3600L
#define LAST_SECOND (INT64_MAX / (int64_t)NS_PER_SECOND - 1)

static const char unknown_form[] =
	"expected a time such as 03:10, '2026-12-25 03:10', 2026-12-25T03:10:00Z, @SECONDS or -15m";
static const char out_of_range[] = "expected a time between the years 1970 and 2262";

/* A date, a time on the clock, or both. */
struct typed_time {
	bool has_date, has_zone;
	struct tm date;        /* year, month and day */
	uint64_t on_clock;     /* nanoseconds that the clock shows past midnight */
	long zone;             /* seconds ahead of UTC */
	const char *zone_name; /* one of the local zone's, such as CEST; or NULL */
};

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) == 0 ? timespec_ns(now) : 0;
}

uint64_t time_of_day_now(void)
{
	return clock_ns(CLOCK_REALTIME);
}

static struct tm local_time(time_t seconds)
{
	struct tm local = {0};

	(void)localtime_r(&seconds, &local);
	return local;
}

int64_t local_time_offset(uint64_t time_of_day)
{
	return local_time((time_t)(time_of_day / NS_PER_SECOND)).tm_gmtoff * (int64_t)NS_PER_SECOND;
}

const char *date_text(uint64_t time_of_day, unsigned decimals, char text[DATE_TEXT_SIZE])
{
	struct tm local = local_time((time_t)(time_of_day / NS_PER_SECOND));
	size_t size = strftime(text, DATE_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &local);
	unsigned minutes = (unsigned)labs(local.tm_gmtoff) / 60;

	(void)snprintf(text + size, DATE_TEXT_SIZE - size, ".%09u",
		       (unsigned)(time_of_day % NS_PER_SECOND));
	size += decimals ? decimals + 1 : 0;
	(void)snprintf(text + size, DATE_TEXT_SIZE - size, "%c%02u:%02u",
		       local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
	return text;
}

static void skip_spaces(const char **text)
{
	*text += strspn(*text, " \t\r\n");
}

static bool scan_word(const char **text, const char *word)
{
	bool found = !strncasecmp(*text, word, strlen(word));

	*text += found ? strlen(word) : 0;
	return found;
}

/* Sets the date to that of `time_of_day` in the typed zone, moved by `days`. */
static void take_date(struct typed_time *typed, uint64_t time_of_day, int days)
{
	time_t seconds = (time_t)(time_of_day / NS_PER_SECOND);

	seconds += typed->has_zone ? typed->zone : local_time(seconds).tm_gmtoff;
	seconds += 24 * HOUR * days;
	(void)gmtime_r(&seconds, &typed->date);
	typed->date.tm_hour = typed->date.tm_min = typed->date.tm_sec = 0;
}

static bool scan_date(const char **text, struct typed_time *typed)
{
	const char *at = *text;
	uint64_t year, month, day;

	if (!scan_decimal(&at, 9999, &year) || !scan_char(&at, '-') ||
	    !scan_decimal(&at, 12, &month) || !scan_char(&at, '-') || !scan_decimal(&at, 31, &day))
		return false;
	typed->date = (struct tm){
		.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
	(void)timegm(&typed->date); /* this moves a day that the month lacks into the next */
	if (typed->date.tm_mon != (int)month - 1)
		return false;
	*text = at;
	return true;
}

static bool scan_clock(const char **text, uint64_t *on_clock)
{
	uint64_t hour, minute, seconds = 0;

	if (!scan_decimal(text, 24, &hour) || !scan_char(text, ':') ||
	    strspn(*text, "0123456789") != 2 || !scan_decimal(text, 59, &minute) ||
	    (scan_char(text, ':') && !scan_seconds(text, &seconds)))
		return false;
	*on_clock = (hour * HOUR + minute * 60) * NS_PER_SECOND + seconds;
	return seconds < 60 * NS_PER_SECOND && *on_clock <= 24 * HOUR * NS_PER_SECOND;
}

/* False only if what is there is a malformed offset. */
static bool scan_zone(const char **text, struct typed_time *typed)
{
	uint64_t hours, minutes = 0;

	typed->has_zone = scan_word(text, "Z") || scan_word(text, "UTC") || scan_word(text, "GMT");
	for (int i = 0; i < 2 && !typed->has_zone && !typed->zone_name; i++) {
		if (*tzname[i] >= 'A' && scan_word(text, tzname[i]))
			typed->zone_name = tzname[i];
	}

	bool is_behind = scan_char(text, '-');

	if (!is_behind && !scan_char(text, '+'))
		return true;

	size_t digits = strspn(*text, "0123456789");

	if (digits == 3 || !scan_decimal(text, 2359, &hours))
		return false;
	if (digits == 4) {
		minutes = hours % 100;
		hours /= 100;
	} else if (scan_char(text, ':') && !scan_decimal(text, 59, &minutes)) {
		return false;
	}
	typed->has_zone = true;
	typed->zone = (long)(hours * HOUR + minutes * 60) * (is_behind ? -1 : 1);
	return hours < 24 && minutes < 60 && !typed->zone_name;
}

static bool parse_typed(const char *text, uint64_t now, struct typed_time *typed)
{
	bool yesterday = scan_word(&text, "yesterday");
	bool is_named = yesterday || scan_word(&text, "today");

	typed->has_date = is_named || scan_date(&text, typed);
	if (typed->has_date && !scan_word(&text, "T"))
		skip_spaces(&text);
	if ((!typed->has_date || (*text >= '0' && *text <= '9')) &&
	    !scan_clock(&text, &typed->on_clock))
		return false;
	skip_spaces(&text);
	if (!scan_zone(&text, typed))
		return false;
	if (is_named)
		take_date(typed, now, -yesterday);
	return !*text;
}

/*
 * A local time has the offset of the day before or of the day after, so both are tried. With a
 * problem, `time_of_day` is still within an hour or so, which is enough to choose a day.
 */
static const char *time_of(struct typed_time typed, uint64_t *time_of_day)
{
	time_t as_utc = timegm(&typed.date) + (time_t)(typed.on_clock / NS_PER_SECOND);
	time_t seconds = as_utc - typed.zone;
	const char *problem = NULL;

	if (!typed.has_zone) {
		long offsets[] = {local_time(as_utc - 24 * HOUR).tm_gmtoff,
				  local_time(as_utc + 24 * HOUR).tm_gmtoff};
		int matches = 0;

		seconds = as_utc - offsets[0];
		for (int i = 0; i < 1 + (offsets[0] != offsets[1]); i++) {
			struct tm local = local_time(as_utc - offsets[i]);

			if (local.tm_gmtoff == offsets[i] &&
			    (!typed.zone_name || !strcmp(typed.zone_name, local.tm_zone))) {
				seconds = as_utc - offsets[i];
				matches++;
			}
		}
		if (matches > 1)
			problem = "the clocks go back that day and show this time twice; add the "
				  "offset from UTC, as in 02:30+02:00";
		else if (!matches && (typed.on_clock || typed.zone_name))
			problem = "the local clocks do not show this time that day, because of "
				  "daylight saving; add the offset from UTC, as in 02:30+01:00";
	}
	if (seconds < 0 || seconds > LAST_SECOND)
		return out_of_range;
	*time_of_day = (uint64_t)seconds * NS_PER_SECOND + typed.on_clock % NS_PER_SECOND;
	return problem;
}

/* One end of a range. Its time is known at once, unless it was typed without a date. */
struct range_end {
	struct typed_time typed;
	bool needs_date;
	uint64_t time;
};

static const char *parse_trimmed(char *text, uint64_t now, struct range_end *end)
{
	size_t length = strlen(text);
	bool ago = length > 4 && !strcasecmp(text + length - 4, " ago");
	const char *rest = text + 1;
	uint64_t age = 0;

	if (*text == '@') {
		if (!scan_seconds(&rest, &end->time) || *rest)
			return unknown_form;
		return end->time > INT64_MAX ? out_of_range : NULL;
	}
	if (ago)
		text[length - 4] = '\0';
	if (ago || *text == '-') {
		if (!parse_duration(ago ? text : rest, &age))
			return unknown_form;
	} else if (strcasecmp(text, "now") != 0) {
		if (!parse_typed(text, now, &end->typed))
			return unknown_form;
		end->needs_date = !end->typed.has_date;
		return end->needs_date ? NULL : time_of(end->typed, &end->time);
	}
	end->time = now - min_u64(age, now);
	return NULL;
}

static const char *parse_end(const char *text, uint64_t now, struct range_end *end)
{
	if (!text)
		return NULL;
	skip_spaces(&text);

	size_t length = strlen(text);

	while (length && strchr(" \t\r\n", text[length - 1]))
		length--;

	char *trimmed = memory_copy(span_of(text, length));
	const char *problem = parse_trimmed(trimmed, now, end);

	free(trimmed);
	return problem;
}

/* Takes the day of `anchor`, or the day before or after if the time is on its wrong side. */
static const char *choose_day(struct range_end *end, uint64_t anchor, int side)
{
	take_date(&end->typed, anchor, 0);

	const char *problem = time_of(end->typed, &end->time);

	if (side < 0 ? end->time <= anchor : side == 0 || end->time >= anchor)
		return problem;
	take_date(&end->typed, anchor, side);
	return time_of(end->typed, &end->time);
}

const char *time_range_resolve(struct time_range *range, uint64_t now)
{
	struct range_end since = {0}, until = {.time = UINT64_MAX};

	tzset();

	const char *problem = parse_end(range->since_text, now, &since)
				      ?: parse_end(range->until_text, now, &until);

	if (!problem && since.needs_date)
		problem = choose_day(&since, until.needs_date ? now : min_u64(now, until.time), -1);
	if (!problem && until.needs_date)
		problem = range->since_text ? choose_day(&until, since.time, 1)
					    : choose_day(&until, now, 0);
	range->since = since.time;
	range->until = until.time;
	return problem ?: since.time < until.time ? NULL : "--since must be before --until";
}

const char *time_range_parse_since(void *range, const char *argument)
{
	((struct time_range *)range)->since_text = argument;
	return time_range_resolve(range, time_of_day_now());
}

const char *time_range_parse_until(void *range, const char *argument)
{
	((struct time_range *)range)->until_text = argument;
	return time_range_resolve(range, time_of_day_now());
}
