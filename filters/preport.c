/* preport: the hottest functions, lines and callers of recordings, and their change. */
#include "cli/filter.h"
#include "cli/names.h"
#include "formats/report/live.h"

struct settings {
	struct report_options report;
	struct session_options session;
	const char *baseline, *event;
	uint64_t max_stack, delay_ns;
	bool json, markdown, live, stdio;
};

static const char *parse_sort(void *keys, const char *argument)
{
	return sort_keys_parse(keys, argument);
}

static const char *parse_children(void *target, const char *argument)
{
	struct view_options *asked = target;

	(void)argument;
	asked->by_total = true;
	asked->hide_total = false;
	return NULL;
}

static const char *parse_no_children(void *target, const char *argument)
{
	struct view_options *asked = target;

	(void)argument;
	asked->by_total = false;
	asked->hide_total = true;
	return NULL;
}

static const char *parse_fail_over(void *target, const char *argument)
{
	struct view_options *asked = target;

	asked->gate = true;
	return cli_real(&asked->fail_over, argument);
}

static bool reads_standard_input(const struct cli_arguments *arguments)
{
	vector_for_each(path, &arguments->operands) {
		if (!strcmp(*path, "-"))
			return true;
	}
	return !arguments->operands.count;
}

static void check_usage(const struct settings *settings, const struct cli_arguments *arguments)
{
	const struct view_options *asked = &settings->report.view;

	if (!!asked->callers + !!asked->annotate + !!settings->baseline > 1)
		cli_usage_error("give only one of --callers, --annotate and --baseline");
	if (settings->json && settings->markdown)
		cli_usage_error("give only one of --json and --markdown");
	if (asked->gate && !settings->baseline)
		cli_usage_error("--fail-over needs --baseline FILE to compare with");
	if (settings->live && settings->baseline)
		cli_usage_error("--live does not go with --baseline");
	if (settings->baseline && !strcmp(settings->baseline, "-") &&
	    reads_standard_input(arguments))
		cli_usage_error("the baseline and the input cannot both be standard input");
	if (!asked->depth)
		cli_usage_error("--depth must be at least 1");
	if (settings->delay_ns < NS_PER_MS)
		cli_usage_error("--delay must be at least 1ms");
}

static struct profile_options complete(struct settings *settings)
{
	struct report_options *report = &settings->report;

	report->has_baseline = settings->baseline;
	report->style = settings->json       ? REPORT_JSON
			: settings->markdown ? REPORT_MARKDOWN
					     : REPORT_TEXT;
	if (report->view.callers)
		report->view.hide_total = false;
	if (!report->view.keys.count)
		(void)sort_keys_parse(&report->view.keys,
				      settings->baseline ? "sym" : "comm,dso,sym");

	struct profile_options options = report_tally_options(report);

	options.events = settings->event;
	options.max_stack = settings->max_stack;
	settings->session.names.whole_functions = true;
	settings->session.names.lines = options.locations.lines;
	return options;
}

static void run(const struct settings *settings, struct profile *profile, struct reader *reader,
		struct output *output)
{
	struct session *session = session_create(reader, &settings->session);
	struct collector *collector = collector_create(profile, &profile->events, session);
	struct live *live = NULL;
	const struct step *step;

	if (settings->live)
		live = live_create(output, session, profile, collector, &settings->report,
				   settings->delay_ns);
	while (session_next_stream(session)) {
		while ((step = session_next(session))) {
			collector_step(collector, step);
			if (live)
				live_tick(live);
		}
		collector_end_stream(collector);
	}
	collector_destroy(collector);
	if (report_is_possible(profile, &settings->report)) {
		if (live)
			live_put_final(live);
		else
			report_put(&output->buffer, profile, &settings->report);
	}
	output_flush(output);
	if (live)
		live_destroy(live);
	session_destroy(session);
}

int main(int argc, char **argv)
{
	struct settings settings = {.report.view.depth = 1, .delay_ns = NS_PER_SECOND};
	struct view_options *asked = &settings.report.view;
	const struct cli_option options[] = {
		{'s', "sort", "KEYS", parse_sort, &asked->keys,
		 "add up by comm, pid, tid, cpu, dso, sym, srcline (default comm,dso,sym)"},
		{'e', "event", "EVENTS", cli_string, &settings.event, "report only these events"},
		{0, "children", NULL, parse_children, asked, "order and compare by total share"},
		{0, "no-children", NULL, parse_no_children, asked, "show self shares only"},
		{0, "inline", NULL, cli_flag, &settings.session.names.inlines,
		 "count inlined functions as functions"},
		{0, "no-inline", NULL, cli_clear, &settings.session.names.inlines,
		 "count them toward their callers (default)"},
		{0, "max-stack", "N", cli_number, &settings.max_stack,
		 "use only the N innermost frames"},
		{0, "top", "N", cli_number, &settings.report.top, "show N rows for each event"},
		{0, "percent-limit", "PERCENT", cli_real, &asked->percent_limit,
		 "leave out smaller rows"},
		{0, "callers", "SYMBOL", cli_string, &asked->callers, "show who calls SYMBOL"},
		{0, "depth", "N", cli_number, &asked->depth,
		 "follow N levels of callers (default 1)"},
		{0, "annotate", "SYMBOL", cli_string, &asked->annotate,
		 "show SYMBOL by source line"},
		{0, "baseline", "FILE", cli_string, &settings.baseline,
		 "compare with this recording, by name"},
		{0, "fail-over", "POINTS", parse_fail_over, asked,
		 "exit 4 if a share grew by more than POINTS and than noise"},
		{0, "json", NULL, cli_flag, &settings.json, "write JSON"},
		{0, "markdown", NULL, cli_flag, &settings.markdown, "write Markdown"},
		{0, "stdio", NULL, cli_flag, &settings.stdio,
		 "no effect; accepted as in perf report"},
		{0, "live", NULL, cli_flag, &settings.live,
		 "redraw like top while the input arrives"},
		{'d', "delay", "TIME", cli_duration, &settings.delay_ns,
		 "time between redraws (default 1s)"},
		{0},
	};
	const struct cli_command command = {
		.name = "preport",
		.operands = "[FILE...]",
		.summary =
			"Show the hottest functions, lines and callers, or compare with a baseline.",
		.options = options,
		.more_options = cli_name_options(&settings.session.names),
		.reads_streams = true,
		.writes_output = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct output output;
	struct profile profile;

	check_usage(&settings, arguments);
	memory_prefer_huge_pages();
	cli_open_output(&output, arguments, OUTPUT_TEXT);

	struct profile_options profile_options = complete(&settings);
	struct reader *reader = cli_open_reader(arguments);

	profile_init(&profile, &profile_options);
	if (settings.baseline)
		collect_baseline(&profile, settings.baseline, &settings.session);
	run(&settings, &profile, reader, &output);
	profile_free(&profile);
	reader_destroy(reader);
	output_close(&output);
	return cli_finish();
}
