/*
 * The engine that runs a script on embedded CPython.
 *
 * Functions that return a PyObject give a new reference and never NULL: as everywhere else, running
 * out of memory ends the command. Those that take one to store it, such as dict_put(), take over
 * the caller's reference.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "script/script.h"
#include "stream/field_names.h"

struct python {
	struct script script;
	PyObject *runtime; /* runtime.py */
	PyObject *globals; /* the script's */
	PyObject *context; /* the handlers' second argument */
	int exit_status;
	PyThreadState *saved_thread; /* set while the GIL is released */

	struct register_names register_names;
	uint32_t register_names_stream; /* the number of the stream that they are for, or 0 */
	struct map strings; /* by the address of a name or id that lasts as long as the session */
	struct {
		uint64_t version;
		PyObject *name;
	} comms[256];
	uint64_t data_source; /* the last one that was decoded */
	PyObject *data_source_text;
	struct buffer scratch;
};

/* Every entry to the engine starts here, as the GIL is released while waiting for input. */
static inline struct python *python_resume(struct script *script)
{
	struct python *python = container_of(script, struct python, script);

	if (unlikely(python->saved_thread)) {
		PyEval_RestoreThread(python->saved_thread);
		python->saved_thread = NULL;
	}
	return python;
}

/* interpreter.c. Drops a call's result. If that is NULL, reports the exception and ends the script.
 */
void python_check(struct python *python, PyObject *result);

/* context.c */
PyObject *context_module_create(struct python *engine);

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
/* These all escape the text. */
PyObject *text_value(struct python *python, struct span text);
PyObject *comm_value(struct python *python, const struct thread *thread);
PyObject *cache_text(struct python *python, const char *text);
void values_free(struct python *python);

/* A borrowed, interned string. It is cached by address, so the text must never be freed. */
static inline PyObject *lasting_text(struct python *python, const char *text)
{
	PyObject *value = map_get(&python->strings, (uintptr_t)text);

	return likely(value) ? value : cache_text(python, text);
}

#define lasting_text_value(python, text) share(lasting_text(python, text))

/* sample.c. These describe the current sample. */
PyObject *callchain_value(struct python *python);
PyObject *sample_value(struct python *python, PyObject *callchain);

/* The members of python_engine that are not in handlers.c. */
struct script *python_load(const char *path, char *const *arguments);
int python_close(struct script *script);
void python_idle(struct script *script);
extern const struct starter_language python_starter;
