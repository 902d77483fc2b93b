#include <unistd.h>

#include "cli/filter.h"
#include "cli/names.h"
#include "script/languages.h"
#include "script/starter.h"
#include "sys/signals.h"

static struct session_options session_options;
static const char *script_path;
static const struct script_language *language;
static cli_list inputs;
static bool generate, no_inline;

/* The word after -g is perf's choice of language, or else an input. */
static const char *parse_language(void *target, const char *word)
{
	*(bool *)target = true;
	language = word ? language_named(span_of_string(word)) : NULL;
	return !word || language ? NULL : cli_append(&inputs, word);
}

/* perf takes LANGUAGE:PATH too. */
static const char *parse_script(void *target, const char *path)
{
	const char *colon = strchr(path, ':');

	language = colon ? language_named(span_of(path, (size_t)(colon - path))) : NULL;
	*(const char **)target = language ? colon + 1 : path;
	return NULL;
}

/* The common -i counts as an operand, and so could be taken for the script. */
static const struct cli_option options[] = {
	{'s', "script", "SCRIPT", parse_script, &script_path,
	 "the script; every operand is then a FILE"},
	{'g', "gen-script", "[python|perl]", parse_language, &generate,
	 "write a starter script for the input's events"},
	{0, "no-inline", NULL, cli_flag, &no_inline, "leave inline frames out of unwound stacks"},
	{'i', "input", "FILE", cli_append, &inputs, "read FILE, before any that are operands"},
	{0},
};

/* Cuts the script's own arguments, those after "--", off the command line. */
static char **split_arguments(int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (strcmp(argv[i], "--") == 0) {
			*argc = i;
			argv[i] = NULL;
			return argv + i + 1;
		}
	}
	return argv + *argc;
}

static void take_operands(char *const *operands)
{
	if (generate && script_path)
		cli_usage_error("-g writes a script and -s runs one: give only one of them");
	if (!generate && !script_path && !(script_path = *operands++))
		cli_usage_error("no script given");
	for (; *operands; operands++)
		vector_push(&inputs, *operands);
}

/* Returns the status that the script exited with, or 0. */
static int run_script(struct session *session, struct output *output, char **script_arguments)
{
	if (output->fd != STDOUT_FILENO && dup2(output->fd, STDOUT_FILENO) < 0) {
		output_fail(output);
		return 0;
	}

	char *path = language_find_script(language, script_path);

	if (!path)
		return 0;

	struct script *script = language->engine->load(path, script_arguments);

	script->inlines = !no_inline;
	if (!script->ended)
		script_run(script, session);

	int status = script_close(script);

	free(path);
	/* We cannot tell if the script wrote all its output, so keep the older file too. */
	if (status && diag_status() != STATUS_FAILED)
		output_publish_early(output);
	return status;
}

int main(int argc, char **argv)
{
	const struct cli_command command = {
		.name = "pscript",
		.operands = "SCRIPT [FILE...] [-- ARGUMENT...]",
		.summary = "Run a perf script in Python or Perl on recordings.",
		.options = options,
		.more_options = cli_name_options(&session_options.names),
		.writes_output = true,
	};
	char **script_arguments = split_arguments(&argc, argv);
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct output output;
	int script_status = 0;

	take_operands(arguments->operands.items);
	if (!language)
		language = language_of_file(script_path ?: arguments->output ?: "");
	if (!language->engine) {
		diag_fail("this pscript was built without %s, so it has no %s", language->library,
			  language->name);
		vector_free(&inputs);
		return cli_finish();
	}
	stop_signals_catch(inputs.items, inputs.count);
	session_options.unordered = session_options.as_filter = generate;
	cli_open_output(&output, arguments, OUTPUT_TEXT);

	struct reader *reader = cli_open_reader(&(struct cli_arguments){.operands = inputs});
	struct session *session = session_create(reader, &session_options);

	if (generate)
		session_run(session, starter_create(language->engine, session, &output));
	else
		script_status = run_script(session, &output, script_arguments);
	session_destroy(session);
	reader_destroy(reader);
	output_close(&output, diag_status());
	vector_free(&inputs);

	int status = cli_finish();

	return script_status && status != STATUS_FAILED ? script_status : status;
}
