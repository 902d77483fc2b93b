/*
 * Command lines. One table of options yields both the parser and --help, so they cannot differ.
 *
 * Every command gets --help, --version, -q and -v. This is the only layer that exits: on --help,
 * --version and wrong usage.
 */
#pragma once

#include "base/diag.h"
#include "base/vector.h"

/* Returns NULL, or what is wrong with the argument. `argument` is NULL if there is none. */
typedef const char *cli_parser(void *target, const char *argument);

struct cli_option {
	/* May be 0. With CLI_DIGITS the option is a number, such as -19, which is its argument. */
	char letter;
	const char *name; /* or NULL */
	/* Its name in --help: NULL for none, [NAME] if optional, [=NAME] if it must also be
	 * attached. */
	const char *argument;
	cli_parser *parse;
	void *target;
	const char *help; /* NULL ends the table */
};

#define CLI_DIGITS '#'

typedef VECTOR(char *) cli_list;

cli_parser cli_flag;     /* bool: sets it */
cli_parser cli_clear;    /* bool: clears it */
cli_parser cli_string;   /* const char * */
cli_parser cli_append;   /* cli_list; the strings stay argv's */
cli_parser cli_threads;  /* unsigned; 0 becomes one for each CPU */
cli_parser cli_number;   /* uint64_t, decimal or 0x */
cli_parser cli_size;     /* uint64_t bytes, with an optional K, M, G or T */
cli_parser cli_duration; /* uint64_t nanoseconds, from seconds or with ns, us, ms, s, m, h or d */
cli_parser cli_real;     /* double, not negative; a trailing % is allowed */

struct cli_command {
	const char *name;
	const char *operands; /* for the usage line, such as "[FILE...]" */
	const char *summary;
	const struct cli_option *options;
	const struct cli_option *more_options; /* a shared table, or NULL */
	bool reads_streams;                    /* adds -i FILE, which counts as an operand */
	bool writes_output;                    /* adds -o FILE */
	bool runs_command; /* options end at the first operand, and wrong usage exits 125 */
};

struct cli_arguments {
	cli_list operands;  /* followed by a NULL; freed by cli_finish() */
	const char *output; /* or NULL */
};

/* Also sets up base/diag.h and the signals that a filter wants. */
const struct cli_arguments *cli_parse(const struct cli_command *command, int argc, char **argv);
_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the counted warnings and returns the exit status. */
int cli_finish(void);
