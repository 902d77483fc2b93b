#include "probe/search.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/diag.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "elf/demangle.h"
#include "sys/fs.h"

#define LONGEST_IDENTIFIER 56 /* tracefs allows 63; the rest is for a suffix such as _1 */

static const char *identifier(struct arena *arena, const char *prefix, const char *text)
{
	char *name = arena_format(arena, "%s%.*s",
				  !*prefix && isdigit((unsigned char)*text) ? "at_" : prefix,
				  LONGEST_IDENTIFIER, text);

	for (char *letter = name; *letter; letter++) {
		if (!isalnum((unsigned char)*letter))
			*letter = '_';
	}
	return name;
}

static struct probe *add_probe(struct probe_search *search, const char *event, const char *system,
			       const char *name)
{
	struct arena *arena = search->probes->arena;
	struct probe *probe = arena_new(arena, struct probe);

	probe->event = event;
	probe->system = system;
	probe->name = identifier(
		arena, "", search->on_return ? arena_format(arena, "%s__return", name) : name);
	probe->path = search->path;
	probe->on_return = search->on_return;
	vector_push(&search->probes->all, probe);
	return probe;
}

/* Takes ownership of `fetches`, which holds an SDT note's arguments. */
static bool add_site(struct probe_search *search, struct probe *probe, const char *place,
		     struct fetch_context context, fetch_list fetches)
{
	bool added = true;

	context.arena = search->probes->arena;
	context.event = search->event;
	context.file = search->path ? &search->file : NULL;
	vector_for_each(word, &search->fetch_words)
		added = added &&
			fetch_from_user(&context, arena_text(context.arena, *word, strlen(*word)),
					&fetches);
	vector_for_each(site, &probe->sites) {
		if (!strcmp(site->place, place)) {
			vector_free(&fetches);
			return added;
		}
	}
	vector_push(&probe->sites, (struct probe_site){.place = place, .fetches = fetches});
	return added;
}

bool sdt_matches(const struct sdt_note *note, const char *glob)
{
	char *full = string_format("%s:%s", note->provider, note->name);
	bool matches = !fnmatch(glob, strchr(glob, ':') ? full : note->name, 0);

	free(full);
	return matches;
}

static bool add_sdt_site(struct probe_search *search, struct probe *probe,
			 const struct sdt_note *note)
{
	struct arena *arena = search->probes->arena;
	fetch_list own = {0}, fetches = {0};
	uint64_t offset, semaphore = 0;

	if (!probed_file_offset(&search->file, note->address, PF_X, &offset))
		return true;
	if (note->semaphore &&
	    !probed_file_offset(&search->file, note->semaphore, PF_W, &semaphore)) {
		diag_fail(
			"%s: its semaphore is not in the file's data, where the kernel could raise it; "
			"define it in the section .probes",
			search->event);
		return false;
	}
	probe->semaphore_has_alias |= semaphore && probed_file_has_alias(&search->file, semaphore);
	fetch_from_sdt_note(arena, &search->file, note, offset, &own);
	vector_for_each(fetch, &own)
		vector_push(&fetches, *fetch);

	const char *place =
		semaphore ? arena_format(arena, ":%#" PRIx64 "(%#" PRIx64 ")", offset, semaphore)
			  : arena_format(arena, ":%#" PRIx64, offset);
	bool added = add_site(search, probe, place, (struct fetch_context){.sdt_arguments = &own},
			      fetches);

	vector_free(&own);
	return added;
}

static bool add_sdt_event(struct probe_search *search, const struct sdt_note *first)
{
	struct arena *arena = search->probes->arena;
	const char *name = search->event;

	if (is_glob(search->target) || !strchr(search->target, ':'))
		name = arena_format(arena, "%s%s:%s", search->prefix, first->provider, first->name);

	struct probe *probe = add_probe(
		search, name, identifier(arena, MARKER_PREFIX, first->provider), first->name);

	vector_for_each(note, &search->file.sdt_notes) {
		if (sdt_same_event(note, first) && !add_sdt_site(search, probe, note))
			return false;
	}
	if (!probe->sites.count)
		diag_fail("%s: the file has the marker's note but not its code; "
			  "name the program itself, not its debug file",
			  name);
	return probe->sites.count > 0;
}

bool probe_search_sdt(struct probe_search *search)
{
	struct arena *arena = search->probes->arena;
	struct suggestions suggestions = {.wanted = search->target};
	bool found = false;

	vector_for_each(note, &search->file.sdt_notes) {
		if (!sdt_matches(note, search->target) || !sdt_is_first_site(&search->file, note))
			continue;
		if (!add_sdt_event(search, note))
			return false;
		found = true;
	}
	if (found)
		return true;
	vector_for_each(note, &search->file.sdt_notes)
		suggest_add(&suggestions, arena_format(arena, "%s:%s", note->provider, note->name));
	suggest_report(&suggestions, search->event, "no such marker",
		       search->file.sdt_notes.count
			       ? "--list sdt:PATH shows the file's markers"
			       : "the file has none, so use uprobe:PATH:FUNCTION");
	return false;
}

static void report_unknown_marker(const struct probe_search *search, strlist *seen)
{
	struct arena *arena = search->probes->arena;
	struct suggestions suggestions = {
		.wanted = arena_format(arena, MARKER_PREFIX "%s", search->target)};

	strlist_sort(seen);
	vector_for_each(name, seen) {
		if (name == seen->items || strcmp(*name, name[-1]))
			suggest_add(&suggestions, arena_format(arena, MARKER_PREFIX "%s", *name));
	}
	suggest_report(
		&suggestions, search->event,
		"no such marker in the command, the attached processes, their libraries or perf's build-id cache",
		"--list sdt shows theirs; for another file, write sdt:PATH:PROVIDER:NAME");
}

bool probe_search_marker_files(struct probe_search *search)
{
	strlist seen = {0},
		paths = marker_files_find(&search->probes->targets, search->target, &seen);
	bool found = paths.count > 0;

	if (!found)
		report_unknown_marker(search, &seen);
	for (size_t i = 0; found && i < paths.count; i++) {
		search->path = arena_format(search->probes->arena, "%s", paths.items[i]);
		found = probed_file_open(&search->file, search->path, search->event) &&
			probe_search_sdt(search);
		probed_file_close(&search->file);
	}
	search->path = NULL;
	strlist_free(&paths);
	strlist_free(&seen);
	return found;
}

static bool is_function(const struct probed_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

/* The demangled name, in `scratch`; or NULL. Parts that the compiler split off get none. */
static const char *plain_name(const struct probed_symbol *symbol, struct buffer *scratch)
{
	if (symbol->name[0] != '_' || strstr(symbol->name, ".cold") ||
	    strstr(symbol->name, ".part."))
		return NULL;

	const char *plain = demangle(symbol->name, scratch);

	return plain == symbol->name ? NULL : plain;
}

static bool has_plain_name(const struct probed_symbol *symbol, const char *name)
{
	struct buffer scratch = {0};
	const char *plain = plain_name(symbol, &scratch);
	bool has = plain && !strcmp(plain, name);

	buffer_free(&scratch);
	return has;
}

static void report_unknown_function(struct probe_search *search, const char *name)
{
	struct suggestions suggestions = {.wanted = name};

	vector_for_each(symbol, &search->file.symbols) {
		if (!is_function(symbol))
			continue;

		struct buffer scratch = {0};
		char *bare = memory_copy(span_of(symbol->name, symbol->name_size));

		suggest_add(&suggestions, plain_name(symbol, &scratch) ?: bare);
		buffer_free(&scratch);
		free(bare);
	}
	suggest_report(
		&suggestions, search->event, "the file defines no such function",
		"it may be inlined, stripped or in a library; --list uprobe:PATH shows the rest");
}

static bool add_code_site(struct probe_search *search, struct probe *probe, uint64_t address,
			  bool at_entry)
{
	uint64_t offset;

	if (!probed_file_offset(&search->file, address, PF_X, &offset)) {
		diag_fail("%s: %#" PRIx64
			  " is not in the file's code; give an address as nm prints it",
			  search->event, address);
		return false;
	}
	return add_site(search, probe, arena_format(search->probes->arena, ":%#" PRIx64, offset),
			(struct fetch_context){.at_entry = at_entry && !search->on_return},
			(fetch_list){0});
}

static bool add_function_site(struct probe_search *search, struct probe *probe,
			      const struct probed_symbol *symbol, uint64_t offset)
{
	const char *problem = NULL;

	if (symbol->type == STT_GNU_IFUNC)
		problem =
			"this is an indirect function, whose symbol only chooses among versions; "
			"probe the version in use, which --list uprobe:PATH shows given debug symbols";
	else if (offset && search->on_return)
		problem = "a return probe must sit at the function's entry; leave out the offset";
	else if (symbol->size && offset >= symbol->size)
		problem =
			"the offset lies past the function's end; give that of one of its instructions";
	else if (search->on_return && strchr(symbol->name, '.') && probed_file_is_go(&search->file))
		problem = "a return probe would crash a Go program when its stack moves; "
			  "put uprobes on the return instructions";
	if (problem)
		diag_fail("%s: %s", search->event, problem);
	return !problem && add_code_site(search, probe, symbol->address + offset, !offset);
}

static bool add_functions(struct probe_search *search, struct probe *probe, const char *name,
			  uint64_t offset, bool by_plain_name)
{
	vector_for_each(symbol, &search->file.symbols) {
		if (!is_function(symbol))
			continue;
		if (by_plain_name ? !has_plain_name(symbol, name)
				  : !probed_symbol_is(symbol, span_of_string(name)))
			continue;
		if (!add_function_site(search, probe, symbol, offset))
			return false;
	}
	return true;
}

bool probe_search_functions(struct probe_search *search)
{
	struct arena *arena = search->probes->arena;
	const char *name = search->target, *plus = strrchr(name, '+');
	const char *base = strrchr(search->path, '/') + 1;
	uint64_t address, offset = 0;

	if (plus && parse_number(plus + 1, &offset))
		name = arena_text(arena, name, (size_t)(plus - name));
	else
		offset = 0;

	const char *system =
		identifier(arena, "probe_", arena_text(arena, base, strcspn(base, ".-")));
	struct probe *probe = add_probe(search, search->event, system, name);

	if (parse_number(name, &address))
		return add_code_site(search, probe, address + offset, !offset);
	probed_file_load_symbols(&search->file);
	if (!add_functions(search, probe, name, offset, false) ||
	    (!probe->sites.count && !add_functions(search, probe, name, offset, true)))
		return false;
	if (!probe->sites.count)
		report_unknown_function(search, name);
	return probe->sites.count > 0;
}

bool probe_search_kernel(struct probe_search *search)
{
	const char *colon = strchr(search->target, ':'), *name = colon ? colon + 1 : search->target;
	struct probe *probe =
		add_probe(search, search->event, "probe",
			  arena_text(search->probes->arena, name, strcspn(name, "+")));

	return add_site(search, probe, search->target, (struct fetch_context){0}, (fetch_list){0});
}
