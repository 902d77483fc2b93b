#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/intern.h"
#include "base/io.h"
#include "base/text.h"

#define LONGEST_MESSAGE 4096
#define MOST_DISTINCT_WARNINGS 100
#define PROGRESS_DELAY NS_PER_SECOND
#define PROGRESS_INTERVAL (200 * NS_PER_MS)

/* The lock of stderr guards this. It is recursive, so diag_finish() can warn while it holds it. */
static struct {
	const char *command;
	int verbosity;
	_Atomic enum status status;
	struct intern warnings;
	uint64_t counts[MOST_DISTINCT_WARNINGS], unlisted;
	uint64_t next_progress; /* 0: never */
	bool progress_shown;
} diag = {.command = "perfpipe"};

static _Thread_local bool is_muted;
static _Thread_local struct held_messages *holder;

void diag_init(const char *command, int verbosity)
{
	diag.command = command;
	diag.verbosity = verbosity;
	diag.status = STATUS_OK;
	if (verbosity >= VERBOSITY_NORMAL && isatty(STDERR_FILENO))
		diag.next_progress = monotonic_ns() + PROGRESS_DELAY;
}

const char *diag_command(void)
{
	return diag.command;
}

int diag_verbosity(void)
{
	return diag.verbosity;
}

enum status diag_status(void)
{
	return diag.status;
}

bool diag_mute(bool muted)
{
	bool before = is_muted;

	is_muted = muted;
	return before;
}

static void clear_progress(void)
{
	if (diag.progress_shown)
		(void)write_all(STDERR_FILENO, span_of_string("\r\033[K"));
	diag.progress_shown = false;
}

void diag_hold(struct held_messages *held)
{
	holder = held;
}

/* False unless this thread's messages are being held. */
static bool hold(const char *message, bool is_repeated)
{
	if (holder) {
		buffer_put_byte(&holder->text, is_repeated);
		buffer_put(&holder->text, message, strlen(message) + 1);
	}
	return holder;
}

/* One write per message, so that the stages of a pipeline do not mix their lines. */
static void say(const char *message)
{
	static struct buffer line;

	if (hold(message, false))
		return;
	flockfile(stderr);
	line.size = 0;
	text_format(&line, "%s: ", diag.command);
	text_escaped(&line, span_of_string(message));
	buffer_put_byte(&line, '\n');
	clear_progress();
	(void)write_all(STDERR_FILENO, buffer_span(&line));
	funlockfile(stderr);
}

static void count_warning(const char *message)
{
	if (hold(message, true))
		return;
	flockfile(stderr);
	uint32_t number = diag.warnings.keys.count < MOST_DISTINCT_WARNINGS
				  ? intern_add(&diag.warnings, span_of_string(message))
				  : intern_find(&diag.warnings, span_of_string(message));

	if (number == INTERN_ABSENT)
		diag.unlisted++;
	else
		diag.counts[number]++;
	funlockfile(stderr);
}

void diag_release(const struct held_messages *held)
{
	for (struct cursor rest = cursor_over(buffer_span(&held->text)); cursor_left(&rest);) {
		bool is_repeated = cursor_u8(&rest);

		(is_repeated ? count_warning : say)(cursor_string(&rest));
	}
}

/* The nonzero statuses are numbered from the most serious to the least. */
static void raise_status(enum status status)
{
	if (holder) {
		holder->has_fault |= status != STATUS_OK;
		return;
	}
	flockfile(stderr);
	if (status != STATUS_OK && (diag.status == STATUS_OK || status < diag.status))
		diag.status = status;
	funlockfile(stderr);
}

#define DEFINE_MESSAGE(name, status, shown_from, deliver)                                          \
	void name(const char *format, ...)                                                         \
	{                                                                                          \
		char message[LONGEST_MESSAGE];                                                     \
		va_list arguments;                                                                 \
		if (is_muted)                                                                      \
			return;                                                                    \
		raise_status(status);                                                              \
		if (diag.verbosity < (shown_from))                                                 \
			return;                                                                    \
		va_start(arguments, format);                                                       \
		(void)vsnprintf(message, sizeof(message), format, arguments);                      \
		va_end(arguments);                                                                 \
		deliver(message);                                                                  \
	}
DEFINE_MESSAGE(diag_fail, STATUS_FAILED, VERBOSITY_QUIET, say)
DEFINE_MESSAGE(diag_damage, STATUS_DAMAGED, VERBOSITY_QUIET, say)
DEFINE_MESSAGE(diag_over_limit, STATUS_OVER_LIMIT, VERBOSITY_QUIET, say)
DEFINE_MESSAGE(diag_alert, STATUS_OK, VERBOSITY_QUIET, say)
DEFINE_MESSAGE(diag_warn, STATUS_OK, VERBOSITY_NORMAL, say)
DEFINE_MESSAGE(diag_repeated, STATUS_OK, VERBOSITY_NORMAL, count_warning)
DEFINE_MESSAGE(diag_verbose, STATUS_OK, VERBOSITY_VERBOSE, say)

void diag_progress(const char *activity, uint64_t done_bytes, uint64_t total_bytes)
{
	if (holder || !diag.next_progress || monotonic_ns() < diag.next_progress)
		return;

	struct buffer line = {0};

	text_format(&line, "\r%s: ", diag.command);
	text_escaped(&line, span_of_string(activity));
	text_format(&line, ": %.0f MiB", (double)done_bytes / MIB);
	if (total_bytes)
		text_format(&line, " (%.0f%%)", 100.0 * (double)done_bytes / (double)total_bytes);
	buffer_put_string(&line, "\033[K\r");
	flockfile(stderr);
	(void)write_all(STDERR_FILENO, buffer_span(&line));
	diag.progress_shown = true;
	diag.next_progress = monotonic_ns() + PROGRESS_INTERVAL;
	funlockfile(stderr);
	buffer_free(&line);
}

void diag_finish(void)
{
	flockfile(stderr);
	clear_progress();
	for (uint32_t i = 0; i < diag.warnings.keys.count; i++) {
		if (diag.counts[i] == 1)
			diag_warn("%s", intern_text(&diag.warnings, i));
		else
			diag_warn("%s (%llu times)", intern_text(&diag.warnings, i),
				  (unsigned long long)diag.counts[i]);
		diag.counts[i] = 0;
	}
	if (diag.unlisted)
		diag_warn("%llu more warnings are not shown", (unsigned long long)diag.unlisted);
	diag.unlisted = 0;
	intern_free(&diag.warnings);
	funlockfile(stderr);
}
