/*
 * Address filters, in perf's grammar:
 *
 *   list   = filter {[","] filter}
 *   filter = ("filter" | "start" | "stop" | "tracestop") place ["/" place] ["@" file]
 *
 * A place is a function, "*" for all of a file, or a number: an offset in the file, a kernel
 * address or, after the slash, a size. The kernel takes only the numbers.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "elf/kallsyms_line.h"
#include "evsel/evsel.h"

#define SPACE " \t\n"

struct address_filter {
	const char *event;
	const char *action, *start, *end;
	char *path; /* NULL for the kernel */
	struct probed_file file;
};

/* What was found under one name. Aliases at the same address count once. */
struct extent {
	uint64_t start, size;
	unsigned count;
};

static void add_match(struct extent *found, uint64_t start, uint64_t size)
{
	if (!found->count || found->start != start)
		*found = (struct extent){start, size, found->count + 1};
}

static struct extent find_in_file(struct probed_file *file, const char *name)
{
	struct extent found = {0};
	uint64_t offset;

	probed_file_load_symbols(file);
	vector_for_each(symbol, &file->symbols) {
		if (probed_symbol_is(symbol, span_of_string(name)) &&
		    probed_file_offset(file, symbol->address, PF_X, &offset))
			add_match(&found, offset, symbol->size);
	}
	return found;
}

/* kallsyms has no sizes, so a function ends where the next symbol starts. */
static struct extent find_in_kernel(const char *name)
{
	struct buffer text = {0};
	struct kallsyms_line line;
	struct extent found = {0};

	for (const char *at = fs_read(&text, RUNNING_KALLSYMS); at; at = strchr(at, '\n')) {
		at += *at == '\n';
		if (!kallsyms_parse_line(at, &line) || !line.address)
			continue;
		if (found.count && !found.size && line.address > found.start)
			found.size = line.address - found.start;
		if (kallsyms_type_is_code(line.type) && span_equal(line.name, span_of_string(name)))
			add_match(&found, line.address, 0);
	}
	buffer_free(&text);
	return found;
}

static bool find_place(struct address_filter *filter, const char *name, struct extent *found)
{
	*found = (struct extent){.count = 1};
	if (parse_number(name, &found->start))
		return true;
	if (filter->path && !strcmp(name, "*")) {
		size_t size = 0;

		(void)elf_rawfile(filter->file.main->elf, &size);
		*found = (struct extent){.size = size};
		return true;
	}
	*found = filter->path ? find_in_file(&filter->file, name) : find_in_kernel(name);
	if (found->count > 1)
		diag_fail("%s: --filter: %s has several functions %s; give an offset and a size",
			  filter->event, filter->path ?: "the kernel", name);
	else if (!found->count)
		diag_fail("%s: --filter: %s has no function %s%s", filter->event,
			  filter->path ?: "the kernel", name,
			  filter->path ? ""
				       : " whose address you may see; for a program, add @FILE");
	return found->count == 1;
}

static bool translate(struct address_filter *filter, struct buffer *out)
{
	bool is_range = !strcmp(filter->action, "filter") || !strcmp(filter->action, "tracestop");
	struct extent start, end;

	if (!find_place(filter, filter->start, &start))
		return false;
	if (filter->end && !parse_number(filter->end, &start.size)) {
		if (!find_place(filter, filter->end, &end))
			return false;
		start.size = end.start < start.start ? 0 : end.start + end.size - start.start;
	}
	if (is_range && !start.size) {
		diag_fail("%s: --filter: the range from %s is empty; write START / SIZE, or "
			  "FIRST / LAST in the order of their addresses",
			  filter->event, filter->start);
		return false;
	}
	text_format(out, "%s%s 0x%" PRIx64, out->size ? "," : "",
		    strcmp(filter->action, "tracestop") ? filter->action : "stop", start.start);
	if (is_range || filter->end)
		text_format(out, "/0x%" PRIx64, start.size);
	if (filter->path)
		text_format(out, "@%s", filter->path);
	return true;
}

static const char *take_word(struct arena *arena, const char **at, const char *stops)
{
	const char *start = *at + strspn(*at, SPACE);
	size_t size = strcspn(start, stops);

	*at = start + size + strspn(start + size, SPACE);
	return arena_text(arena, start, size);
}

static bool is_action(const char *word)
{
	return !strcmp(word, "filter") || !strcmp(word, "start") || !strcmp(word, "stop") ||
	       !strcmp(word, "tracestop");
}

static bool open_file(struct address_filter *filter, const char *name)
{
	filter->path = realpath(name, NULL);
	if (!filter->path)
		diag_fail("%s: --filter: %s: %s", filter->event, name, strerror(errno));
	else if (strpbrk(filter->path, "," SPACE))
		diag_fail("%s: --filter: %s: the kernel cannot take a path with a space or a comma",
			  filter->event, filter->path);
	else
		return probed_file_open(&filter->file, filter->path, filter->event);
	return false;
}

static bool add_filter(struct arena *arena, const char *event, const char **at, struct buffer *out)
{
	struct address_filter filter = {.event = event, .action = take_word(arena, at, SPACE)};

	filter.start = take_word(arena, at, ",/@" SPACE);
	if (scan_char(at, '/'))
		filter.end = take_word(arena, at, ",@" SPACE);
	if (!is_action(filter.action) || !*filter.start || (filter.end && !*filter.end)) {
		diag_fail("%s: --filter: write filter, start, stop or tracestop, and then "
			  "FUNCTION [/ FUNCTION] [@ FILE]",
			  event);
		return false;
	}

	bool added = (!scan_char(at, '@') || open_file(&filter, take_word(arena, at, "," SPACE))) &&
		     translate(&filter, out);

	(void)scan_char(at, ',');
	probed_file_close(&filter.file);
	free(filter.path);
	return added;
}

bool evsel_add_address_filters(struct evlist *list, struct evsel *evsel, const char *text)
{
	struct arena *arena = &list->sources->arena;
	uint64_t most = pmu_number(evsel->config->pmu, 10, "nr_addr_filters"), count = 1;
	struct buffer filters = {0};
	bool added;

	buffer_put_string(&filters, evsel->filter ?: "");
	do
		added = add_filter(arena, evsel->name, &text, &filters);
	while (added && *text);
	evsel->filter = arena_text(arena, buffer_string(&filters), filters.size);
	buffer_free(&filters);
	for (const char *at = evsel->filter; *at; at++)
		count += *at == ',';
	if (added && count > most)
		diag_fail("%s: --filter: this PMU takes at most %" PRIu64 " address filters",
			  evsel->name, most);
	return added && count <= most;
}
