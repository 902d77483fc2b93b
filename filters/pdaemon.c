/* pdaemon: keeps the recording sessions of a configuration file running, as perf daemon does. */
#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "cli/filter.h"
#include "daemon/client.h"
#include "daemon/config.h"
#include "daemon/supervisor.h"

#define SYSTEM_CONFIG "/etc/perfconfig"

static const struct action {
	const char *name;
	void (*run)(const struct daemon_request *request); /* NULL for start */
	bool takes_session;
} actions[] = {
	{"list", daemon_list, true},     {"start", NULL, false},
	{"stop", daemon_stop, false},    {"ping", daemon_ping, true},
	{"signal", daemon_signal, true}, {"snapshot", daemon_snapshot, true},
};

static const char *config_option, *base_option;
static struct daemon_request request;
static bool foreground;

static const struct action *find_action(const cli_list *operands)
{
	const char *name = operands->count ? operands->items[0] : "list";

	if (operands->count > 1)
		cli_usage_error("give one command; a session is chosen with --session NAME");
	for (const struct action *action = actions; action < actions + ARRAY_SIZE(actions);
	     action++) {
		if (strcmp(action->name, name) != 0)
			continue;
		if (request.session && !action->takes_session)
			cli_usage_error(
				"%s acts on all sessions; to %s one, edit the configuration", name,
				name);
		if ((foreground && action->run) || (request.json && action->run != daemon_list))
			cli_usage_error("--foreground goes with start, and --json with list");
		return action;
	}
	cli_usage_error("the commands are start, list, ping, signal, snapshot and stop");
}

/* Links stay as they are, so that the daemon follows one that is pointed elsewhere. */
static char *absolute_path(const char *directory, const char *path)
{
	return *path == '/' ? string_copy(path) : string_format("%s/%s", directory, path);
}

/* The base that the file names, or NULL. A relative one starts from the file's directory. */
static char *base_in(const char *path, bool must_have_one)
{
	struct buffer text = {0};
	bool readable = daemon_config_read(path, &text);
	int error = errno;
	struct daemon_config config = daemon_config_parse(buffer_span(&text));
	char *directory = memory_copy(span_of(path, (size_t)(strrchr(path, '/') - path)));
	char *base = config.base ? absolute_path(directory, config.base) : NULL;

	if (must_have_one && !readable)
		diag_fail("%s: cannot read it: %s; name the configuration with --config", path,
			  open_error_text(error));
	else if (must_have_one && !base && config.problem)
		diag_fail("%s: line %u: %s", path, config.problem_line, config.problem);
	else if (must_have_one && !base)
		diag_fail("%s: it names no base directory; add [daemon] and base = DIRECTORY",
			  path);
	free(directory);
	daemon_config_free(&config);
	buffer_free(&text);
	return base;
}

/* The user's own file may hold only perf's other settings; then the system's is the daemon's. */
static char *find_config(const char *here)
{
	if (config_option)
		return absolute_path(here, config_option);

	char *own = string_format("%s/.perfconfig", getenv("HOME") ?: ""),
	     *base = base_in(own, false);
	bool is_daemons = base || access(SYSTEM_CONFIG, F_OK) != 0;
	char *path = absolute_path(here, is_daemons ? own : SYSTEM_CONFIG);

	free(base);
	free(own);
	return path;
}

int main(int argc, char **argv)
{
	const struct cli_option options[] = {
		{0, "config", "FILE", cli_string, &config_option,
		 "the configuration (default ~/.perfconfig, or " SYSTEM_CONFIG ")"},
		{0, "base", "DIR", cli_string, &base_option, "use this base directory instead"},
		{0, "session", "NAME", cli_string, &request.session, "act on this session only"},
		{'f', "foreground", NULL, cli_flag, &foreground, "start: stay in the foreground"},
		{0, "json", NULL, cli_flag, &request.json, "list: write JSON"},
		{0},
	};
	const struct cli_command command = {
		.name = "pdaemon",
		.operands = "[start|list|ping|signal|snapshot|stop]",
		.summary = "Keep named recording sessions running, and control them.",
		.options = options,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	const struct action *action = find_action(&arguments->operands);
	char *here = getcwd(NULL, 0), *config = find_config(here ?: ".");
	char *base = base_option ? absolute_path(here ?: ".", base_option) : base_in(config, true);

	request.base = base;
	if (base && action->run) {
		struct output output;

		cli_open_output(&output, arguments, OUTPUT_TEXT);
		request.out = &output.buffer;
		action->run(&request);
		output_close(&output, diag_status());
	} else if (base && supervisor_run(&(struct supervisor_options){config, base, foreground})) {
		daemon_await_sessions(&request);
	}
	free(base);
	free(config);
	free(here);
	return cli_finish();
}
