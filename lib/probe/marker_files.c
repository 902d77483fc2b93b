#include "probe/marker_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/io.h"
#include "elf/file.h"
#include "elf/notes.h"
#include "elf/process.h"
#include "probe/marker_cache.h"

struct finder {
	const char *glob;
	strlist found, *seen;
	struct intern tried; /* of device and inode */
};

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

char *find_in_path(const char *name)
{
	if (strchr(name, '/'))
		return is_file(name) ? string_copy(name) : NULL;
	for (const char *folder = getenv("PATH"); folder && *folder;) {
		size_t size = strcspn(folder, ":");
		char *path = string_format("%.*s/%s", (int)size, folder, name);

		if (size && is_file(path))
			return path;
		free(path);
		folder += size + (folder[size] == ':');
	}
	return NULL;
}

static void try_file(struct finder *finder, const char *path)
{
	struct stat status;
	size_t tried = finder->tried.keys.count;

	if (stat(path, &status) != 0 ||
	    intern_add(&finder->tried, span_of((uint64_t[]){status.st_dev, status.st_ino},
					       2 * sizeof(uint64_t))) < tried)
		return;

	struct elf_file *file = elf_file_open(path, NULL);
	sdt_note_list notes = file ? elf_sdt_notes(file->elf) : (sdt_note_list){0};
	bool matches = false;

	vector_for_each(note, &notes) {
		char *name = string_format("%s:%s", note->provider, note->name);

		matches |= !fnmatch(finder->glob, name, 0);
		vector_push(finder->seen, name);
	}
	if (matches)
		vector_push(&finder->found, string_copy(path));
	vector_free(&notes);
	elf_file_close(file);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* A path may lead elsewhere by now, or in another mount namespace; map_files never does. */
static void try_process(struct finder *finder, int pid)
{
	char *maps = fs_text(AT_FDCWD, "/proc/%d/maps", pid), *rest = maps;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');
		uint64_t start = strtoull(line, &line, 16);
		uint64_t end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;

		if (!path || strlen(line) < 4 || line[3] != 'x')
			continue;

		char *mapped = proc_map_files_path(pid, start, end);
		char *in_root = proc_root_path(pid, path);
		const char *exact = is_file(mapped) ? mapped : in_root;

		try_file(finder, is_same_file(path, exact) ? path : exact);
		free(mapped);
		free(in_root);
	}
	free(maps);
}

/* The program's dynamic loader if that is one of the system's, or NULL. The caller frees it. */
static char *loader_of(const char *program)
{
	struct elf_file *file = elf_file_open(program, NULL);
	char *loader = NULL;
	GElf_Phdr segment;
	struct stat status;

	for (int i = 0; file && !loader && gelf_getphdr(file->elf, i, &segment); i++) {
		struct cursor image = cursor_over(file->image);

		cursor_skip(&image, segment.p_offset);
		if (segment.p_type == PT_INTERP)
			loader = memory_copy(cursor_text(&image, segment.p_filesz));
	}
	elf_file_close(file);
	if (loader && !fnmatch("/*/ld[-.6]*", loader, 0) && stat(loader, &status) == 0 &&
	    status.st_uid == 0)
		return loader;
	free(loader);
	return NULL;
}

/* What `ld.so --list` prints. It knows the search rules, and runs none of the program's code. */
static void ask_loader(char *loader, char *program, struct buffer *text)
{
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return;

	bool started = !posix_spawn_file_actions_init(&actions);

	if (started) {
		started = !posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) &&
			  !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
							    O_WRONLY, 0) &&
			  !posix_spawn(&child, loader, &actions, NULL,
				       (char *[]){loader, "--list", program, NULL}, environ);
		(void)posix_spawn_file_actions_destroy(&actions);
	}
	(void)close(ends[1]);
	for (ssize_t size; (size = read(ends[0], buffer_reserve(text, BUFSIZ), BUFSIZ)) > 0;)
		text->size += (size_t)size;
	(void)close(ends[0]);
	if (started)
		(void)waitpid(child, NULL, 0);
}

/* The loader's lines are "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". */
static void try_program(struct finder *finder, const char *path)
{
	/* $ORIGIN is the folder of the real file, not that of a link to it. */
	char *real = realpath(path, NULL), *loader = real ? loader_of(real) : NULL;
	struct buffer text = {0};

	try_file(finder, path);
	if (loader)
		ask_loader(loader, real, &text);

	char *rest = (char *)buffer_string(&text);

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (!address || address == line)
			continue;
		address[-1] = '\0';
		try_file(finder, arrow ? arrow + strlen(" => ") : line + strspn(line, "\t"));
	}
	buffer_free(&text);
	free(loader);
	free(real);
}

/* A script's first line names its interpreter, perhaps after env. */
static void try_command_word(struct finder *finder, const char *word, bool may_be_script)
{
	char *path = find_in_path(word), head[256] = "", *rest = head + 2;
	struct stat status;
	int fd = path && access(path, X_OK) == 0 ? open_regular_file(path, &status) : -1;

	if (fd >= 0) {
		bool is_script = read(fd, head, sizeof(head) - 1) > 2 && !strncmp(head, "#!", 2);

		(void)close(fd);
		head[strcspn(head, "\n")] = '\0';
		if (!is_script)
			try_program(finder, path);
		for (char *part; is_script && may_be_script && (part = strsep(&rest, " \t"));)
			try_command_word(finder, part, false);
	}
	free(path);
}

static void try_tasks(struct finder *finder, const number_set *tasks)
{
	for (size_t i = 0; tasks && i < tasks->count; i++)
		try_process(finder, tasks->items[i]);
}

strlist marker_files_find(const struct probe_targets *targets, const char *glob, strlist *seen)
{
	struct finder finder = {.glob = glob, .seen = seen};

	try_tasks(&finder, targets->pids);
	try_tasks(&finder, targets->tids);
	for (char *const *word = targets->command; word && *word && !finder.found.count; word++)
		try_command_word(&finder, *word, true);
	if (!finder.found.count) {
		strlist cached = marker_cache_files();

		vector_for_each(path, &cached)
			try_file(&finder, *path);
		strlist_free(&cached);
	}
	intern_free(&finder.tried);
	return finder.found;
}
