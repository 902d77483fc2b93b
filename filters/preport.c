/* preport: the hottest functions, lines and callers of recordings, and their change. */
#include "cli/filter.h"
#include "cli/names.h"
#include "formats/report/live.h"

static struct session_options session_options;
static struct report_options report = {.view = views, .view_options.depth = 1};
static struct view_options *const view_options = &report.view_options;
static uint64_t delay_ns = NS_PER_SECOND;
static bool json, markdown, live, stdio;

static const char *parse_sort(void *order, const char *argument)
{
	return sort_order_parse(order, argument);
}

static const char *parse_view(void *view, const char *argument)
{
	if (report.view->option && report.view != view)
		cli_usage_error("give only one of --%s and --%s", report.view->option,
				((const struct view *)view)->option);
	report.view = view;
	view_options->argument = argument;
	return NULL;
}

/* --children and --no-children each undo the other. */
static const char *parse_children(void *flag, const char *argument)
{
	view_options->by_total = view_options->hide_total = false;
	return cli_flag(flag, argument);
}

static const char *parse_fail_over(void *points, const char *argument)
{
	view_options->has_fail_over = true;
	return cli_real(points, argument);
}

static const struct cli_option fixed_options[] = {
	{'e', "event", "EVENTS", names_replace, &session_options.select.events,
	 "report only these events"},
	{0, "children", NULL, parse_children, &report.view_options.by_total,
	 "order and compare by total share"},
	{0, "no-children", NULL, parse_children, &report.view_options.hide_total,
	 "show self shares only"},
	{0, "inline", NULL, cli_flag, &session_options.inlines,
	 "count inlined functions as functions"},
	{0, "no-inline", NULL, cli_clear, &session_options.inlines,
	 "count them toward their callers (default)"},
	{0, "max-stack", "N", cli_number, &session_options.max_stack,
	 "use only the N innermost frames"},
	{0, "top", "N", cli_number, &report.top, "show N rows for each event"},
	{0, "percent-limit", "PERCENT", cli_real, &report.view_options.percent_limit,
	 "leave out smaller rows"},
	{0, "depth", "N", cli_number, &report.view_options.depth,
	 "follow N levels of callers (default 1)"},
	{0, "fail-over", "POINTS", parse_fail_over, &report.view_options.fail_over,
	 "exit 4 if a share grew by more than POINTS, beyond sampling noise"},
	{0, "json", NULL, cli_flag, &json, "write JSON"},
	{0, "markdown", NULL, cli_flag, &markdown, "write Markdown"},
	{0, "stdio", NULL, cli_flag, &stdio, "no effect; accepted as in perf report"},
	{0, "live", NULL, cli_flag, &live, "redraw like top while the input arrives"},
	{'d', "delay", "TIME", cli_duration, &delay_ns, "time between redraws (default 1s)"},
	{0},
};

/* The sort keys and the views come from their own tables. */
static const struct cli_option *all_options(void)
{
	static VECTOR(struct cli_option) all;

	vector_push(&all, (struct cli_option){
				  's', "sort", "KEYS", parse_sort, &view_options->order,
				  sort_key_names("group by (default " DEFAULT_SORT_ORDER "): ")});
	for (const struct view *view = views + 1; view->fill; view++)
		vector_push(&all, (struct cli_option){0, view->option, view->argument, parse_view,
						      (void *)view, view->help});
	for (size_t i = 0; i < ARRAY_SIZE(fixed_options); i++)
		vector_push(&all, fixed_options[i]);
	return all.items;
}

static bool reads_standard_input(const struct cli_arguments *arguments)
{
	vector_for_each(path, &arguments->operands) {
		if (!strcmp(*path, "-"))
			return true;
	}
	return !arguments->operands.count;
}

static void check_usage(const struct cli_arguments *arguments)
{
	bool has_baseline = report.view->has_baseline;

	if (json && markdown)
		cli_usage_error("give only one of --json and --markdown");
	if (view_options->has_fail_over && !has_baseline)
		cli_usage_error("--fail-over needs --baseline FILE to compare with");
	if (live && has_baseline)
		cli_usage_error("--live cannot be used with --baseline");
	if (has_baseline && !strcmp(view_options->argument, "-") && reads_standard_input(arguments))
		cli_usage_error("the baseline and the input cannot both be standard input");
	if (!view_options->depth)
		cli_usage_error("--depth must be at least 1");
	if (delay_ns < NS_PER_MS)
		cli_usage_error("--delay must be at least 1ms");
}

static void apply_defaults(void)
{
	const char *order = report.view->default_order;

	report.style = json ? REPORT_JSON : markdown ? REPORT_MARKDOWN : REPORT_TEXT;
	view_options->hide_total &= !report.view->needs_stacks;
	session_options.ip_only = view_options->hide_total;
	if (!view_options->order.count)
		(void)sort_order_parse(&view_options->order, order ? order : DEFAULT_SORT_ORDER);
}

int main(int argc, char **argv)
{
	const struct cli_command command = {
		.name = "preport",
		.operands = "[FILE...]",
		.summary =
			"Show the hottest functions, lines and callers, or compare with a baseline.",
		.options = all_options(),
		.more_options = cli_name_options(&session_options.names),
		.reads_streams = true,
		.writes_output = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct output output;

	check_usage(arguments);
	apply_defaults();
	memory_prefer_huge_pages();
	cli_open_output(&output, arguments, OUTPUT_TEXT);

	struct reader *reader = cli_open_reader(arguments);
	struct session *session = session_create(reader, &session_options);
	struct collector_options collect = report_collector_options(&report);

	if (live)
		live_enable(&collect, &output, &report, delay_ns);
	session_run(session, collector_create(session, &output, &collect));
	session_destroy(session);
	reader_destroy(reader);
	selection_free(&session_options.select);
	output_close(&output, diag_status());
	return cli_finish();
}
