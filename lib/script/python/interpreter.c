/* Starting Python, loading the script, and ending both. */
#include "script/python/private.h"

#include <dlfcn.h>
#include <signal.h>

#include "base/diag.h"
#include "base/embed.h"
#include "script/export/export.h"

EMBED_FILE(runtime_source, "lib/script/python/runtime.py");
EMBED_FILE(core_source, "lib/script/python/Core.py");
EMBED_FILE(util_source, "lib/script/python/Util.py");
EMBED_FILE(event_class_source, "lib/script/python/EventClass.py");

/*
 * Python looks for its standard library near its executable. By default it takes the first python3
 * on PATH for that, which may be another build. So find the one that belongs to our libpython.
 */
static char *matching_python(void)
{
	Dl_info library;
	char *directory =
		dladdr(Py_GetVersion(), &library) ? realpath(library.dli_fname, NULL) : NULL;
	char *program = NULL;

	for (char *slash; directory && !program && (slash = strrchr(directory, '/'));) {
		*slash = '\0';
		program = string_format("%s/bin/python%d.%d", directory, PY_MAJOR_VERSION,
					PY_MINOR_VERSION);
		if (access(program, X_OK) != 0) {
			free(program);
			program = NULL;
		}
	}
	free(directory);
	return program ? program : string_copy("/proc/self/exe");
}

static bool start_python(const char *path, char *const *arguments)
{
	VECTOR(char *) argv = {0};
	char *program = matching_python();
	PyConfig config;

	vector_push(&argv, (char *)path);
	for (; *arguments; arguments++)
		vector_push(&argv, *arguments);
	PyConfig_InitPythonConfig(&config);
	config.parse_argv = 0;
	config.install_signal_handlers = 0; /* Python would ignore SIGPIPE */

	PyStatus status = PyConfig_SetBytesArgv(&config, (Py_ssize_t)argv.count, argv.items);

	if (!PyStatus_Exception(status))
		status = PyConfig_SetBytesString(&config, &config.program_name, program);
	if (!PyStatus_Exception(status))
		status = Py_InitializeFromConfig(&config);
	if (PyStatus_Exception(status))
		diag_fail("cannot start Python: %s; check PYTHONHOME and the installation of %s",
			  status.err_msg ? status.err_msg : "no reason given", program);
	PyConfig_Clear(&config);
	vector_free(&argv);
	free(program);
	return !PyStatus_Exception(status);
}

/* Takes the exception that is set. */
static PyObject *take_exception(void)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	PyErr_NormalizeException(&type, &value, &traceback);
	if (value && traceback)
		PyException_SetTraceback(value, traceback);
	Py_XDECREF(type);
	Py_XDECREF(traceback);
	return value ? value : share(Py_None);
}

/* Reports the exception that is set in one line: its reason if it is an OSError, else its text. */
static void fail_briefly(const char *subject)
{
	PyObject *exception = take_exception();
	PyObject *reason = PyObject_GetAttrString(exception, "strerror");

	PyErr_Clear();

	PyObject *text = PyObject_Str(reason && reason != Py_None ? reason : exception);
	const char *message = text ? PyUnicode_AsUTF8(text) : NULL;

	PyErr_Clear();
	diag_fail("%s: %s", subject, message ? message : "unknown error");
	Py_XDECREF(text);
	Py_XDECREF(reason);
	Py_DECREF(exception);
}

static void handle_exit(struct python *python)
{
	PyObject *exception = take_exception(), *code = PyObject_GetAttrString(exception, "code");

	if (code && PyLong_Check(code)) {
		python->exit_status = (int)(PyLong_AsLong(code) & 0xff);
	} else if (code && code != Py_None) {
		PySys_FormatStderr("%S\n", code);
		python->exit_status = STATUS_FAILED;
	}
	PyErr_Clear();
	Py_XDECREF(code);
	Py_DECREF(exception);
}

static void handle_exception(struct python *python)
{
	python->script.ended = true;
	if (PyErr_ExceptionMatches(PyExc_SystemExit)) {
		handle_exit(python);
		return;
	}

	PyObject *exception = take_exception(), *traceback = PyException_GetTraceback(exception);

	/* The script's own output must come before the traceback. */
	Py_XDECREF(PyObject_CallMethod(python->runtime, "flush", NULL));
	PyErr_Clear();
	PyErr_Restore(share((PyObject *)Py_TYPE(exception)), exception, traceback);
	PyErr_PrintEx(0);
	diag_fail("the script stopped on the exception above");
}

void python_check(struct python *python, PyObject *result)
{
	if (unlikely(!result))
		handle_exception(python);
	Py_XDECREF(result);
}

static void flush(struct python *python)
{
	PyObject *result = PyObject_CallMethod(python->runtime, "flush", NULL);

	if (result) {
		Py_DECREF(result);
	} else if (!PyErr_ExceptionMatches(PyExc_OSError)) {
		handle_exception(python);
	} else {
		python->script.ended = true;
		fail_briefly("cannot write the script's output");
		/* Or Python would try again as it ends, and complain in its own way. */
		PySys_SetObject("stdout", Py_None);
		PySys_SetObject("__stdout__", Py_None);
	}
}

/*
 * Python notes each signal's handler when _signal is first imported, and has None for one in C. A
 * script that saved that could not restore it, so let Python see the default for SIGINT.
 */
static void import_signal_module(void)
{
	struct sigaction ours;

	if (sigaction(SIGINT, NULL, &ours) != 0 || ours.sa_handler == SIG_IGN)
		return;
	(void)signal(SIGINT, SIG_DFL);
	Py_DECREF(must(PyImport_ImportModule("_signal")));
	(void)sigaction(SIGINT, &ours, NULL);
}

static bool run_source(const char *text, PyObject *name, PyObject *globals)
{
	PyObject *code = Py_CompileStringObject(text, name, Py_file_input, NULL, -1);
	PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : NULL;

	Py_XDECREF(code);
	Py_XDECREF(result);
	return result;
}

/* Returns the script's path and text, or NULL with an exception set. */
static PyObject *prepare_runtime(struct python *python, const char *path)
{
	python->globals = share(PyModule_GetDict(must(PyImport_AddModule("__main__"))));
	python->runtime = must(PyModule_New("pscript"));

	PyObject *names = PyModule_GetDict(python->runtime);

	dict_put(names, KEY("__builtins__"), share(PyEval_GetBuiltins()));
	dict_put(PyImport_GetModuleDict(), KEY("perf_trace_context"),
		 context_module_create(python));
	dict_put(python->globals, KEY("perf_script_context"), share(python->context));
	if (!run_source(runtime_source, KEY("<pscript>"), names))
		return NULL;
	return PyObject_CallMethod(python->runtime, "prepare", "{ssssss}N", "Core", core_source,
				   "Util", util_source, "EventClass", event_class_source,
				   PyUnicode_DecodeFSDefault(path));
}

static bool is_set(struct python *python, const char *name)
{
	PyObject *value = PyDict_GetItemString(python->globals, name);
	int truth = value ? PyObject_IsTrue(value) : 0;

	if (truth < 0)
		handle_exception(python);
	return truth > 0;
}

static void run_top_level(struct python *python, PyObject *path, PyObject *source)
{
	char *text;

	/* With NULL for the length, this fails if the text has a NUL in it. */
	if (PyBytes_AsStringAndSize(source, &text, NULL) != 0) {
		PyErr_Clear();
		diag_fail("the script is not text; give the script first, then the recording");
	} else if (!run_source(text, path, python->globals)) {
		handle_exception(python);
		return;
	} else {
		if (is_set(python, "perf_db_export_mode"))
			python->script.export = export_create(
				&python->script, is_set(python, "perf_db_export_calls"),
				is_set(python, "perf_db_export_callchains"));
		return;
	}
	python->script.ended = true;
}

struct script *python_load(const char *path, char *const *arguments)
{
	struct python *python = memory_new(struct python);

	python->script.engine = &python_engine;
	python->script.ended = true;
	if (!start_python(path, arguments))
		return &python->script;
	import_signal_module();

	PyObject *found = prepare_runtime(python, path);

	if (!found) {
		fail_briefly(path);
		return &python->script;
	}
	python->script.ended = false;
	run_top_level(python, PyTuple_GET_ITEM(found, 0), PyTuple_GET_ITEM(found, 1));
	Py_DECREF(found);
	return &python->script;
}

void python_idle(struct script *script)
{
	struct python *python = python_resume(script);

	if (PyErr_CheckSignals() != 0)
		handle_exception(python);
	else
		flush(python);
	python->saved_thread = PyEval_SaveThread();
}

int python_close(struct script *script)
{
	struct python *python = python_resume(script);

	if (python->runtime) {
		flush(python);
		values_free(python);
		Py_CLEAR(python->globals);
		/* This waits for the script's threads and runs its exit handlers. */
		if (Py_FinalizeEx() != 0 && diag_status() != STATUS_FAILED)
			diag_fail("cannot write the script's output");
	}

	int status = python->exit_status;

	free(python);
	return status;
}
