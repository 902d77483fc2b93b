#include "probe/parse.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "base/text.h"
#include "stream/event_name.h"

#define SPACES " \t\n\v\f\r"
#define NAME_COLUMN 48

static const struct kind {
	const char *prefix, *form;
	bool (*search)(struct probe_search *search);
	bool on_return;
} kinds[] = {
	{"sdt:", "PATH:PROVIDER:NAME", probe_search_sdt, false},
	{MARKER_PREFIX, "PROVIDER:NAME", probe_search_marker_files, false},
	{"uprobe:", "PATH:FUNCTION", probe_search_functions, false},
	{"uretprobe:", "PATH:FUNCTION", probe_search_functions, true},
	{"kprobe:", "FUNCTION", probe_search_kernel, false},
	{"kretprobe:", "FUNCTION", probe_search_kernel, true},
};

static const struct kind *kind_of(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strncmp(text, kinds[i].prefix, strlen(kinds[i].prefix)))
			return &kinds[i];
	}
	return NULL;
}

bool probe_starts(const char *text)
{
	return kind_of(text) && kind_of(text)->search != probe_search_marker_files;
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Links are left for the kernel to follow: resolving /proc/PID/root would leave the container. */
static const char *find_file(struct arena *arena, const char *name)
{
	if (is_file(name))
		return strchr(name, '/') ? name : arena_format(arena, "./%s", name);

	char *path = find_in_path(name);
	const char *kept = path ? arena_format(arena, "%s", path) : NULL;

	free(path);
	return kept;
}

/* A path may hold colons, so it ends at the first one that follows the name of a file. */
static const char *take_path(struct arena *arena, const char *event, const char **at)
{
	for (const char *end = strchrnul(*at, ':');; end = strchrnul(end + 1, ':')) {
		const char *path = find_file(arena, arena_text(arena, *at, (size_t)(end - *at)));

		if (path) {
			*at = end + (*end == ':');
			return path;
		}
		if (!*end)
			break;
	}
	diag_fail("%s: no file %.*s; give the path of a program or library", event,
		  (int)strcspn(*at, ":"), *at);
	return NULL;
}

/* Stops before ":MODIFIERS". In "ns::up" or a marker's "PROVIDER:up", "up" is not modifiers. */
static const char *take_target(struct arena *arena, const char **at, bool is_sdt)
{
	const char *start = *at, *end = start + strcspn(start, ",{}/#" SPACES);
	const char *colon = memrchr(start, ':', (size_t)(end - start));

	if (colon && colon > start && colon[-1] != ':' && *end != '/' &&
	    colon + 1 + strspn(colon + 1, MODIFIER_LETTERS) == end &&
	    !(is_sdt && colon == strchr(start, ':')))
		end = colon;
	*at = end;
	return arena_text(arena, start, (size_t)(end - start));
}

static strlist take_fetch_words(const char **at)
{
	strlist words = {0};
	size_t size;

	while (*at += strspn(*at, SPACES), (size = strcspn(*at, ",{}" SPACES))) {
		vector_push(&words, memory_copy(span_of(*at, size)));
		*at += size;
	}
	return words;
}

bool probe_parse_target(struct probe_search *search, const char **at)
{
	struct arena *arena = search->probes->arena;
	const char *start = *at;
	const struct kind *kind = kind_of(start);

	*at += strlen(kind->prefix);
	search->on_return = kind->on_return;
	if (kind->search != probe_search_kernel && kind->search != probe_search_marker_files &&
	    !(search->path = take_path(arena, search->event, at)))
		return false;
	search->prefix = arena_text(arena, start, (size_t)(*at - start));
	search->target = take_target(arena, at,
				     kind->search == probe_search_sdt ||
					     kind->search == probe_search_marker_files);
	if (!*search->target)
		diag_fail("%s: incomplete probe; write %s%s", search->event, kind->prefix,
			  kind->form);
	return *search->target != '\0';
}

bool probe_parse_finish(struct probe_search *search, const char **at)
{
	search->fetch_words = take_fetch_words(at);

	bool found =
		(!search->path || probed_file_open(&search->file, search->path, search->event)) &&
		kind_of(search->prefix)->search(search);

	if (search->path)
		probed_file_close(&search->file);
	strlist_free(&search->fetch_words);
	return found;
}

static void describe_sdt_event(struct arena *arena, struct probed_file *file,
			       const struct sdt_note *first, struct buffer *out)
{
	fetch_list fetches = {0};
	size_t sites = 0;

	vector_for_each(note, &file->sdt_notes)
		sites += sdt_same_event(note, first);
	text_format(out, "  marker, %zu site%s%s", sites, sites == 1 ? "" : "s",
		    first->semaphore ? ", semaphore" : "");
	fetch_from_sdt_note(arena, file, first, 0, &fetches);
	vector_for_each(fetch, &fetches)
		text_format(out, "%s %s:%s", fetch == fetches.items ? "," : "", fetch->name,
			    fetch->source ? fetch->type : "unreachable");
	vector_free(&fetches);
}

static void put_name(struct buffer *out, const char *prefix, const char *name)
{
	size_t start = out->size;

	text_escaped(out, span_of_string(prefix));
	text_escaped(out, span_of_string(name));
	buffer_fill(out, ' ', NAME_COLUMN - min_u64(out->size - start, NAME_COLUMN));
}

static void list_sdt_events(struct arena *arena, struct probed_file *file, const char *prefix,
			    const char *glob, struct buffer *out)
{
	vector_for_each(note, &file->sdt_notes) {
		if (!sdt_is_first_site(file, note) ||
		    (!sdt_matches(note, glob) && strcmp(note->provider, glob)))
			continue;
		put_name(out, prefix, arena_format(arena, "%s:%s", note->provider, note->name));
		describe_sdt_event(arena, file, note, out);
		if (!strcmp(prefix, MARKER_PREFIX)) {
			buffer_put_string(out, ", in ");
			text_escaped(out, span_of_string(file->main->path));
		}
		buffer_put_byte(out, '\n');
	}
}

static void list_functions(struct probed_file *file, const char *prefix, const char *glob,
			   struct buffer *out)
{
	strlist names = {0};

	probed_file_load_symbols(file);
	vector_for_each(symbol, &file->symbols) {
		if (symbol->type == STT_FUNC)
			vector_push(&names, memory_copy(span_of(symbol->name, symbol->name_size)));
	}
	strlist_sort(&names);
	vector_for_each(name, &names) {
		if (fnmatch(glob, *name, 0) || (name > names.items && !strcmp(*name, name[-1])))
			continue;
		put_name(out, prefix, *name);
		buffer_put_string(out, "  function\n");
	}
	strlist_free(&names);
}

bool probe_describe(struct arena *arena, const char *pattern, struct buffer *out)
{
	const struct kind *kind = kind_of(pattern);
	const char *glob = pattern + strlen(kind->prefix);
	struct probed_file file;

	if (kind->search == probe_search_kernel) {
		diag_fail("%s: kernel functions are not listed here; see /proc/kallsyms", pattern);
		return false;
	}

	const char *path = take_path(arena, pattern, &glob);

	if (!path)
		return false;

	const char *prefix =
		arena_format(arena, "%.*s:", (int)(glob - pattern) - (glob[-1] == ':'), pattern);
	bool opened = probed_file_open(&file, path, pattern);

	if (opened && kind->search == probe_search_sdt)
		list_sdt_events(arena, &file, prefix, *glob ? glob : "*", out);
	else if (opened)
		list_functions(&file, prefix, *glob ? glob : "*", out);
	probed_file_close(&file);
	return opened;
}

void probe_describe_markers(struct probes *probes, const char *glob, struct buffer *out)
{
	strlist seen = {0}, paths = marker_files_find(&probes->targets, glob, &seen);
	struct probed_file file;

	vector_for_each(path, &paths) {
		if (probed_file_load(&file, *path))
			list_sdt_events(probes->arena, &file, MARKER_PREFIX, glob, out);
		probed_file_close(&file);
	}
	strlist_free(&paths);
	strlist_free(&seen);
}
