/*
 * The recorded machine's threads and address spaces, replayed from its records in time order.
 *
 * A fork shares the parent's mappings, an exec drops them, and a new mapping replaces whatever it
 * overlaps. A thread is kept for a while after its EXIT, because the kernel still samples it. So
 * memory grows with the live threads and the distinct binaries, not with the stream's length. The
 * code of a KSYMBOL record becomes a binary only once an address in it is looked up.
 *
 * Of a guest, a virtual machine, only the kernel's mappings are known. Its samples carry the ids of
 * the host's thread that runs it.
 *
 * Pointers to threads, processes and mappings last until the next machine_apply(). Binaries last
 * as long as the machine. All strings are untrusted text.
 */
#pragma once

#include "base/map.h"
#include "machine/address_space.h"
#include "machine/image.h"
#include "stream/sample.h"

/* A thread is dropped once this many others have exited after it. */
#define EXITED_THREADS_KEPT 1024

struct process {
	int32_t pid;
	uint64_t serial;     /* unique within the program, and new after an exec; pids are reused */
	struct image *image; /* never NULL */
	struct address_space space;
	/*
	 * The mappings before an exec. Until the process next runs in user mode, the user frames of
	 * its kernel samples still point into them.
	 */
	struct address_space before_exec;
	struct mapping program_text; /* see machine/program_text.h */
	uint32_t thread_count;
};

struct thread {
	int32_t pid, tid;        /* in this order, as in a sample */
	struct process *process; /* never NULL */
	char comm[128];        /* ":TID" until it is named; simpleperf passes the kernel's limit */
	uint64_t comm_version; /* unique within the program, and new after a rename */
	bool named, exited;
};

struct guest {
	int32_t pid; /* of the host's process that runs it, or DEFAULT_GUEST_PID */
	struct address_space kernel;
};

struct machine {
	uint64_t time;               /* of the last record applied; 0 if it had none */
	struct address_space kernel; /* the kernel, its modules and its BPF programs */
	struct image_listener listener;

	/* The rest is private to lib/machine. */
	struct map threads, processes; /* by tid and by pid */
	struct map guests;             /* by pid */
	struct binary_table binaries;
	struct map ksymbol_names; /* by address, for those that have no binary yet */
	bool has_own_versions;    /* see machine_unshare_versions() */
	uint64_t exit_count;
	int32_t exited[EXITED_THREADS_KEPT]; /* a ring of tids */
};

struct machine *machine_create(void);
void machine_destroy(struct machine *machine);
/* Takes any record but a sample. Uses MMAP, MMAP2, COMM, FORK, EXIT, KSYMBOL and build ids. */
void machine_apply(struct machine *machine, const struct record *record);
/* Takes a sample, and returns its thread. */
struct thread *machine_apply_sample(struct machine *machine, const struct sample *sample);

/*
 * A forked process shares its parent's `code_version`, so that a server's workers share what is
 * cached. Call this before caching a result that may differ between them: it gives each process a
 * version of its own, from then on. False if they already have.
 */
bool machine_unshare_versions(struct machine *machine);

/* Adds the thread if it is not known yet. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);
/* These return NULL for one that is not known. */
struct thread *machine_find_thread(const struct machine *machine, int32_t tid);
struct process *machine_find_process(const struct machine *machine, int32_t pid);
/* The guest that the process runs, or else the default guest, or NULL. */
const struct guest *machine_guest(const struct machine *machine, int32_t pid);
/* The mapping of a kernel's own code, or NULL. */
const struct mapping *kernel_image_mapping(const struct address_space *kernel);
/* The mapping of an address in the given cpumode, or NULL. A guest's user space has none. */
const struct mapping *machine_mapping(const struct machine *machine, const struct process *process,
				      unsigned cpumode, uint64_t address);
