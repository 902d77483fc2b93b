/* Finds and calls the script's functions. */
#include "script/python/private.h"

static struct script_handler *find(struct script *script, const char *name)
{
	struct python *python = python_resume(script);
	PyObject *handler = PyDict_GetItem(python->globals, lasting_text(python, name));

	return handler && PyCallable_Check(handler) ? (struct script_handler *)handler : NULL;
}

/* NULL unless the handler is a function that is written in Python. */
static PyCodeObject *code_of(struct script_handler *handler)
{
	PyObject *function = (PyObject *)handler;

	return PyFunction_Check(function) ? (PyCodeObject *)PyFunction_GET_CODE(function) : NULL;
}

static bool has_parameters(struct script_handler *handler, size_t count)
{
	return code_of(handler) && (size_t)code_of(handler)->co_argcount == count;
}

static bool takes_only(struct script_handler *handler, size_t count)
{
	return has_parameters(handler, count) && !(code_of(handler)->co_flags & CO_VARARGS);
}

static inline PyObject *argument_value(struct python *python, const struct argument *argument)
{
	switch (argument->type) {
	case ARGUMENT_SIGNED:
		return signed_value((int64_t)argument->number);
	case ARGUMENT_UNSIGNED:
		return unsigned_value(argument->number);
	case ARGUMENT_BOOL:
		return share(argument->number ? Py_True : Py_False);
	case ARGUMENT_NAME:
		return lasting_text_value(python, argument->name);
	case ARGUMENT_TEXT:
		return text_value(python, argument->bytes);
	case ARGUMENT_BYTES:
		return must(PyByteArray_FromStringAndSize((const char *)argument->bytes.data,
							  (Py_ssize_t)argument->bytes.size));
	case ARGUMENT_CONTEXT:
		return share(python->context);
	case ARGUMENT_COMM:
		return comm_value(python, python->script.step->thread);
	case ARGUMENT_CALLCHAIN:
		return callchain_value(python);
	default:
		return share(Py_None);
	}
}

/* Holds a reference to the handler, since the script may drop its own during the call. */
static void call_with_tuple(struct python *python, struct script_handler *handler, PyObject *tuple)
{
	PyObject *function = share((PyObject *)handler);

	python_check(python, PyObject_Call(function, must(tuple), NULL));
	Py_DECREF(function);
	Py_DECREF(tuple);
}

static void call(struct script *script, struct script_handler *handler,
		 const struct argument *arguments, size_t count, size_t optional)
{
	struct python *python = python_resume(script);

	if (takes_only(handler, count - optional))
		count -= optional;

	PyObject *tuple = must(PyTuple_New((Py_ssize_t)count));

	for (size_t i = 0; i < count; i++)
		PyTuple_SET_ITEM(tuple, i, argument_value(python, &arguments[i]));
	call_with_tuple(python, handler, tuple);
}

static void call_process_event(struct script *script, struct script_handler *handler)
{
	struct python *python = python_resume(script);

	call_with_tuple(python, handler,
			Py_BuildValue("(N)", sample_value(python, callchain_value(python))));
}

/*
 * Scripts from before perf 3.17, and the examples in its manual, have no common_callchain. Such a
 * handler is one parameter short and names the event's first field in that place.
 */
static bool lacks_callchain(const struct script_event *event, struct script_handler *handler)
{
	if (!takes_only(handler, TRACE_CALLCHAIN + event->field_names.count))
		return false;
	if (!event->field_names.count)
		return true;

	PyObject *names = must(PyObject_GetAttr((PyObject *)code_of(handler), KEY("co_varnames")));
	bool lacks = !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, TRACE_CALLCHAIN),
						       event->field_names.items[0]);

	Py_DECREF(names);
	return lacks;
}

/* As in perf, the sample's dictionary comes last if the handler has a parameter to spare. */
static void call_tracepoint(struct script *script, struct script_handler *handler,
			    const struct argument *arguments, size_t count)
{
	struct python *python = python_resume(script);
	bool with_sample = has_parameters(handler, count + 1);
	bool skip_callchain = lacks_callchain(script->event, handler);
	PyObject *tuple = must(PyTuple_New((Py_ssize_t)(count + with_sample - skip_callchain)));
	PyObject **next = PySequence_Fast_ITEMS(tuple);

	for (size_t i = 0; i < count; i++) {
		if (i != TRACE_CALLCHAIN || !skip_callchain)
			*next++ = argument_value(python, &arguments[i]);
	}
	if (with_sample)
		*next = sample_value(python, share(PyTuple_GET_ITEM(tuple, TRACE_CALLCHAIN)));
	call_with_tuple(python, handler, tuple);
}

static void call_unhandled(struct script *script, struct script_handler *handler,
			   const struct argument *arguments, size_t count)
{
	struct python *python = python_resume(script);
	PyObject *fields = must(PyDict_New()), *callchain = callchain_value(python);

	dict_put(fields, KEY("common_cpu"), argument_value(python, &arguments[TRACE_CPU]));
	dict_put(fields, KEY("common_s"), argument_value(python, &arguments[TRACE_SECONDS]));
	dict_put(fields, KEY("common_ns"), argument_value(python, &arguments[TRACE_NANOSECONDS]));
	dict_put(fields, KEY("common_pid"), argument_value(python, &arguments[TRACE_TID]));
	dict_put(fields, KEY("common_comm"), argument_value(python, &arguments[TRACE_COMM]));
	dict_put(fields, KEY("common_callchain"), share(callchain));
	for (size_t i = TRACE_FIRST_FIELD; i < count; i++)
		dict_put(fields,
			 lasting_text(python,
				      script->event->field_names.items[i - TRACE_FIRST_FIELD]),
			 argument_value(python, &arguments[i]));

	PyObject *sample =
		has_parameters(handler, 4) ? sample_value(python, share(callchain)) : NULL;

	call_with_tuple(python, handler,
			PyTuple_Pack(sample ? 4 : 3,
				     lasting_text(python, script->event->trace_name),
				     python->context, fields, sample));
	Py_DECREF(fields);
	Py_DECREF(callchain);
	Py_XDECREF(sample);
}

static void define_labels(struct script *script, const char *trace_name,
			  const struct trace_labels *labels)
{
	struct python *python = python_resume(script);
	PyObject *pairs = must(PyList_New(0));

	for (size_t i = 0; i < labels->count; i++)
		list_push(pairs,
			  must(Py_BuildValue("KN", (unsigned long long)labels->items[i].value,
					     text_value(python, labels->items[i].name))));
	python_check(python, PyObject_CallMethod(python->runtime, "define_labels", "NszN",
						 lasting_text_value(python, trace_name),
						 labels->field->name, labels->delimiter, pairs));
}

const struct script_engine python_engine = {
	.separator = "__",
	.load = python_load,
	.close = python_close,
	.starter = &python_starter,
	.find = find,
	.call = call,
	.call_process_event = call_process_event,
	.call_tracepoint = call_tracepoint,
	.call_unhandled = call_unhandled,
	.define_labels = define_labels,
	.idle = python_idle,
};
