/* The module perf_trace_context: what a handler may ask about the current sample. */
#include "script/python/private.h"

#include "base/diag.h"
#include "disasm/disasm.h"
#include "session/code.h"

static struct python *python; /* there is one in a process */

static PyObject *common_field(const char *name)
{
	return signed_value(script_common_field(&python->script, name));
}

static PyObject *common_pc(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	return common_field("common_preempt_count");
}

static PyObject *common_flags(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	return common_field("common_flags");
}

static PyObject *common_lock_depth(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	return common_field("common_lock_depth");
}

static struct source_line current_line(void)
{
	if (!python->script.step)
		return (struct source_line){0};

	const struct place *place =
		session_ip_frame(python->script.session, LOOKUP_INLINES | LOOKUP_LINES).place;

	return place->inline_count ? place->inlines[0].source : place->source;
}

static PyObject *file_value(struct source_line line)
{
	return line.file ? lasting_text_value(python, line.file) : share(Py_None);
}

static PyObject *perf_sample_srcline(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	struct source_line line = current_line();

	return Py_BuildValue("NI", file_value(line), line.line);
}

static PyObject *perf_sample_srccode(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	struct source_line line = current_line();
	PyObject *text =
		line.file ? PyObject_CallMethod(python->runtime, "source_line", "NI",
						PyUnicode_DecodeFSDefault(line.file), line.line)
			  : share(Py_None);

	return text ? Py_BuildValue("NIN", file_value(line), line.line, text) : NULL;
}

static PyObject *perf_sample_insn(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(context))
{
	const struct step *step = python->script.step;
	struct branch_info info;

	if (!step)
		return share(Py_None);
	if (sample_branch_info(step->record.event, &step->sample, &info))
		return info.insn.size ? bytes_value(info.insn) : share(Py_None);

	struct found_code code = session_find_code(python->script.session, step->sample.ip,
						   step->sample.cpumode == PERF_RECORD_MISC_KERNEL,
						   LONGEST_INSTRUCTION);
	const char *problem =
		code.bytes.size
			? disasm_load(code.machine)
			: "their binary was not found; the kernel's is given with --vmlinux";
	struct instruction instruction;

	if (problem) {
		diag_repeated("perf_sample_insn() gives None for some samples: %s", problem);
		return share(Py_None);
	}
	disasm_decode(code.machine, code.bytes, step->sample.ip, &instruction);
	return bytes_value(span_of(code.bytes.data, instruction.size));
}

static PyObject *perf_set_itrace_options(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	PyObject *context;
	const char *options;

	if (!PyArg_ParseTuple(arguments, "Os", &context, &options))
		return NULL;
	diag_repeated(
		"perf_set_itrace_options() has no effect; the script wants the output of pdecode --itrace=%s",
		options);
	return signed_value(-1);
}

static PyObject *recorded_machine(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	return python->script.arch ? lasting_text_value(python, python->script.arch)
				   : share(Py_None);
}

static PyObject *warn(PyObject *Py_UNUSED(module), PyObject *message)
{
	const char *text = PyUnicode_AsUTF8(message);

	if (!text)
		return NULL;
	diag_warn("%s", text);
	return share(Py_None);
}

PyObject *context_module_create(struct python *engine)
{
	static PyMethodDef functions[] = {
		{"common_pc", common_pc, METH_O, "The current event's preemption count."},
		{"common_flags", common_flags, METH_O, "The current event's flags."},
		{"common_lock_depth", common_lock_depth, METH_O, "The current event's lock depth."},
		{"perf_sample_srcline", perf_sample_srcline, METH_O, "The sample's file and line."},
		{"perf_sample_srccode", perf_sample_srccode, METH_O,
		 "Its file, line and line's text."},
		{"perf_sample_insn", perf_sample_insn, METH_O, "The sample's instruction."},
		{"perf_set_itrace_options", perf_set_itrace_options, METH_VARARGS,
		 "Has no effect."},
		{"_recorded_machine", recorded_machine, METH_NOARGS, "Its uname -m, or None."},
		{"_warn", warn, METH_O, "Gives a warning of pscript's own."},
		{0},
	};
	static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "perf_trace_context",
					 .m_size = -1, .m_methods = functions};
	PyObject *module = must(PyModule_Create(&definition));

	python = engine;
	python->context = must(PyCapsule_New(python, NULL, NULL));
	dict_put(PyModule_GetDict(module), KEY("perf_script_context"), share(python->context));
	return module;
}
