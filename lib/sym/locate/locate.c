#include "sym/locate/locate.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"
#include "sym/locate/file_mtime.h"

/* How much a reason explains. Of all the candidates' reasons, the weightiest is told. */
enum weight {
	ABSENT = 1,
	UNREADABLE,
	WRONG_FILE,
};

struct search {
	struct locator *locator;
	const struct binary *binary;
	struct located best;
	enum weight weight;
};

void locator_init(struct locator *locator, const struct resolver_options *options)
{
	const char *home = options->symfs ? options->symfs : getenv("HOME");

	*locator = (struct locator){.options = *options};
	origin_init(&locator->origin);
	locator->root = options->symfs ? options->symfs : "";
	if (options->buildid_dir)
		locator->cache = string_copy(options->buildid_dir);
	else if (home)
		locator->cache = string_format("%s/.debug", home);
	if (options->debuginfod)
		locator->servers = debuginfod_create();
}

void locator_free(struct locator *locator)
{
	free(locator->cache);
	debuginfod_destroy(locator->servers);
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
	return !locator->options.symfs && origin_release(&locator->origin) != DIFFERENT;
}

static void explain(struct search *search, enum weight weight, const char *reason)
{
	if (weight > search->weight) {
		search->weight = weight;
		search->best.reason = reason;
	}
}

static unsigned worth(const struct elf_file *file, bool proven)
{
	return file ? 1 + !file->damaged + 2 * elf_file_has_code(file) + 4 * proven : 0;
}

static bool is_over(const struct search *search)
{
	const struct elf_file *file = search->best.file;

	return file && search->best.proven && !file->damaged && elf_file_has_code(file);
}

static void offer(struct search *search, struct elf_file *file, bool proven)
{
	if (worth(file, proven) <= worth(search->best.file, search->best.proven)) {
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

/* Machines made from one image number their files alike, but not their files' generations. */
static enum likeness compare_inodes(const struct search *search, const struct elf_file *file)
{
	const struct binary *binary = search->binary;
	const struct origin *origin = &search->locator->origin;
	bool has_generations = binary->generation && file->generation;
	bool same_inode = binary->inode == file->status.st_ino &&
			  (file->renumbered ||
			   makedev(binary->major, binary->minor) == file->status.st_dev) &&
			  (!has_generations || (uint32_t)binary->generation == file->generation);

	if (!binary->inode)
		return NOT_RECORDED;
	if (same_inode && (has_generations || origin_host(origin) != DIFFERENT))
		return is_newer_than_recording(origin, &file->status) ? DIFFERENT : SAME;
	if (origin_host(origin) == SAME && origin_release(origin) == SAME &&
	    (!file->renumbered || is_newer_than_recording(origin, &file->status)))
		return DIFFERENT;
	return NOT_RECORDED;
}

/*
 * `vouched`: the user pointed to the file, or a live process maps it just as the recorded one did.
 */
static void judge_without_id(struct search *search, struct elf_file *file, bool vouched)
{
	enum likeness likeness = vouched ? SAME : compare_inodes(search, file);

	if (!origin_runs(&search->locator->origin, file->header.e_machine)) {
		explain(search, WRONG_FILE,
			"the file is for another architecture; give the recorded one with --symfs");
	} else if (likeness == DIFFERENT) {
		explain(search, WRONG_FILE,
			"the file was changed or replaced, and the recording has no build id; "
			"if it is the same build, say so with --symfs /");
	} else if (likeness != SAME && search->locator->options.proven_files_only) {
		explain(search, WRONG_FILE,
			"the recording has no build id, and the file cannot be shown to be the "
			"mapped one; if it is, say so with --symfs /");
	} else {
		offer(search, file, likeness == SAME);
		return;
	}
	elf_file_close(file);
}

static void judge(struct search *search, struct elf_file *file, bool vouched)
{
	if (!search->binary->build_id.size) {
		judge_without_id(search, file, vouched);
	} else if (build_id_equal(&file->id, &search->binary->build_id)) {
		offer(search, file, true);
	} else {
		if (file->damaged)
			explain(search, UNREADABLE, open_error_text(ENOEXEC));
		else
			explain(search, WRONG_FILE, mismatch_reason(search, file));
		elf_file_close(file);
	}
}

/* Takes over `path`. */
static void try_path(struct search *search, char *path, bool vouched)
{
	struct elf_file *file = is_over(search) ? NULL : elf_file_open(path, dwelf_elf_begin);

	if (file)
		judge(search, file, vouched);
	else if (!is_over(search) && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
		explain(search, UNREADABLE,
			locator_text(search->locator, "%s", open_error_text(errno)));
	free(path);
}

/* Trouble with a file that was merely worth a look explains nothing. */
static void try_quietly(struct search *search, char *path, bool vouched)
{
	struct search before = *search;

	try_path(search, path, vouched);
	search->weight = before.weight;
	search->best.reason = before.best.reason;
}

static void try_stores(struct search *search)
{
	static const char *const in_cache[] = {"/elf", "/vdso", "", "/debug", ".debug"};
	const struct locator *locator = search->locator;
	const struct build_id *id = &search->binary->build_id;
	char *system = string_format("%s" DEBUG_DIRECTORY, locator->root);

	for (size_t i = 0; locator->cache && i < ARRAY_SIZE(in_cache); i++)
		try_quietly(search, build_id_path(locator->cache, id, in_cache[i]), false);
	try_quietly(search, build_id_path(system, id, ""), false);
	try_quietly(search, build_id_path(system, id, ".debug"), false);
	if (*locator->root)
		try_quietly(search, build_id_path(locator->root, id, ".debug"), false);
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

/* The process may have been in any of them or in none, so only a proven file counts. */
static void try_containers(struct search *search)
{
	const struct containers *containers = &search->locator->containers;

	for (size_t i = 0; i < containers->count && !is_over(search); i++) {
		struct search inside = {.locator = search->locator, .binary = search->binary};

		try_quietly(&inside, proc_root_path(containers->items[i].pid, search->binary->path),
			    false);
		if (inside.best.proven)
			offer(search, inside.best.file, true);
		else
			elf_file_close(inside.best.file);
	}
}

static void try_process(struct search *search, const struct process *process)
{
	const struct binary *binary = search->binary;

	if (!process || process->pid <= 0 || !locator_sees_processes(search->locator))
		return;
	vector_for_each(mapping, &process->space.mappings) {
		if (mapping->binary != binary || is_over(search))
			continue;

		char *link = proc_map_files_path(process->pid, mapping->start, mapping->end);
		bool vouched = !binary->inode &&
			       origin_host(&search->locator->origin) != DIFFERENT &&
			       links_to(link, binary->path);

		try_quietly(search, link, vouched);
	}
	/* Only a privileged reader may open map_files. */
	try_quietly(search, proc_root_path(process->pid, binary->path), false);

	char *program = string_format("/proc/%d/exe", process->pid);

	if (links_to(program, binary->path))
		try_quietly(search, program, false);
	else
		free(program);
}

static void try_own_vdso(struct search *search)
{
	const struct origin *origin = &search->locator->origin;
	const struct build_id *id = &search->binary->build_id;
	struct elf_file *file =
		is_over(search) ? NULL : elf_file_from_bytes(own_vdso(), "[vdso]", NULL);

	if (file && (id->size ? build_id_equal(&file->id, id)
			      : origin_release(origin) == SAME && origin_host(origin) == SAME))
		offer(search, file, true);
	else
		elf_file_close(file);
	explain(search, WRONG_FILE,
		"the recording does not show that it is from the running kernel; "
		"run pinject --symbols where you record");
}

static void try_recorded_path(struct search *search)
{
	const char *root = search->locator->root, *path = search->binary->path;
	int length = path_length_undeleted(path);

	if (path[0] != '/')
		return;
	try_path(search, string_format("%s%.*s", root, length, path), *root);
	if (*root && search->binary->build_id.size) {
		const char *name = strrchr(path, '/');

		try_quietly(search,
			    string_format("%s%.*s", root, length - (int)(name - path), name),
			    false);
	}
}

static void try_servers(struct search *search)
{
	struct debuginfod *servers = search->locator->servers;
	const struct build_id *id = &search->binary->build_id;

	if (!is_over(search))
		offer(search, debuginfod_fetch(servers, FETCH_EXECUTABLE, id), true);
	if (!search->best.file)
		offer(search, debuginfod_fetch(servers, FETCH_DEBUG_FILE, id), true);
}

struct located locate_binary(struct locator *locator, const struct binary *binary,
			     const struct process *process)
{
	struct search search = {.locator = locator, .binary = binary};

	explain(&search, ABSENT,
		locator_text(locator, "no such file%s%s; run pinject --symbols where you record%s",
			     *locator->root ? " under " : "", locator->root,
			     *locator->root ? "" : ", or give a copy with --symfs"));
	if (binary->build_id.size)
		try_stores(&search);
	if (binary->kind == BINARY_VDSO) {
		try_own_vdso(&search);
	} else {
		try_recorded_path(&search);
		try_process(&search, process);
		try_containers(&search);
	}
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

bool locate_is_fleeting(struct locator *locator, const struct binary *binary,
			const struct process *process)
{
	return locator_sees_processes(locator) &&
	       (containers_meet(&locator->containers, process->pid) ||
		binary->path[path_length_undeleted(binary->path)]);
}
