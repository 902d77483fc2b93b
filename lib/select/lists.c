#include "select/lists.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/io.h"
#include "stream/event_name.h"

#define FILE_PREFIX "file://"

const char *ranges_parse_numbers(void *list, const char *text)
{
	return parse_ranges(text, list) ? NULL : "expected numbers or ranges, such as 1,4-7";
}

/* An absent time leaves `time` as it is. */
static bool take_time(const char **text, uint64_t *time)
{
	return !**text || **text == ',' || **text == ' ' || scan_seconds(text, time);
}

const char *ranges_parse_times(void *list, const char *text)
{
	if (strchr(text, '%'))
		return "a share of the time is not known until a stream ends; give seconds";
	do {
		struct number_range range = {0, UINT64_MAX};

		if (!*text || !take_time(&text, &range.first) ||
		    (scan_char(&text, ',') && !take_time(&text, &range.last)) ||
		    (*text && *text != ' '))
			return "expected START,STOP in seconds, such as 12.5,13 or 12.5, or ,13";
		if (range.last < range.first)
			return "the range stops before it starts";
		vector_push((number_ranges *)list, range);
		text += strspn(text, " ");
	} while (*text);
	return NULL;
}

static void add_name(struct name_list *list, struct span typed)
{
	struct buffer pattern = {0};
	struct span name = trim_item(typed);

	if (!name.size)
		return;
	intern_add(&list->names, name);
	intern_add(&list->names, typed); /* a thread's name may really end in a space */
	if (!memchr(name.data, '*', name.size) && !memchr(name.data, '?', name.size))
		return;
	/* Brackets are part of many names, as in [vdso]. */
	for (size_t i = 0; i < name.size; i++) {
		if (name.data[i] == '[')
			buffer_put_byte(&pattern, '\\');
		buffer_put_byte(&pattern, name.data[i]);
	}
	vector_push(&list->patterns, (char *)buffer_string(&pattern));
}

static const char *add_lines(struct name_list *list, struct span path)
{
	char *name = memory_copy(path);
	struct buffer contents = {0};
	const char *problem = read_file(name, &contents) ? NULL : strerror(errno);

	if (!problem && strlen(buffer_string(&contents)) != contents.size)
		problem = "the file has NUL bytes, as UTF-16 does; save it as UTF-8";
	for (const char *line = buffer_string(&contents); *line; line += strspn(line, "\r\n")) {
		size_t length = strcspn(line, "\r\n");

		add_name(list, span_of(line, length));
		line += length;
	}
	buffer_free(&contents);
	free(name);
	return problem;
}

/* A comma within brackets, as in map<int, int>::at, or among an event's terms is part of a name. */
static size_t item_length(const char *text)
{
	size_t length = 0;

	for (int depth = 0, slashes = 0; text[length]; length++) {
		const char *rest = text + length, *slash = strchr(rest, '/');

		if (*rest == '\n' || *rest == '\r') /* as from "$(cat FILE)" */
			break;
		slashes += *rest == '/';
		if (*rest == ',' && depth <= 0 &&
		    !(slashes == 1 && slash && memchr(text, '=', (size_t)(slash - text))))
			break;
		if (rest - text >= 8 && !strncmp(rest - 8, "operator", 8))
			length += strspn(rest + 1, "<>");
		else
			depth += (*rest == '<' || *rest == '(') - (*rest == '>' || *rest == ')');
	}
	return length;
}

const char *names_parse(void *context, const char *text)
{
	struct name_list *list = context;
	const size_t prefix = strlen(FILE_PREFIX);
	bool names_a_file = !strncmp(text, FILE_PREFIX, prefix);
	bool is_one_path = names_a_file && access(text + prefix, F_OK) == 0;

	/* Any name or path may hold a comma, so the whole text counts as one too. */
	if (!names_a_file)
		add_name(list, span_of_string(text));
	do {
		size_t length = is_one_path ? strlen(text) : item_length(text);
		struct span item = trim_item(span_of(text, length));
		const char *problem = NULL;

		if (item.size >= prefix && !memcmp(item.data, FILE_PREFIX, prefix))
			problem = add_lines(list, span_of(item.data + prefix, item.size - prefix));
		else
			add_name(list, span_of(text, length));
		if (problem)
			return problem;
		text += length;
	} while (scan_char(&text, ',') || scan_char(&text, '\n') || scan_char(&text, '\r'));
	return names_given(list) ? NULL : names_a_file ? "the file is empty" : "expected a name";
}

const char *names_replace(void *list, const char *text)
{
	names_free(list);
	return names_parse(list, text);
}

bool names_hold(const struct name_list *list, struct span name)
{
	bool found = intern_find(&list->names, name) != INTERN_ABSENT;

	if (found || !list->patterns.count)
		return found;

	char *text = memory_copy(name);

	vector_for_each(pattern, &list->patterns)
		found |= fnmatch(*pattern, text, 0) == 0;
	free(text);
	return found;
}

bool names_hold_event(const struct name_list *list, const char *name)
{
	return names_hold(list, span_of_string(name)) ||
	       names_hold(list, span_of(name, event_base_length(name)));
}

void names_free(struct name_list *list)
{
	intern_free(&list->names);
	vector_for_each(pattern, &list->patterns)
		free(*pattern);
	vector_free(&list->patterns);
}
