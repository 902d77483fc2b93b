/*
 * Messages on standard error, and the exit status that follows from them.
 *
 * An error is reported where it is found, once, and that report is what sets the status: there is
 * no way to fail silently, or to complain of damage and exit 0. Callers only learn that they must
 * stop. Write a message as "input: what happened (at byte N); what to do". The command's name is
 * put in front and control characters are escaped, so text from a recording is safe to include.
 * All of it may be called from any thread.
 */
#pragma once

#include "base/buffer.h"

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_DAMAGED = 3,
	STATUS_OVER_LIMIT = 4,
};

enum verbosity {
	VERBOSITY_SILENT = -2,
	VERBOSITY_QUIET,
	VERBOSITY_NORMAL,
	VERBOSITY_VERBOSE
};

/* Also resets the status. SILENT is for fuzzers; each -v adds one to the verbosity. */
void diag_init(const char *command, int verbosity);
const char *diag_command(void);
int diag_verbosity(void);

/* These three set the status, and show despite -q. Failure outranks damage, damage a limit. */
void diag_fail(const char *format, ...) PRINTF_LIKE(1, 2);
void diag_damage(const char *format, ...) PRINTF_LIKE(1, 2);
void diag_over_limit(const char *format, ...) PRINTF_LIKE(1, 2);
enum status diag_status(void);

/* For what must never be silent, such as lost samples: -q does not hide it. */
void diag_alert(const char *format, ...) PRINTF_LIKE(1, 2);
/* Hidden by -q. */
void diag_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* A warning that may recur: equal texts are counted, and printed once by diag_finish(). */
void diag_repeated(const char *format, ...) PRINTF_LIKE(1, 2);
/* Shown with -v. */
void diag_verbose(const char *format, ...) PRINTF_LIKE(1, 2);

/* While muted, this thread's messages are dropped and set no status. Returns the old setting. */
bool diag_mute(bool muted);

/* Messages that wait for their turn. It starts zeroed, and its owner frees `text`. */
struct held_messages {
	struct buffer text;
	bool has_fault; /* one of them would have set the status, so they must not be released */
};

/* Until it is called with NULL, this thread's messages go into `held`, and set no status. */
void diag_hold(struct held_messages *held);
/* Gives the messages as if they had just come. */
void diag_release(const struct held_messages *held);

/* Cheap to call often. Shows only on a terminal, after a second. `total` may be 0 for unknown. */
void diag_progress(const char *activity, uint64_t done_bytes, uint64_t total_bytes);

/* Prints the counted warnings and clears the progress line. */
void diag_finish(void);
