#include "split/pattern.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <regex.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#define WORD_CONVERSIONS "aAbBhpPZ"

/* One set of names in two forms: the glob finds candidates, and the expression is exact. */
struct matcher {
	struct buffer glob, expression;
};

static size_t expand(const char *pattern, const struct tm *time, char name[PATH_MAX])
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	size_t length = strftime(name, PATH_MAX, pattern, time);
#pragma GCC diagnostic pop

	name[length] = '\0';
	return length;
}

char *pattern_expand(const char *pattern, time_t when)
{
	char name[PATH_MAX];
	struct tm time = {0};

	tzset();
	(void)localtime_r(&when, &time);
	expand(pattern, &time, name);
	return string_copy(name);
}

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *pattern_problem(const char *pattern)
{
	char *name = pattern_expand(pattern, time(NULL));
	bool names_a_file = *file_name(name) && strcmp(name, "-") != 0;

	free(name);
	return names_a_file ? NULL
			    : "expected a pattern for file names, such as %Y%m%d-%H%M%S.pipe";
}

/* The end of the pattern that stays behind a sequence number, such as ".pipe". */
static size_t extension_length(const char *pattern)
{
	const char *name = file_name(pattern), *dot = strrchr(name, '.');

	return dot && dot > name && !strchr(dot, '%') ? strlen(dot) : 0;
}

/* An underscore sorts after the dot, so a listing has the pieces in order. */
char *pattern_numbered(const char *pattern, const char *name, uint64_t number)
{
	int stem = (int)(strlen(name) - extension_length(pattern));

	return number ? string_format("%.*s_%04" PRIu64 "%s", stem, name, number, name + stem)
		      : string_copy(name);
}

char *pattern_draft(const char *name)
{
	const char *file = file_name(name);

	return string_format("%.*s.%s.XXXXXX" DRAFT_SUFFIX, (int)(file - name), name, file);
}

char *pattern_name_of_draft(const char *draft)
{
	const char *file = file_name(draft);

	return string_format("%.*s%.*s", (int)(file - draft), draft,
			     (int)(strlen(file) - strlen("..XXXXXX" DRAFT_SUFFIX)), file + 1);
}

char *pattern_unsent_mark(const char *piece)
{
	const char *file = file_name(piece);

	return string_format("%.*s.%s.unsent", (int)(file - piece), piece, file);
}

static void match_literal(struct matcher *matcher, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		text_format(&matcher->glob, "%s%c", strchr("\\*?[", text[i]) ? "\\" : "", text[i]);
		text_format(&matcher->expression, "%s%c",
			    strchr("\\*?[.^$+(){|", text[i]) ? "\\" : "", text[i]);
	}
}

static void match_varying(struct matcher *matcher, const char *expression)
{
	buffer_put_byte(&matcher->glob, '*');
	buffer_put_string(&matcher->expression, expression);
}

/* Expanding twelve dates yields every name of a weekday, month, AM/PM or time zone. */
static void match_words(struct matcher *matcher, const char *conversion)
{
	struct matcher words = {0};
	char word[PATH_MAX];

	for (int i = 0; i < 12; i++) {
		struct tm time = {
			.tm_hour = 2 * i, .tm_mon = i, .tm_wday = i % 7, .tm_isdst = i % 2};

		buffer_put_byte(&words.expression, i ? '|' : '(');
		match_literal(&words, word, expand(conversion, &time, word));
	}
	buffer_put_byte(&words.expression, ')');
	match_varying(matcher, buffer_string(&words.expression));
	buffer_free(&words.glob);
	buffer_free(&words.expression);
}

/* To learn what a conversion can look like, expand it with every field at its widest. */
static void match_conversion(struct matcher *matcher, const char *conversion)
{
	static const struct tm widest = {.tm_sec = 50,
					 .tm_min = 50,
					 .tm_hour = 23,
					 .tm_mday = 25,
					 .tm_mon = 11,
					 .tm_year = 120,
					 .tm_wday = 5,
					 .tm_yday = 359};
	char example[PATH_MAX];
	bool unpadded = strpbrk(conversion, "-_eklsc");

	if (strchr(WORD_CONVERSIONS, conversion[strlen(conversion) - 1])) {
		match_words(matcher, conversion);
		return;
	}
	expand(conversion, &widest, example);
	for (const char *at = example; *at; at++) {
		if (isdigit((unsigned char)*at))
			match_varying(matcher, !unpadded                       ? "[0-9]"
					       : isdigit((unsigned char)at[1]) ? "[ 0-9]?"
									       : "[0-9]");
		else if (isalpha((unsigned char)*at))
			match_varying(matcher, isalpha((unsigned char)at[1]) ? "" : "[[:alpha:]]+");
		else if (*at == '+')
			match_varying(matcher, "[-+]");
		else
			match_literal(matcher, at, 1);
	}
}

static void match_pattern(struct matcher *matcher, const char *pattern, size_t length)
{
	for (const char *at = pattern, *end = pattern + length; at < end;) {
		size_t size = *at == '%' ? 2 + strspn(at + 1, "_-^#0123456789EO") : 1;

		if (size == 1 || size > (size_t)(end - at)) {
			match_literal(matcher, at++, 1);
			continue;
		}

		char *conversion = memory_copy(span_of(at, size));

		match_conversion(matcher, conversion);
		free(conversion);
		at += size;
	}
}

/* Frees the matcher. */
static void visit_matches(struct matcher *matcher, bool is_draft, pattern_visitor *visit,
			  void *context)
{
	char *anchored = string_format("^%s$", buffer_string(&matcher->expression));
	regex_t expression;
	glob_t found = {0};

	if (regcomp(&expression, anchored, REG_EXTENDED | REG_NOSUB) == 0) {
		(void)glob(buffer_string(&matcher->glob), GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			if (regexec(&expression, found.gl_pathv[i], 0, NULL, 0) == 0)
				visit(context, found.gl_pathv[i], is_draft);
		}
		globfree(&found);
		regfree(&expression);
	}
	free(anchored);
	buffer_free(&matcher->glob);
	buffer_free(&matcher->expression);
}

void pattern_each_file(const char *pattern, pattern_visitor *visit, void *context)
{
	size_t extension = extension_length(pattern), stem = strlen(pattern) - extension;
	const char *file = file_name(pattern);
	struct matcher matcher = {0};

	match_pattern(&matcher, pattern, stem);
	match_varying(&matcher, "(_[0-9]{4,})?");
	match_literal(&matcher, pattern + stem, extension);
	visit_matches(&matcher, false, visit, context);

	match_pattern(&matcher, pattern, (size_t)(file - pattern));
	match_literal(&matcher, ".", 1);
	match_pattern(&matcher, file, strlen(file));
	match_varying(&matcher, "\\.[[:alnum:]]{6}");
	match_literal(&matcher, DRAFT_SUFFIX, strlen(DRAFT_SUFFIX));
	visit_matches(&matcher, true, visit, context);
}

struct numbering {
	size_t stem;
	uint64_t highest;
};

static void note_number(void *context, const char *path, bool is_draft)
{
	struct numbering *numbering = context;

	(void)is_draft;
	numbering->highest =
		max_u64(numbering->highest, strtoull(path + numbering->stem + 1, NULL, 10));
}

uint64_t pattern_highest_number(const char *pattern, const char *name)
{
	size_t extension = extension_length(pattern);
	struct numbering numbering = {.stem = strlen(name) - extension};
	struct matcher matcher = {0};

	match_literal(&matcher, name, numbering.stem);
	match_varying(&matcher, "_[0-9]{4,18}");
	match_literal(&matcher, name + numbering.stem, extension);
	visit_matches(&matcher, false, note_number, &numbering);
	return numbering.highest;
}
