/*
 * What the files of this folder share.
 *
 * Functions that return a PyObject give a new reference and never NULL: as everywhere else, running
 * out of memory ends the command. Those that take one to store it, such as dict_put(), take over
 * the caller's reference.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "script/handler_names.h"
#include "script/script.h"
#include "stream/field_names.h"
#include "stream/stat.h"
#include "tracepoint/tracepoint.h"

/* What is worked out once for each event of the current stream. */
struct event_binding {
	const struct tracepoint *tracepoint; /* or NULL */
	PyObject *name, *attr;
	PyObject *event_name;   /* subsystem__event, for a tracepoint */
	PyObject *handler_name; /* the same as a Python name, if it is not one already; or NULL */
	PyObject *field_names;  /* a tuple, in the order of the tracepoint's fields */
	size_t own_field_count; /* those that are not common */
};

struct script {
	PyObject *runtime;      /* python/runtime.py */
	PyObject *globals;      /* the script's */
	PyObject *context;      /* the handlers' second argument */
	PyObject *architecture; /* of the last stream that had samples and told, or NULL */
	bool ended;
	int exit_status;
	PyThreadState *waiting; /* set while the script's other threads may run */

	struct session *session;
	uint64_t input_deadline; /* after an interrupt */
	bool input_stopped;
	const struct step *sample_step;        /* only while a sample's handler runs */
	VECTOR(struct event_binding) bindings; /* by event index */
	bool expands_inlines;
	bool resolves_lines; /* and inline frames: only once needed, since they cost time */
	struct register_names *register_names; /* of the current stream, once they are needed */
	struct stat_rounds counts;
	bool counts_apart; /* the recording keeps each CPU and thread apart */
	bool counts_unscaled;

	struct map strings; /* by the address of a name or id that lasts as long as the session */
	struct {
		uint64_t version;
		PyObject *name;
	} comms[256];
	uint64_t data_source; /* the last one that was decoded */
	PyObject *data_source_text;
	struct buffer scratch;
};

/* interpreter.c. Call it when Python has an exception set. */
void script_handle_exception(struct script *script);
/* Takes a call's result, which is NULL after an exception, and drops it. */
void script_check(struct script *script, PyObject *result);
void script_flush(struct script *script);

/* context.c */
PyObject *context_module_create(struct script *script);

/* values.c */
static inline PyObject *must(PyObject *object)
{
	if (unlikely(!object))
		memory_exhausted();
	return object;
}

static inline PyObject *share(PyObject *object)
{
	Py_INCREF(object);
	return object;
}

static inline PyObject *unsigned_value(uint64_t number)
{
	return must(PyLong_FromUnsignedLongLong(number));
}

static inline PyObject *signed_value(int64_t number)
{
	return must(PyLong_FromLongLong(number));
}

/* A borrowed, interned string for a literal, made once for each place where it is used. */
#define KEY(literal)                                                                               \
	({                                                                                         \
		static PyObject *key_;                                                             \
		likely(key_) ? key_ : (key_ = must(PyUnicode_InternFromString(literal)));          \
	})

void dict_put(PyObject *dict, PyObject *key, PyObject *value);
void list_push(PyObject *list, PyObject *item);
PyObject *bytes_value(struct span bytes);
/* These three escape the text. */
PyObject *text_value(struct script *script, struct span text);
PyObject *lasting_text_value(struct script *script, const char *text);
PyObject *comm_value(struct script *script, const struct thread *thread);
PyObject *field_value(struct script *script, const struct tracepoint *tracepoint,
		      const struct trace_field *field, struct span raw);
void values_free(struct script *script);

/* sample.c. These are about `sample_step`. */
void resolve_lines(struct script *script);
PyObject *callchain_value(struct script *script);
PyObject *sample_value(struct script *script, const struct event_binding *binding,
		       PyObject *callchain);

/* handlers.c. A borrowed reference to the script's function of that name, or NULL. */
PyObject *handler_find(const struct script *script, PyObject *name);
bool handler_takes_only(PyObject *handler, size_t count);
void handle_sample(struct script *script, const struct step *step);
void bindings_clear(struct script *script);

/* records.c. Takes every step but a sample. */
void handle_record(struct script *script, const struct step *step);
