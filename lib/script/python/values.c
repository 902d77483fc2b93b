#include "script/python/private.h"

#include "base/text.h"

void dict_put(PyObject *dict, PyObject *key, PyObject *value)
{
	if (PyDict_SetItem(dict, key, value) != 0)
		memory_exhausted();
	Py_DECREF(value);
}

void list_push(PyObject *list, PyObject *item)
{
	if (PyList_Append(list, item) != 0)
		memory_exhausted();
	Py_DECREF(item);
}

PyObject *bytes_value(struct span bytes)
{
	return must(PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size));
}

PyObject *text_value(struct python *python, struct span text)
{
	struct buffer *escaped = &python->scratch;

	escaped->size = 0;
	text_escaped(escaped, text);
	return must(
		PyUnicode_DecodeUTF8(buffer_string(escaped), (Py_ssize_t)escaped->size, "replace"));
}

PyObject *cache_text(struct python *python, const char *text)
{
	PyObject *value = text_value(python, span_of_string(text));

	PyUnicode_InternInPlace(&value);
	map_put(&python->strings, (uintptr_t)text, value);
	return value;
}

PyObject *comm_value(struct python *python, const struct thread *thread)
{
	size_t slot = thread->comm_version % ARRAY_SIZE(python->comms);

	if (unlikely(python->comms[slot].version != thread->comm_version ||
		     !python->comms[slot].name)) {
		Py_XDECREF(python->comms[slot].name);
		python->comms[slot].name = text_value(python, span_of_string(thread->comm));
		python->comms[slot].version = thread->comm_version;
	}
	return share(python->comms[slot].name);
}

void values_free(struct python *python)
{
	map_for_each(slot, &python->strings)
		Py_DECREF((PyObject *)map_slot_pointer(slot));
	map_free(&python->strings);
	for (size_t i = 0; i < ARRAY_SIZE(python->comms); i++)
		Py_CLEAR(python->comms[i].name);
	Py_CLEAR(python->data_source_text);
	buffer_free(&python->scratch);
}
