/* What the export's files share. See export.h. */
#pragma once

#include "script/export/export.h"
#include "session/calls.h"

#define HOST_MACHINE_ID 1

struct comm_row {
	uint64_t id; /* 0 until the row is written */
	const char *name;
	uint64_t time;
	bool exec;
};

struct call_counts {
	uint64_t branches, instructions, cycles;
};

/* A row of the calls table that waits for its end. */
struct open_call {
	uint64_t id, path, parent_path, symbol, time, sample;
	struct call_counts before;
	size_t depth; /* in the thread's `calls`. A jump has the depth of the call that it is in. */
	unsigned flags;   /* enum call_flag */
	bool is_untraced; /* it stands for the time from a trace's end to its next start */
};

struct export_thread {
	uint64_t id; /* 0 until the row is written */
	int32_t pid, tid;
	struct comm_row comm;
	/* Of a main thread: the name at the last exec, if the thread has had another name since. */
	struct comm_row program;
	uint64_t program_id; /* the comm that its samples and calls belong to */

	struct calls calls;
	VECTOR(struct open_call) open_calls; /* outermost first */
	struct call_counts counts;
	uint64_t last_time;
};

/* The rows of an address. */
struct address_ids {
	uint64_t dso, symbol, offset, ip;
	bool is_named;
};

struct export
{
	struct script *script;
	bool calls, callchains;
	bool has_machine;
	struct map threads;                              /* by tid */
	struct intern events, dsos, symbols, call_paths; /* a key's number is its id less one */
	struct {
		uint64_t thread, comm, comm_thread, sample, call, context_switch;
	} last_id;
};

/* Calls a table's handler with these arguments. */
#define put_row(export, table, ...)                                                                \
	script_call((export)->script, table, (const struct argument[]){__VA_ARGS__},               \
		    sizeof((const struct argument[]){__VA_ARGS__}) / sizeof(struct argument), 0)

/* Databases have signed 64-bit integers, so a kernel address is negative. */
static inline struct argument column(uint64_t number)
{
	return signed_argument((int64_t)number);
}

static inline struct argument text_column(const char *text)
{
	return (struct argument){ARGUMENT_TEXT, .bytes = span_of_string(text)};
}

/* names.c. Each writes the rows that are new. */
uint64_t export_event(struct export *export);
/* An address without a symbol gets one named "unknown", of size 0. */
struct address_ids export_address(struct export *export, const struct frame *frame,
				  const char *function);
/* `parent` is 0 for an outermost frame, and is then replaced by the root's id. */
uint64_t export_call_path(struct export *export, uint64_t *parent, struct address_ids address);

/* threads.c */
struct export_thread *export_thread(struct export *export, const struct thread *thread);
void export_follow_threads(struct export *export, const struct step *step);
void export_forget_threads(struct export *export);

/* calls.c. The branch is the current sample, whose id is last_id.sample. */
void export_follow_branch(struct export *export, struct export_thread *thread,
			  const struct branch_info *branch, struct address_ids from,
			  struct address_ids to);
void export_end_calls(struct export *export, struct export_thread *thread);
