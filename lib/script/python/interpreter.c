/* Starting Python, loading the script, and ending both. */
#include "script/python/private.h"

#include <dlfcn.h>

#include "base/diag.h"
#include "base/embed.h"

EMBED_FILE(runtime_source, "lib/script/python/runtime.py");
EMBED_FILE(core_source, "lib/script/python/Core.py");
EMBED_FILE(util_source, "lib/script/python/Util.py");
EMBED_FILE(event_class_source, "lib/script/python/EventClass.py");

#ifdef __SANITIZE_ADDRESS__
/* CPython does not free everything when it ends. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libpython\n";
}

const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}
#endif

/*
 * Python finds its standard library from its program's place, and by default takes the first
 * python3 on PATH for that, which may be another build. This is the one beside our libpython.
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

static void handle_exit(struct script *script)
{
	PyObject *exception = take_exception(), *code = PyObject_GetAttrString(exception, "code");

	if (code && PyLong_Check(code)) {
		script->exit_status = (int)(PyLong_AsLong(code) & 0xff);
	} else if (code && code != Py_None) {
		PySys_FormatStderr("%S\n", code);
		script->exit_status = STATUS_FAILED;
	}
	PyErr_Clear();
	Py_XDECREF(code);
	Py_DECREF(exception);
}

void script_handle_exception(struct script *script)
{
	script->ended = true;
	if (PyErr_ExceptionMatches(PyExc_SystemExit)) {
		handle_exit(script);
		return;
	}

	PyObject *exception = take_exception(), *traceback = PyException_GetTraceback(exception);

	/* What the script printed came first. */
	Py_XDECREF(PyObject_CallMethod(script->runtime, "flush", NULL));
	PyErr_Clear();
	PyErr_Restore(share((PyObject *)Py_TYPE(exception)), exception, traceback);
	PyErr_PrintEx(0);
	diag_fail("the script stopped on the exception above");
}

void script_check(struct script *script, PyObject *result)
{
	if (unlikely(!result))
		script_handle_exception(script);
	Py_XDECREF(result);
}

void script_flush(struct script *script)
{
	PyObject *result = PyObject_CallMethod(script->runtime, "flush", NULL);

	if (result) {
		Py_DECREF(result);
	} else if (!PyErr_ExceptionMatches(PyExc_OSError)) {
		script_handle_exception(script);
	} else {
		script->ended = true;
		fail_briefly("cannot write the script's output");
		/* Or Python would try again as it ends, and complain in its own way. */
		PySys_SetObject("stdout", Py_None);
		PySys_SetObject("__stdout__", Py_None);
	}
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
static PyObject *prepare_runtime(struct script *script, const char *path)
{
	script->globals = share(PyModule_GetDict(must(PyImport_AddModule("__main__"))));
	script->runtime = must(PyModule_New("pscript"));

	PyObject *names = PyModule_GetDict(script->runtime);

	dict_put(names, KEY("__builtins__"), share(PyEval_GetBuiltins()));
	dict_put(PyImport_GetModuleDict(), KEY("perf_trace_context"),
		 context_module_create(script));
	if (!run_source(runtime_source, KEY("<pscript>"), names))
		return NULL;
	return PyObject_CallMethod(script->runtime, "prepare", "{ssssss}N", "Core", core_source,
				   "Util", util_source, "EventClass", event_class_source,
				   PyUnicode_DecodeFSDefault(path));
}

static void run_top_level(struct script *script, PyObject *path, PyObject *source)
{
	char *text;

	/* Given no place for the length, this refuses a NUL. */
	if (PyBytes_AsStringAndSize(source, &text, NULL) != 0) {
		PyErr_Clear();
		diag_fail("the script is not text; give the script first, then the recording");
	} else if (!run_source(text, path, script->globals)) {
		script_handle_exception(script);
		return;
	} else if (PyDict_GetItem(script->globals, KEY("perf_db_export_mode")) == Py_True) {
		diag_fail("the script uses perf_db_export_mode, which is not supported; "
			  "run it with perf script, or load the output of pdump --format json");
	} else {
		return;
	}
	script->ended = true;
}

struct script *script_load(const char *path, char *const *arguments)
{
	struct script *script = memory_new(struct script);

	script->ended = true;
	if (!start_python(path, arguments))
		return script;

	PyObject *found = prepare_runtime(script, path);

	if (!found) {
		fail_briefly(path);
		return script;
	}
	script->ended = false;
	run_top_level(script, PyTuple_GET_ITEM(found, 0), PyTuple_GET_ITEM(found, 1));
	Py_DECREF(found);
	return script;
}

bool script_is_running(const struct script *script)
{
	return !script->ended;
}

int script_close(struct script *script)
{
	if (script->runtime) {
		script_flush(script);
		values_free(script);
		Py_CLEAR(script->globals);
		/* This waits for the script's threads and runs its exit handlers. */
		if (Py_FinalizeEx() != 0 && diag_status() != STATUS_FAILED)
			diag_fail("cannot write the script's output");
	}

	int status = script->exit_status;

	free(script);
	return status;
}
