#include "sym/locate/locate.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"
#include "elf/same_code.h"
#include "sym/locate/file_mtime.h"

/* Why a candidate was rejected. The user is told the highest reason. */
enum failure {
	ABSENT = 1,
	UNREADABLE,
	WRONG_FILE,
};

struct search {
	struct locator *locator;
	const struct binary *binary;
	struct located best;
	enum failure failure;
	bool by_id_alone; /* nothing ties the candidates to the recorded path */
};

void locator_init(struct locator *locator, const struct resolver_options *options,
		  struct search_paths paths)
{
	*locator = (struct locator){.options = *options, .paths = paths};
	recorded_host_init(&locator->host);
}

void locator_free(struct locator *locator)
{
	intern_free(&locator->text);
}

const char *locator_text(struct locator *locator, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	uint32_t number = intern_add(&locator->text, span_of_string(text));

	return intern_text(&locator->text, number);
}

bool locator_sees_processes(const struct locator *locator)
{
	return !locator->options.symfs && recorded_host_release(&locator->host) != DIFFERENT;
}

static void note_failure(struct search *search, enum failure failure, const char *reason)
{
	if (failure > search->failure) {
		search->failure = failure;
		search->best.reason = reason;
	}
}

static unsigned candidate_rank(const struct elf_file *file, bool proven)
{
	return file ? 1 + !file->damaged + 2 * elf_file_has_code(file) + 4 * proven : 0;
}

static bool is_done(const struct search *search)
{
	const struct elf_file *file = search->best.file;

	return file && search->best.proven && !file->damaged && elf_file_has_code(file);
}

static void keep_if_better(struct search *search, struct elf_file *file, bool proven)
{
	if (candidate_rank(file, proven) <=
	    candidate_rank(search->best.file, search->best.proven)) {
		elf_file_close(file);
		return;
	}
	elf_file_close(search->best.file);
	search->best.file = file;
	search->best.proven = proven;
}

static const char *mismatch_reason(struct search *search, const struct elf_file *file)
{
	char recorded[BUILD_ID_TEXT_SIZE], found[BUILD_ID_TEXT_SIZE];

	return locator_text(search->locator,
			    "build id mismatch: recorded %s, but the file has %s; "
			    "give the recorded build with --symfs or --buildid-dir",
			    build_id_text(&search->binary->build_id, recorded),
			    file->id.size ? build_id_text(&file->id, found) : "none");
}

/* Machines made from one image share inode numbers, but not inode generations. */
static enum match compare_inodes(const struct search *search, const struct elf_file *file)
{
	const struct binary *binary = search->binary;
	const struct recorded_host *host = &search->locator->host;
	bool has_generations = binary->generation && file->generation;
	bool same_inode = binary->inode == file->status.st_ino &&
			  (file->renumbered ||
			   makedev(binary->major, binary->minor) == file->status.st_dev) &&
			  (!has_generations || (uint32_t)binary->generation == file->generation);

	if (!binary->inode)
		return NOT_RECORDED;
	if (same_inode && (has_generations || recorded_host_name(host) != DIFFERENT))
		return is_newer_than_recording(host, &file->status) ? DIFFERENT : SAME;
	if (recorded_host_name(host) == SAME && recorded_host_release(host) == SAME &&
	    (!file->renumbered || is_newer_than_recording(host, &file->status)))
		return DIFFERENT;
	return NOT_RECORDED;
}

/* `trusted`: the user named the file, or a live process has the same mapping of it. */
static void check_file_without_id(struct search *search, struct elf_file *file, bool trusted)
{
	enum match match = trusted ? SAME : compare_inodes(search, file);

	if (!recorded_host_can_run(&search->locator->host, file->header.e_machine)) {
		note_failure(
			search, WRONG_FILE,
			"the file is for another architecture; give the recorded one with --symfs");
	} else if (match == DIFFERENT) {
		note_failure(search, WRONG_FILE,
			     "the file was changed or replaced, and the recording has no build id; "
			     "if it is the same build, say so with --symfs /");
	} else if (match != SAME && search->locator->options.proven_files_only) {
		note_failure(
			search, WRONG_FILE,
			"the recording has no build id, and the file cannot be shown to be the "
			"mapped one; if it is, say so with --symfs /");
	} else {
		keep_if_better(search, file, match == SAME);
		return;
	}
	elf_file_close(file);
}

/* A file that shares its id must also be at the recorded path, and have been there at the time. */
static void check_file_with_id(struct search *search, struct elf_file *file, bool trusted)
{
	if (trusted || !elf_id_is_shared(file) ||
	    (!search->by_id_alone &&
	     !is_newer_than_recording(&search->locator->host, &file->status))) {
		keep_if_better(search, file, true);
		return;
	}
	note_failure(
		search, WRONG_FILE,
		"the file is newer than the recording, and BOLT gives all layouts one build id; "
		"if it is the same layout, say so with --symfs /");
	elf_file_close(file);
}

static void check_file(struct search *search, struct elf_file *file, bool trusted)
{
	if (!search->binary->build_id.size) {
		check_file_without_id(search, file, trusted);
	} else if (build_id_equal(&file->id, &search->binary->build_id)) {
		check_file_with_id(search, file, trusted);
	} else {
		if (file->damaged)
			note_failure(search, UNREADABLE, open_error_text(ENOEXEC));
		else
			note_failure(search, WRONG_FILE, mismatch_reason(search, file));
		elf_file_close(file);
	}
}

/* Frees `path`. */
static void try_path(struct search *search, char *path, bool trusted)
{
	struct elf_file *file = is_done(search) ? NULL : elf_file_open(path, dwelf_elf_begin);

	if (file)
		check_file(search, file, trusted);
	else if (!is_done(search) && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
		note_failure(search, UNREADABLE,
			     locator_text(search->locator, "%s", open_error_text(errno)));
	free(path);
}

/* For guessed paths, whose failures are not worth reporting. */
static void try_quietly(struct search *search, char *path, bool trusted)
{
	struct search before = *search;

	try_path(search, path, trusted);
	search->failure = before.failure;
	search->best.reason = before.best.reason;
}

/*
 * perf's cache keeps a file in PATH/ID, and links the id to one of those. If that PATH is another
 * program of this recording, its entry says nothing about ours.
 */
static bool cache_links_to_other_program(const struct search *search)
{
	const struct locator *locator = search->locator;
	char *link = build_id_path(locator->paths.cache, &search->binary->build_id, "");
	char *cache = realpath(locator->paths.cache, NULL), *entry = realpath(link, NULL);
	bool is_other = false;

	if (locator->binaries && cache && entry && strncmp(entry, cache, strlen(cache)) == 0 &&
	    strrchr(entry, '/') > entry + strlen(cache)) {
		const char *path = entry + strlen(cache), *own = strrchr(search->binary->path, '/');

		*strrchr(entry, '/') = '\0';
		is_other = own && *path == '/' &&
			   intern_find(&locator->binaries->paths, span_of_string(path)) !=
				   INTERN_ABSENT &&
			   !span_equal(span_of_string(strrchr(path, '/')),
				       span_of(own, (size_t)path_length_undeleted(own)));
	}
	free(link);
	free(cache);
	free(entry);
	return is_other;
}

/* Unlike debug_search_by_id(), this wants the code, so it tries executables first. */
static void try_build_id_directories(struct search *search)
{
	static const char *const in_cache[] = {"/elf", "/vdso", "", "/debug", ".debug"};
	const struct locator *locator = search->locator;
	const struct build_id *id = &search->binary->build_id;
	char *system = string_format("%s" DEBUG_DIRECTORY, locator->paths.root);
	const char *path = search->binary->path;
	char digits[BUILD_ID_TEXT_SIZE];

	if (locator->paths.cache)
		try_quietly(search,
			    string_format("%s/%.*s/%s/elf", locator->paths.cache,
					  path_length_undeleted(path), path,
					  build_id_text(id, digits)),
			    true);
	search->by_id_alone = true;

	bool uses_cache = locator->paths.cache && !cache_links_to_other_program(search);

	for (size_t i = 0; uses_cache && i < ARRAY_SIZE(in_cache); i++)
		try_quietly(search, build_id_path(locator->paths.cache, id, in_cache[i]), false);
	try_quietly(search, build_id_path(system, id, ""), false);
	try_quietly(search, build_id_path(system, id, ".debug"), false);
	if (*locator->paths.root)
		try_quietly(search, build_id_path(locator->paths.root, id, ".debug"), false);
	free(system);
}

static bool links_to(const char *link, const char *path)
{
	char target[PATH_MAX + sizeof(" (deleted)")];
	ssize_t size = readlink(link, target, sizeof(target) - 1);
	int length = path_length_undeleted(path);

	if (size < 0)
		return false;
	target[size] = '\0';
	return path_length_undeleted(target) == length && memcmp(target, path, length) == 0;
}

/* It is not known which container the process was in, so only a proven file counts. */
static void try_containers(struct search *search)
{
	const struct containers *containers = &search->locator->containers;

	for (size_t i = 0; i < containers->count && !is_done(search); i++) {
		struct search inside = {.locator = search->locator, .binary = search->binary};

		try_quietly(&inside, proc_root_path(containers->items[i].pid, search->binary->path),
			    false);
		if (inside.best.proven)
			keep_if_better(search, inside.best.file, true);
		else
			elf_file_close(inside.best.file);
	}
}

static void try_process(struct search *search, const struct process *process)
{
	const struct binary *binary = search->binary;

	if (!process || process->pid <= 0 || !locator_sees_processes(search->locator))
		return;
	address_space_for_each(mapping, &process->space) {
		if (mapping->binary != binary || is_done(search))
			continue;

		char *link = proc_map_files_path(process->pid, mapping->start, mapping->end);
		bool trusted = !binary->inode &&
			       recorded_host_name(&search->locator->host) != DIFFERENT &&
			       links_to(link, binary->path);

		try_quietly(search, link, trusted);
	}
	try_quietly(search, proc_root_path(process->pid, binary->path), false);

	char *program = string_format("/proc/%d/exe", process->pid);

	if (links_to(program, binary->path))
		try_quietly(search, program, false);
	else
		free(program);
}

static void try_own_vdso(struct search *search)
{
	const struct recorded_host *host = &search->locator->host;
	const struct build_id *id = &search->binary->build_id;
	struct elf_file *file =
		is_done(search) ? NULL : elf_file_from_bytes(own_vdso(), "[vdso]", NULL);

	if (file &&
	    (id->size ? build_id_equal(&file->id, id)
		      : recorded_host_release(host) == SAME && recorded_host_name(host) == SAME))
		keep_if_better(search, file, true);
	else
		elf_file_close(file);
	note_failure(search, WRONG_FILE,
		     "the recording does not show that it is from the running kernel; "
		     "run pinject --symbols where you record");
}

static void try_recorded_path(struct search *search)
{
	const char *root = search->locator->paths.root, *path = search->binary->path;
	int length = path_length_undeleted(path);

	if (path[0] != '/')
		return;
	try_path(search, string_format("%s%.*s", root, length, path), *root);
	if (*root && search->binary->build_id.size) {
		const char *name = strrchr(path, '/');

		try_quietly(search,
			    string_format("%s%.*s", root, length - (int)(name - path), name), true);
	}
}

static void try_servers(struct search *search)
{
	struct debuginfod *servers = search->locator->paths.servers;
	const struct build_id *id = &search->binary->build_id;

	if (!is_done(search))
		keep_if_better(search, debuginfod_fetch(servers, FETCH_EXECUTABLE, id), true);
	if (!search->best.file)
		keep_if_better(search, debuginfod_fetch(servers, FETCH_DEBUG_FILE, id), true);
}

struct located locate_binary(struct locator *locator, const struct binary *binary,
			     const struct process *process)
{
	struct search search = {.locator = locator, .binary = binary};

	note_failure(&search, ABSENT,
		     locator_text(locator,
				  "no such file%s%s; run pinject --symbols where you record%s",
				  *locator->paths.root ? " under " : "", locator->paths.root,
				  *locator->paths.root ? "" : ", or give a copy with --symfs"));
	if (binary->kind == BINARY_VDSO) {
		try_own_vdso(&search);
	} else {
		try_recorded_path(&search);
		try_process(&search, process);
		try_containers(&search);
	}
	if (binary->build_id.size && !is_done(&search))
		try_build_id_directories(&search);
	try_servers(&search);
	return search.best;
}

struct located locate_in_process(struct locator *locator, const struct binary *binary,
				 const struct process *process)
{
	struct search search = {.locator = locator, .binary = binary};

	try_process(&search, process);
	if (search.best.proven)
		return search.best;
	elf_file_close(search.best.file);
	return (struct located){0};
}

bool locate_is_transient(struct locator *locator, const struct binary *binary,
			 const struct process *process)
{
	return locator_sees_processes(locator) &&
	       (containers_add_process(&locator->containers, process->pid) ||
		binary->path[path_length_undeleted(binary->path)]);
}
