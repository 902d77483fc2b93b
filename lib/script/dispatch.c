/* The loop over a session, and what happens while it waits for input. */
#include "script/python/private.h"

#include <signal.h>

#include "base/diag.h"
#include "base/io.h"

/* Python's signal handlers and the output of the script's threads wait no longer than this. */
#define IDLE_INTERVAL_MS 200

/* Control-C also reaches a recorder upstream, which then has its last records to hand over. */
#define INTERRUPT_GRACE_NS (500 * NS_PER_MS)

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	(void)number;
	interrupted = true;
}

/* Unless the script has a handler of its own, or the signal is being ignored. */
static void catch_interrupt(void)
{
	struct sigaction action = {.sa_handler = note_interrupt,
				   .sa_flags = SA_RESETHAND | SA_RESTART};
	PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), KEY("_signal"));
	struct sigaction old;

	if (sigaction(SIGINT, NULL, &old) != 0 || old.sa_handler == SIG_IGN)
		return;
	if (old.sa_handler != SIG_DFL && module) {
		/* Merely importing `signal` installs the handler that raises KeyboardInterrupt. */
		PyObject *current = PyObject_CallMethod(module, "getsignal", "i", SIGINT);
		bool is_default = current == PyDict_GetItem(PyModule_GetDict(module),
							    KEY("default_int_handler"));

		PyErr_Clear();
		Py_XDECREF(current);
		if (!is_default)
			return;
	}
	sigaction(SIGINT, &action, NULL);
}

static inline void resume_python(struct script *script)
{
	if (unlikely(script->waiting)) {
		PyEval_RestoreThread(script->waiting);
		script->waiting = NULL;
	}
}

static void stop_input_if_due(struct script *script)
{
	if (interrupted && !script->input_deadline)
		script->input_deadline = monotonic_ns() + INTERRUPT_GRACE_NS;
	script->input_stopped =
		script->ended || (interrupted && monotonic_ns() >= script->input_deadline);
	if (script->input_stopped)
		reader_stop(script->session->reader);
}

static int while_idle(void *context)
{
	struct script *script = context;

	resume_python(script);
	if (!script->ended && PyErr_CheckSignals() != 0)
		script_handle_exception(script);
	if (!script->ended)
		script_flush(script);
	stop_input_if_due(script);
	script->waiting = PyEval_SaveThread();
	return IDLE_INTERVAL_MS;
}

static void call_plainly(struct script *script, PyObject *name)
{
	PyObject *handler = script->ended ? NULL : handler_find(script, name);

	if (handler)
		script_check(script, PyObject_CallNoArgs(handler));
}

static void run_stream(struct script *script)
{
	for (;;) {
		if (unlikely(script->ended || interrupted))
			stop_input_if_due(script);

		const struct step *step = script->ended ? NULL : session_next(script->session);

		resume_python(script);
		if (!step || script->ended)
			break;
		if (likely(step->record.type == PERF_RECORD_SAMPLE))
			handle_sample(script, step);
		else
			handle_record(script, step);
	}
	bindings_clear(script);
	free(script->register_names);
	script->register_names = NULL;
	stat_rounds_free(&script->counts);
	script->counts = (struct stat_rounds){0};
	script->counts_apart = script->counts_unscaled = false;
}

void script_run(struct script *script, struct session *session, bool expand_inlines)
{
	script->expands_inlines = expand_inlines;
	script->session = session;
	reader_on_idle(session->reader, while_idle, script);
	catch_interrupt();
	call_plainly(script, KEY("trace_begin"));
	while (!script->ended && session_next_stream(session))
		run_stream(script);
	resume_python(script);
	reader_stop(session->reader);
	if (interrupted && script->input_stopped)
		diag_warn("interrupted: the script has not seen the rest of the input");
	/* An input that could not be read at all deserves no summary. */
	if (session->stream_number || diag_status() != STATUS_FAILED)
		call_plainly(script, KEY("trace_end"));
	if (!script->ended)
		script_flush(script);
	script->session = NULL;
}
