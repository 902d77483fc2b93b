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

PyObject *text_value(struct script *script, struct span text)
{
	struct buffer *escaped = &script->scratch;

	escaped->size = 0;
	text_escaped(escaped, text);
	return must(
		PyUnicode_DecodeUTF8(buffer_string(escaped), (Py_ssize_t)escaped->size, "replace"));
}

PyObject *lasting_text_value(struct script *script, const char *text)
{
	PyObject *value = map_get(&script->strings, (uintptr_t)text);

	if (unlikely(!value)) {
		value = text_value(script, span_of_string(text));
		map_put(&script->strings, (uintptr_t)text, value);
	}
	return share(value);
}

PyObject *comm_value(struct script *script, const struct thread *thread)
{
	size_t slot = thread->comm_version % ARRAY_SIZE(script->comms);

	if (unlikely(script->comms[slot].version != thread->comm_version ||
		     !script->comms[slot].name)) {
		Py_XDECREF(script->comms[slot].name);
		script->comms[slot].name = text_value(script, span_of_string(thread->comm));
		script->comms[slot].version = thread->comm_version;
	}
	return share(script->comms[slot].name);
}

/* perf's test: the last byte is a NUL, and all is printable ASCII up to the first one. */
static bool looks_like_text(struct span bytes)
{
	if (!bytes.size || bytes.data[bytes.size - 1])
		return false;
	for (const uint8_t *at = bytes.data; *at; at++) {
		if (*at >= 0x7f || (*at < ' ' && *at != '\t' && *at != '\n' && *at != '\r'))
			return false;
	}
	return true;
}

PyObject *field_value(struct script *script, const struct tracepoint *tracepoint,
		      const struct trace_field *field, struct span raw)
{
	struct span bytes;

	if (!tracepoint_bytes(tracepoint, field, raw, &bytes))
		return share(Py_None);
	if (field->kind == FIELD_STRING || field->kind == FIELD_ARRAY) {
		if (looks_like_text(bytes) && trace_field_may_be_text(field))
			return text_value(script, span_of_string((const char *)bytes.data));
		return must(PyByteArray_FromStringAndSize((const char *)bytes.data,
							  (Py_ssize_t)bytes.size));
	}

	uint64_t number = tracepoint_element(tracepoint, field, bytes, 0);

	/* perf keeps the sign of a 64-bit field only, and scripts allow for that. */
	if (field->size < sizeof(number))
		return unsigned_value(number & ((1ULL << 8 * field->size) - 1));
	return field->is_signed ? signed_value((int64_t)number) : unsigned_value(number);
}

void values_free(struct script *script)
{
	map_for_each(slot, &script->strings)
		Py_DECREF((PyObject *)map_slot_pointer(slot));
	map_free(&script->strings);
	for (size_t i = 0; i < ARRAY_SIZE(script->comms); i++)
		Py_CLEAR(script->comms[i].name);
	Py_CLEAR(script->data_source_text);
	buffer_free(&script->scratch);
}
