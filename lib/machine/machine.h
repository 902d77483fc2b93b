/*
 * The recorded machine's threads and address spaces, replayed from its records in time order.
 *
 * A fork copies the parent's mappings, an exec drops them, and a new mapping cuts away whatever it
 * overlaps. A thread outlives its EXIT for a while, since the kernel still samples it, and is then
 * forgotten: memory follows the threads alive and the distinct binaries.
 *
 * Pointers to threads, processes and mappings last until the next machine_apply(). Binaries last
 * as long as the machine. All strings are untrusted text.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "stream/sideband.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_ANONYMOUS, /* no file behind it: where JIT code lives */
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KSYMBOL, /* code that the kernel made, such as a BPF program; `path` is its name */
};

/* What was mapped, as far as the recording tells: one for each distinct path and identity. */
struct binary {
	uint32_t index; /* into the machine's `binaries` */
	enum binary_kind kind;
	const char *path; /* as recorded, but always KERNEL_NAME for the kernel */
	/* From the mapping itself or else from a BUILD_ID record, which may come later. */
	struct build_id build_id;
	bool id_from_mapping;
	uint32_t major, minor;
	uint64_t inode, generation; /* 0 if not recorded */
	/* For the kernel: the symbol, such as _text, whose address the recording gives. */
	const char *anchor_symbol;
	uint64_t anchor_address;
	struct binary *same_path; /* an older binary of this path */
};

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the file, of `start` */
	struct binary *binary;
	uint32_t protection, flags;
};

struct address_space {
	VECTOR(struct mapping) mappings; /* sorted and disjoint */
	/* Unique within the program, and new after every change: a key for caches. Never 0. */
	uint64_t version;
};

struct process {
	int32_t pid;
	uint64_t serial; /* unique within the program, and new after an exec; pids are reused */
	struct address_space space;
	/*
	 * The image before an exec. Until the process first runs in user mode again, the user
	 * frames of its kernel samples still point there.
	 */
	struct address_space before_exec;
	uint32_t thread_count;
};

struct thread {
	int32_t pid, tid;
	struct process *process; /* never NULL */
	char comm[32];           /* ":TID" until the recording names it */
	uint64_t comm_version;   /* unique within the program, and new after a rename */
	bool named, exited;
};

struct machine {
	struct map threads;          /* by tid, as uint32_t */
	struct map processes;        /* by pid, as uint32_t */
	struct address_space kernel; /* the kernel, its modules and its generated code */
	VECTOR(struct binary *) binaries;
	/* Called, if set, just before a process or its image goes away, to drop what was cached. */
	void (*forget_process)(void *context, const struct process *process);
	void *forget_context;
	struct machine_private *private;
};

struct machine *machine_create(void);
void machine_destroy(struct machine *machine);
/* Learns from MMAP, MMAP2, COMM, FORK, EXIT, KSYMBOL, BUILD_ID and NOTE_FILE_ID alone. */
void machine_apply(struct machine *machine, const struct record *record);
/* Makes the thread if it is not known yet. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);
/* Tells the model that the process was seen running in user mode. */
void process_left_exec(struct process *process);

/* Appends an untimed MMAP2 record for each mapping of a user process; see stream/encode.h. */
void address_space_describe(const struct address_space *space, int32_t pid,
			    const struct event *first, struct buffer *out);
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The mapping of an address in the given cpumode, or NULL. Guest addresses have none. */
const struct mapping *machine_mapping(const struct machine *machine, const struct process *process,
				      unsigned cpumode, uint64_t address);
