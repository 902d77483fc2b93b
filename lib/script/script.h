/*
 * A perf script, whose handlers are called for the records of a session. This folder decides which
 * handler gets which record, with which arguments. A struct script_engine runs the language.
 *
 * There is one script in a process, and it writes to the process's standard output. An engine
 * embeds struct script in its own state, and escapes all text from the recording. If the script
 * raises an error or exits, the engine reports that and sets `ended`; no handler is called after
 * that. Each `const char *` here lasts as long as the script, so an engine may cache by its
 * address.
 */
#pragma once

#include "base/intern.h"
#include "session/session.h"
#include "stream/branch.h"
#include "tracepoint/tracepoint.h"

enum argument_type {
	ARGUMENT_NONE, /* a field that lies outside its payload */
	ARGUMENT_SIGNED,
	ARGUMENT_UNSIGNED,
	ARGUMENT_BOOL,
	ARGUMENT_NAME,
	ARGUMENT_TEXT,
	ARGUMENT_BYTES,
	/* The engine makes these from the current sample. */
	ARGUMENT_CONTEXT,
	ARGUMENT_COMM,
	ARGUMENT_CALLCHAIN,
};

struct argument {
	enum argument_type type;
	union {
		uint64_t number;
		const char *name;
		struct span bytes; /* TEXT and BYTES */
	};
};

static inline struct argument signed_argument(int64_t number)
{
	return (struct argument){ARGUMENT_SIGNED, .number = (uint64_t)number};
}

static inline struct argument unsigned_argument(uint64_t number)
{
	return (struct argument){ARGUMENT_UNSIGNED, .number = number};
}

/* A tracepoint's handler gets these arguments, and then each field that is not a common one. */
enum {
	TRACE_EVENT_NAME,
	TRACE_CONTEXT,
	TRACE_CPU,
	TRACE_SECONDS,
	TRACE_NANOSECONDS,
	TRACE_TID,
	TRACE_COMM,
	TRACE_CALLCHAIN,
	TRACE_FIRST_FIELD
};

/* One of the current stream's events. */
struct script_event {
	const char *name;
	struct buffer attr;                  /* padded as perf passes it */
	const struct tracepoint *tracepoint; /* or NULL, and then the rest is unset */
	const char *trace_name;              /* subsystem, the engine's separator, event */
	const char *handler_name;            /* the same, made into an identifier */
	VECTOR(const char *) field_names;    /* of the arguments from TRACE_FIRST_FIELD on */
	struct argument *arguments;          /* reused for each sample */
};

/* A frame of a call chain, or a call that is inlined into it. */
struct script_frame {
	const struct frame *frame;
	const char *function; /* or NULL */
	struct source_line line;
};

typedef VECTOR(struct script_frame) script_frames;

struct script {
	const struct script_engine *engine;
	bool ended;
	bool inlines;          /* stacks that were unwound from a dump get their inline frames */
	struct export *export; /* set by the engine if the script asks for perf's export */

	/* The dispatch fills in the rest. */
	struct session *session;
	const struct step *step; /* this and `event` are set only while a sample's handler runs */
	const struct script_event *event;
	const char *arch; /* of the last stream that had samples and named one, or NULL */
	struct intern names;
	script_frames frames;
	struct consumer consumer;
	/* These are about the current stream. */
	bool stat_unaggregated, stat_unscaled; /* from its STAT_CONFIG */
	VECTOR(bool) announced; /* by event index, so that a rename does not repeat that */
};

struct script_handler; /* a function of the script's, valid until the script next runs */

struct script_engine {
	const char *separator; /* between a tracepoint's subsystem and its name */
	/* An array field is a string if it may be text, and else a number; never ARGUMENT_BYTES. */
	bool arrays_are_scalars;
	bool process_event_gets_all; /* tracepoints too, after their own handlers */
	const struct starter_language *starter;

	/* Runs the top level. `arguments` ends with a NULL. After a failure, the result has ended.
	 */
	struct script *(*load)(const char *path, char *const *arguments);
	/* Ends the interpreter and frees the script. Returns the status that it exited with, or 0.
	 */
	int (*close)(struct script *script);

	/* NULL if the script does not define it now. */
	struct script_handler *(*find)(struct script *script, const char *name);
	/* Leaves out the last `optional` arguments if the handler has no parameters for them. */
	void (*call)(struct script *script, struct script_handler *handler,
		     const struct argument *arguments, size_t count, size_t optional);
	/* Languages differ in how they pass a sample to these three kinds of handler. */
	void (*call_process_event)(struct script *script, struct script_handler *handler);
	void (*call_tracepoint)(struct script *script, struct script_handler *handler,
				const struct argument *arguments, size_t count);
	void (*call_unhandled)(struct script *script, struct script_handler *handler,
			       const struct argument *arguments, size_t count);
	/* Tells the script the names of a field's values or flags. */
	void (*define_labels)(struct script *script, const char *trace_name,
			      const struct trace_labels *labels);

	/* Runs pending signal handlers and flushes. Other threads may run until the next call. */
	void (*idle)(struct script *script);
};

extern const struct script_engine python_engine, perl_engine;

/* Calls the handlers from trace_begin to trace_end. Output is flushed before each wait for input.
 */
void script_run(struct script *script, struct session *session);
/* Frees the script. Returns the status that it exited with, or 0. */
int script_close(struct script *script);

/* The rest is for this folder. */

void script_handle_record(struct script *script, const struct step *step); /* not a sample */

/* sample.c. These describe the current sample. */

/* Fields that few samples have, with the values that perf gives when they are absent. */
struct script_extras {
	uint64_t phys_addr, weight, ins_lat, transaction, data_src;
	struct branch_info branch;
	bool addr_has_symbol; /* it is a branch's target or the address of a page fault */
};

struct script_extras script_extras(const struct script *script);
/* 0 if there is no such field or no current sample. */
int64_t script_common_field(const struct script *script, const char *name);
/* Innermost first, and empty if the event has no stacks. Valid until the next call. */
const script_frames *script_callchain(struct script *script);
const struct mapping *script_mapping(const struct script *script, const struct frame *frame);
/* Empty unless the recording has it or the file can be shown to be the mapped one. */
struct build_id script_build_id(const struct script *script, const struct frame *frame);

/* Calls the handler of this name, if there is one. See call() for `optional`. */
static inline void script_call(struct script *script, const char *name,
			       const struct argument *arguments, size_t count, size_t optional)
{
	struct script_handler *handler = script->ended ? NULL : script->engine->find(script, name);

	if (handler)
		script->engine->call(script, handler, arguments, count, optional);
}

/* Returns a copy that lasts as long as the script. */
static inline const char *script_keep(struct script *script, struct span text)
{
	return intern_text(&script->names, intern_add(&script->names, text));
}
