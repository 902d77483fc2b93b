#include "sym/locate/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"

#define LIBRARY "libdebuginfod.so.1"
#define DEFAULT_TIMEOUT "10"

typedef int find_function(void *client, const unsigned char *id, int id_size, char **path);
typedef int progress_function(void *client, long done, long total);

struct debuginfod {
	bool started, given_up;
	void *client;
	find_function *find[2];
	void (*end)(void *client);
};

/* Global because the library's progress callback has no context. Requests must not overlap. */
static struct {
	uint64_t timeout_ns, deadline;
	long done;
	bool expired;
} request;

/* The library's own time-out does not cover a connection that never completes. */
static int watch_progress(void *client, long done, long total)
{
	(void)client;
	(void)total;
	if (done != request.done) {
		request.done = done;
		request.deadline = monotonic_ns() + request.timeout_ns;
	}
	diag_progress("fetching from debuginfod", done > 0 ? (uint64_t)done : 0, 0);
	request.expired = request.timeout_ns && monotonic_ns() > request.deadline;
	return request.expired;
}

static void give_up(struct debuginfod *servers, const char *why)
{
	diag_warn("debuginfod: %s; going on without it", why);
	servers->given_up = true;
}

static void start(struct debuginfod *servers)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	servers->started = true;
	if (!urls || !*urls) {
		give_up(servers, "DEBUGINFOD_URLS names no server");
		return;
	}
	(void)setenv("DEBUGINFOD_TIMEOUT", DEFAULT_TIMEOUT, false);
	(void)setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);

	const char *timeout = getenv("DEBUGINFOD_TIMEOUT");
	long seconds = timeout ? strtol(timeout, NULL, 10) : 0;
	/* A static program has no dynamic loader of its own to run the library with. */
	void *library = getauxval(AT_BASE) ? dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE) : NULL;

	if (!library) {
		give_up(servers, "cannot load " LIBRARY);
		return;
	}

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*watch)(void *, progress_function *) = dlsym(library, "debuginfod_set_progressfn");

	servers->find[FETCH_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	servers->find[FETCH_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	servers->end = dlsym(library, "debuginfod_end");
	if (begin && watch && servers->find[0] && servers->find[1] && servers->end)
		servers->client = begin();
	if (!servers->client || !watch) {
		give_up(servers, "cannot start its client");
		return;
	}
	watch(servers->client, watch_progress);
	request.timeout_ns = seconds > 0 ? ((uint64_t)seconds + 2) * NS_PER_SECOND : 0;
}

struct debuginfod *debuginfod_create(void)
{
	return memory_new(struct debuginfod);
}

void debuginfod_destroy(struct debuginfod *servers)
{
	if (servers && servers->client)
		servers->end(servers->client);
	free(servers);
}

struct elf_file *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_kind kind,
				  const struct build_id *id)
{
	if (!servers || !id->size)
		return NULL;
	if (!servers->started)
		start(servers);
	if (servers->given_up)
		return NULL;

	char *path = NULL;
	uint64_t began = monotonic_ns();

	request.done = 0;
	request.deadline = began + request.timeout_ns;

	int fd = servers->find[kind](servers->client, id->bytes, id->size, &path);

	if (fd < 0) {
		/* With several servers, one that says "not found" hides another's time-out. */
		bool slow = request.timeout_ns &&
			    monotonic_ns() - began + 2 * NS_PER_SECOND >= request.timeout_ns;

		if (request.expired || slow || fd == -ETIME)
			give_up(servers, "no answer in time (see DEBUGINFOD_TIMEOUT)");
		else if (fd != -ENOENT)
			give_up(servers, strerror(-fd));
		return NULL;
	}
	(void)close(fd);

	struct elf_file *file = elf_file_open(path, dwelf_elf_begin);

	free(path);
	if (file && build_id_equal(&file->id, id))
		return file;
	elf_file_close(file);
	return NULL;
}
