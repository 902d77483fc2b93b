/* Samples, each to its handler: process_event, subsystem__event or trace_unhandled. */
#include "script/python/private.h"

#include "base/diag.h"
#include "base/text.h"

#define COMMON_ARGUMENTS 8 /* from event_name to common_callchain */

PyObject *handler_find(const struct script *script, PyObject *name)
{
	PyObject *handler = PyDict_GetItem(script->globals, name);

	return handler && PyCallable_Check(handler) ? handler : NULL;
}

/* Of a function that is written in Python, or NULL. */
static PyCodeObject *code_of(PyObject *handler)
{
	return PyFunction_Check(handler) ? (PyCodeObject *)PyFunction_GET_CODE(handler) : NULL;
}

static bool has_parameters(PyObject *handler, size_t count)
{
	const PyCodeObject *code = code_of(handler);

	return code && (size_t)code->co_argcount == count;
}

bool handler_takes_only(PyObject *handler, size_t count)
{
	return has_parameters(handler, count) && !(code_of(handler)->co_flags & CO_VARARGS);
}

static void define_labels(struct script *script, const struct event_binding *binding)
{
	for (const struct trace_labels *labels = tracepoint_labels(binding->tracepoint);
	     labels && !script->ended; labels = labels->next) {
		PyObject *pairs = must(PyList_New(0));

		for (size_t i = 0; i < labels->count; i++)
			list_push(pairs, must(Py_BuildValue(
						 "KN", (unsigned long long)labels->items[i].value,
						 text_value(script, labels->items[i].name))));
		script_check(script, PyObject_CallMethod(script->runtime, "define_labels", "OszN",
							 binding->event_name, labels->field->name,
							 labels->delimiter, pairs));
	}
}

static void bind_tracepoint(struct script *script, struct event_binding *binding)
{
	const struct tracepoint *tracepoint = binding->tracepoint;
	struct buffer name = {0};

	text_format(&name, "%s__%s", tracepoint->system, tracepoint->name);
	binding->event_name = text_value(script, buffer_span(&name));
	PyUnicode_InternInPlace(&binding->event_name);
	name.size = 0;
	name_put_tracepoint_handler(&name, tracepoint);
	if (PyUnicode_CompareWithASCIIString(binding->event_name, buffer_string(&name)) != 0)
		binding->handler_name = must(PyUnicode_InternFromString(buffer_string(&name)));
	buffer_free(&name);
	binding->field_names = must(PyTuple_New((Py_ssize_t)tracepoint->field_count));
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		PyTuple_SET_ITEM(binding->field_names, i,
				 must(PyUnicode_InternFromString(tracepoint->fields[i].name)));
		binding->own_field_count += !tracepoint->fields[i].is_common;
	}
	define_labels(script, binding);
}

static const struct event_binding *binding_of(struct script *script, const struct event *event)
{
	vector_extend(&script->bindings, event->index + 1);

	struct event_binding *binding = &script->bindings.items[event->index];
	const struct stream_header *header = script->session->header;
	struct buffer attr = {0};

	if (likely(binding->name))
		return binding;
	buffer_put_span(&attr, event->attr_bytes);
	buffer_fill(&attr, 0, ATTR_PORTABLE_SIZE - min_u64(attr.size, ATTR_PORTABLE_SIZE));
	binding->attr = bytes_value(buffer_span(&attr));
	buffer_free(&attr);
	binding->name = text_value(script, span_of_string(event->name));
	if (header->arch)
		Py_XSETREF(script->architecture, text_value(script, span_of_string(header->arch)));
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return binding;
	binding->tracepoint = session_tracepoint(script->session, event);
	if (binding->tracepoint)
		bind_tracepoint(script, binding);
	else
		diag_alert(
			"%s: the recording has no usable format for %s; its samples go to process_event",
			header->input, event->name);
	return binding;
}

void bindings_clear(struct script *script)
{
	vector_for_each(binding, &script->bindings) {
		Py_XDECREF(binding->name);
		Py_XDECREF(binding->attr);
		Py_XDECREF(binding->event_name);
		Py_XDECREF(binding->handler_name);
		Py_XDECREF(binding->field_names);
	}
	vector_free(&script->bindings);
}

/* The script may drop its own reference to a handler while that runs. */
static void call(struct script *script, PyObject *handler, PyObject *arguments)
{
	Py_INCREF(handler);
	script_check(script, PyObject_Call(handler, must(arguments), NULL));
	Py_DECREF(handler);
	Py_DECREF(arguments);
}

/*
 * Scripts from before perf 3.17, and the examples in its manual, have no common_callchain. Such a
 * handler is one parameter short and names the event's first field in that place.
 */
static bool lacks_callchain(PyObject *handler, const struct event_binding *binding)
{
	if (!handler_takes_only(handler, COMMON_ARGUMENTS - 1 + binding->own_field_count))
		return false;
	if (!binding->own_field_count)
		return true;

	PyObject *names = must(PyObject_GetAttr((PyObject *)code_of(handler), KEY("co_varnames")));
	size_t first = 0;

	while (binding->tracepoint->fields[first].is_common)
		first++;

	bool lacks = PyUnicode_Compare(PyTuple_GET_ITEM(names, COMMON_ARGUMENTS - 1),
				       PyTuple_GET_ITEM(binding->field_names, first)) == 0;

	Py_DECREF(names);
	return lacks;
}

/* Fills in the handler's arguments from common_cpu to common_comm. */
static void common_values(struct script *script, PyObject *values[5])
{
	const struct step *step = script->sample_step;

	values[0] = signed_value(step->sample.cpu);
	values[1] = unsigned_value(step->sample.time / NS_PER_SECOND);
	values[2] = unsigned_value(step->sample.time % NS_PER_SECOND);
	values[3] = signed_value(step->sample.tid);
	values[4] = comm_value(script, step->thread);
}

/* As in perf, the sample's dictionary comes last if the handler has a parameter to spare. */
static void call_own_handler(struct script *script, const struct event_binding *binding,
			     PyObject *handler)
{
	const struct tracepoint *tracepoint = binding->tracepoint;
	size_t count = COMMON_ARGUMENTS + binding->own_field_count;
	bool with_sample = has_parameters(handler, count + 1);
	bool with_callchain = !lacks_callchain(handler, binding);
	PyObject *arguments =
		must(PyTuple_New((Py_ssize_t)(count + with_sample - !with_callchain)));
	PyObject **next = PySequence_Fast_ITEMS(arguments);
	PyObject *callchain = with_callchain ? callchain_value(script) : NULL;

	*next++ = share(binding->event_name);
	*next++ = share(script->context);
	common_values(script, next);
	next += 5;
	if (callchain)
		*next++ = callchain;
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		if (!tracepoint->fields[i].is_common)
			*next++ = field_value(script, tracepoint, &tracepoint->fields[i],
					      script->sample_step->sample.raw);
	}
	if (callchain && with_sample)
		*next = sample_value(script, binding, share(callchain));
	call(script, handler, arguments);
}

static void call_unhandled(struct script *script, const struct event_binding *binding,
			   PyObject *handler)
{
	PyObject *keys[] = {KEY("common_cpu"), KEY("common_s"), KEY("common_ns"), KEY("common_pid"),
			    KEY("common_comm")};
	const struct tracepoint *tracepoint = binding->tracepoint;
	PyObject *fields = must(PyDict_New()), *callchain = callchain_value(script), *values[5];

	common_values(script, values);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		dict_put(fields, keys[i], values[i]);
	dict_put(fields, KEY("common_callchain"), share(callchain));
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		if (!tracepoint->fields[i].is_common)
			dict_put(fields, PyTuple_GET_ITEM(binding->field_names, i),
				 field_value(script, tracepoint, &tracepoint->fields[i],
					     script->sample_step->sample.raw));
	}
	if (has_parameters(handler, 4))
		call(script, handler,
		     Py_BuildValue("OONN", binding->event_name, script->context, fields,
				   sample_value(script, binding, share(callchain))));
	else
		call(script, handler,
		     Py_BuildValue("OON", binding->event_name, script->context, fields));
	Py_DECREF(callchain);
}

static PyObject *find_own_handler(const struct script *script, const struct event_binding *binding)
{
	PyObject *handler = handler_find(script, binding->event_name);

	return handler || !binding->handler_name ? handler
						 : handler_find(script, binding->handler_name);
}

void handle_sample(struct script *script, const struct step *step)
{
	const struct event_binding *binding = binding_of(script, step->record.event);
	PyObject *handler;

	if (script->ended)
		return;
	script->sample_step = step;
	if (!binding->tracepoint) {
		if ((handler = handler_find(script, KEY("process_event"))))
			call(script, handler,
			     Py_BuildValue("(N)",
					   sample_value(script, binding, callchain_value(script))));
	} else if ((handler = find_own_handler(script, binding))) {
		call_own_handler(script, binding, handler);
	} else if ((handler = handler_find(script, KEY("trace_unhandled")))) {
		call_unhandled(script, binding, handler);
	}
	script->sample_step = NULL;
}
