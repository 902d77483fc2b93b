#include "cli/options.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "sys/signals.h"

#define HELP_COLUMN 28
#define FIRST_LONG_CODE 256
#define STATUS_RUNNER_FAILED 125

static const struct cli_command *current;
static struct cli_arguments arguments;
static VECTOR(struct cli_option) options;
static int verbosity;

void cli_usage_error(const char *format, ...)
{
	char problem[1024];
	va_list list;

	va_start(list, format);
	(void)vsnprintf(problem, sizeof(problem), format, list);
	va_end(list);
	diag_fail("%s; try '%s --help'", problem, current->name);
	exit(current->runs_command ? STATUS_RUNNER_FAILED : STATUS_USAGE);
}

static _Noreturn void print_and_exit(struct buffer *text)
{
	bool printed = write_all(STDOUT_FILENO, buffer_span(text));

	if (!printed)
		diag_fail("standard output: cannot write: %s", strerror(errno));
	buffer_free(text);
	exit(printed ? STATUS_OK : current->runs_command ? STATUS_RUNNER_FAILED : STATUS_FAILED);
}

static bool argument_is_optional(const struct cli_option *option)
{
	return option->argument && option->argument[0] == '[';
}

static void describe(const struct cli_option *option, struct buffer *text)
{
	size_t start = text->size;

	if (option->letter == CLI_DIGITS)
		text_format(text, "  -%s%s", option->argument, option->name ? ", " : "");
	else if (option->letter)
		text_format(text, "  -%c%s", option->letter, option->name ? ", " : "");
	else
		buffer_fill(text, ' ', 6);
	if (option->name)
		text_format(text, "--%s", option->name);
	if (option->argument && (option->name || option->letter != CLI_DIGITS))
		text_format(text, " %s", option->argument);
	if (text->size - start + 2 > HELP_COLUMN) {
		buffer_put_byte(text, '\n');
		start = text->size;
	}
	buffer_fill(text, ' ', HELP_COLUMN - (text->size - start));
	text_format(text, "%s\n", option->help);
}

static const char *show_help(void *target, const char *argument)
{
	struct buffer text = {0};

	(void)target, (void)argument;
	text_format(&text, "Usage: %s [OPTION...] %s\n%s\n\n", current->name, current->operands,
		    current->summary);
	vector_for_each(option, &options)
		describe(option, &text);
	text_format(&text, "\nSee %s(1) and perfpipe(7).\n", current->name);
	print_and_exit(&text);
}

static const char *show_version(void *target, const char *argument)
{
	struct buffer text = {0};

	(void)target, (void)argument;
	text_format(&text, "%s (perfpipe) %s\n", current->name, PERFPIPE_VERSION);
	print_and_exit(&text);
}

static const char *say_less(void *target, const char *argument)
{
	(void)argument;
	*(int *)target = VERBOSITY_QUIET;
	return NULL;
}

static const char *say_more(void *target, const char *argument)
{
	(void)argument;
	++*(int *)target;
	return NULL;
}

static void add_options(const struct cli_option *table)
{
	for (; table && table->help; table++)
		vector_push(&options, *table);
}

static void gather_options(void)
{
	static const struct cli_option input = {'i',
						"input",
						"FILE",
						cli_append,
						&arguments.operands,
						"read FILE, as if it were an operand"};
	static const struct cli_option output = {
		'o',        "output",          "FILE",
		cli_string, &arguments.output, "write to FILE, not to standard output"};
	static const struct cli_option common[] = {
		{'q', "quiet", NULL, say_less, &verbosity, "hide warnings"},
		{'v', "verbose", NULL, say_more, &verbosity, "say more"},
		{'h', "help", NULL, show_help, NULL, "show this help"},
		{0, "version", NULL, show_version, NULL, "show the version"},
		{0},
	};

	add_options(current->options);
	add_options(current->more_options);
	if (current->reads_streams)
		vector_push(&options, input);
	if (current->writes_output)
		vector_push(&options, output);
	add_options(common);
}

static struct option *getopt_tables(struct buffer *letters)
{
	struct option *names = memory_zeroed(options.count + 1, sizeof(*names));
	size_t count = 0;

	/* "-" hands over operands in place, so that they keep their order among the -i options. */
	buffer_put_string(letters, current->runs_command ? "+:" : "-:");
	vector_for_each(option, &options) {
		int colons = argument_is_optional(option) ? 2 : option->argument ? 1 : 0;

		if (option->letter == CLI_DIGITS) {
			buffer_put_string(letters, "0::1::2::3::4::5::6::7::8::9::");
		} else if (option->letter) {
			buffer_put_byte(letters, option->letter);
			buffer_fill(letters, ':', colons);
		}
		if (option->name)
			names[count++] =
				(struct option){option->name, colons, NULL,
						FIRST_LONG_CODE + (int)(option - options.items)};
	}
	return names;
}

static const struct cli_option *option_for(int code)
{
	if (code >= FIRST_LONG_CODE)
		return &options.items[code - FIRST_LONG_CODE];
	vector_for_each(option, &options) {
		if (option->letter == (code >= '0' && code <= '9' ? CLI_DIGITS : code))
			return option;
	}
	return NULL;
}

static void apply(int code, int argc, char **argv)
{
	const struct cli_option *option = option_for(code);
	const char *argument = optarg;
	char number[32];

	if (code == ':')
		cli_usage_error("%s needs an argument", argv[optind - 1]);
	if (!option && optopt > 0 && optopt < FIRST_LONG_CODE)
		cli_usage_error("unknown option -%c", optopt);
	if (!option && !strncmp(argv[optind - 1], "--itrace", strlen("--itrace")))
		cli_usage_error("--itrace is an option of pdecode, which goes before this command");
	if (!option)
		cli_usage_error(optopt ? "%s takes no argument" : "unknown or ambiguous option %s",
				argv[optind - 1]);
	if (code >= '0' && code <= '9') {
		(void)snprintf(number, sizeof(number), "%c%s", code, argument ? argument : "");
		argument = number;
		if (number[strspn(number, "0123456789")])
			cli_usage_error(
				"-%s: no option can follow a number; give the others separately",
				number);
	} else if (!argument && argument_is_optional(option) && option->argument[1] != '=' &&
		   optind < argc && argv[optind][0] != '-') {
		argument = argv[optind++];
	}

	const char *problem = option->parse(option->target, argument);

	if (problem && code >= FIRST_LONG_CODE)
		cli_usage_error("--%s %s: %s", option->name, argument ? argument : "", problem);
	if (problem && argument == number)
		cli_usage_error("-%s: %s", number, problem);
	if (problem)
		cli_usage_error("-%c %s: %s", code, argument ? argument : "", problem);
}

static void prepare_process(void)
{
	/* Fill a closed stdin, stdout or stderr, or the next file opened would take its number. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
	}
	if (current->runs_command)
		return; /* the workload would inherit these signal settings */
	/* SIGPIPE may have been ignored by the parent. A file size limit should fail the write. */
	(void)signal(SIGPIPE, SIG_DFL);
	(void)signal(SIGXFSZ, SIG_IGN);
}

const struct cli_arguments *cli_parse(const struct cli_command *command, int argc, char **argv)
{
	struct buffer letters = {0};
	int code;

	current = command;
	diag_init(command->name, VERBOSITY_NORMAL);
	prepare_process();
	gather_options();

	struct option *names = getopt_tables(&letters);

	while ((code = getopt_long(argc, argv, buffer_string(&letters), names, NULL)) != -1) {
		if (code == 1)
			vector_push(&arguments.operands, optarg);
		else
			apply(code, argc, argv);
	}
	for (; optind <= argc; optind++)
		vector_push(&arguments.operands, argv[optind]);
	arguments.operands.count--; /* argv's closing NULL stays behind the end */
	free(names);
	buffer_free(&letters);
	vector_free(&options);
	diag_init(command->name, verbosity);
	if (command->reads_streams)
		stop_signals_catch(arguments.operands.items, arguments.operands.count);
	return &arguments;
}

int cli_finish(void)
{
	vector_free(&arguments.operands);
	diag_finish();
	return (int)diag_status();
}
