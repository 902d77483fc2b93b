/* preport: the hottest functions, lines and callers of recordings, and their change. */
#include <sys/stat.h>
#include <unistd.h>

#include "aggregate/parallel.h"
#include "base/source_files.h"
#include "cli/baseline.h"
#include "cli/filter.h"
#include "cli/names.h"
#include "formats/report/live.h"

/* Each thread has a profile of its own, and records that wait for their turn. */
#define MOST_DEFAULT_THREADS 4

static struct session_options session_options;
static struct report_options report = {.view = views, .view_options.percent_limit = -1};
static struct view_options *const view_options = &report.view_options;
static uint64_t delay_ns = NS_PER_SECOND;
static unsigned threads;
static bool json, markdown, shows_asm, live, stdio;

/* An option whose default depends on the view or the output. */
static struct choice {
	bool given, value;
} short_names, thread_names, split_unknown;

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
	if (report.view->check_argument)
		return report.view->check_argument(argument);
	if (report.view->needs.origin_fields & ORIGIN_INTERVAL)
		return cli_duration(&view_options->interval, argument)
			       ?: view_options->interval < NS_PER_MS ? "it must be at least 1ms"
								     : NULL;
	return report.view->has_baseline ? cli_baseline(&report.baseline, argument) : NULL;
}

static const char *parse_yes(void *choice, const char *argument)
{
	(void)argument;
	*(struct choice *)choice = (struct choice){true, true};
	return NULL;
}

static const char *parse_no(void *choice, const char *argument)
{
	(void)argument;
	*(struct choice *)choice = (struct choice){true, false};
	return NULL;
}

static bool chosen(struct choice choice, bool otherwise)
{
	return choice.given ? choice.value : otherwise;
}

static const char *parse_depth(void *depth, const char *argument)
{
	const char *problem = cli_number(depth, argument);

	return problem || *(uint64_t *)depth ? problem : "it must be at least 1";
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

static const char *parse_fail_total(void *percent, const char *argument)
{
	view_options->has_fail_total = true;
	return cli_real(percent, argument);
}

static const struct cli_option fixed_options[] = {
	{'e', "event", "EVENTS", names_replace, &session_options.select.events,
	 "report only these events"},
	TIME_RANGE_OPTIONS(&session_options.select.when),
	{0, "symbol", "NAME", cli_string, &report.view_options.symbol,
	 "with --every: follow this function"},
	{0, "asm", NULL, cli_flag, &shows_asm, "annotate by instruction"},
	SOURCE_MAP_OPTION,
	{0, "children", NULL, parse_children, &report.view_options.by_total,
	 "order and compare by total share"},
	{0, "no-children", NULL, parse_children, &report.view_options.hide_total,
	 "show self shares only"},
	{0, "inline", NULL, cli_flag, &session_options.inlines,
	 "count inlined functions as functions"},
	{0, "no-inline", NULL, cli_clear, &session_options.inlines,
	 "count them toward their callers (default)"},
	{0, "hide-kernel", NULL, cli_flag, &session_options.hide_kernel,
	 "charge kernel frames to their caller in user space"},
	{0, "absolute", NULL, cli_flag, &report.view_options.absolute,
	 "show times or counts, and compare those rather than shares"},
	{0, "short-names", NULL, parse_yes, &short_names,
	 "fold template arguments (default on a terminal)"},
	{0, "no-short-names", NULL, parse_no, &short_names, "show whole names"},
	{0, "split-unknown", NULL, parse_yes, &split_unknown,
	 "a row for each stripped function (default with --tree and the like)"},
	{0, "no-split-unknown", NULL, parse_no, &split_unknown, "one row for each stripped object"},
	{0, "thread-names", NULL, parse_yes, &thread_names,
	 "name each tid or pid (default on a terminal)"},
	{0, "max-stack", "N", cli_number, &session_options.max_stack,
	 "use only the N innermost frames"},
	{0, "top", "N", cli_number, &report.top, "show N rows for each event"},
	{0, "percent-limit", "PERCENT", cli_real, &report.view_options.percent_limit,
	 "leave out smaller rows"},
	{0, "depth", "N", parse_depth, &report.view_options.depth,
	 "follow N levels of calls (default 1; all with --tree)"},
	{0, "fail-over", "POINTS", parse_fail_over, &report.view_options.fail_over,
	 "exit 4 if a share grew by more than POINTS, beyond sampling noise"},
	{0, "fail-total", "PERCENT", parse_fail_total, &report.view_options.fail_total,
	 "exit 4 if the total grew by more than PERCENT, beyond noise"},
	{0, "threads", "N", cli_threads, &threads,
	 "read files on N threads; 0 is one per CPU (default: that, but at most 4)"},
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

/*
 * In `--annotate WORD` with no other operand, WORD is a symbol, and may well be the name of the
 * program's file too. It is the input only if it looks like a path, or nothing is piped in.
 */
static const struct cli_arguments *settle_annotate(const struct cli_arguments *given)
{
	static struct cli_arguments changed;
	static char *operands[2];
	const char *word = view_options->argument;
	struct stat status;

	if (shows_asm && report.view->option && report.view->fill != annotate_fill)
		cli_usage_error("--asm goes with --annotate, not with --%s", report.view->option);
	if (shows_asm)
		report.view = &asm_view;
	else if (report.view->fill != annotate_fill)
		return given;
	if (word && !given->operands.count && access(word, F_OK) == 0 &&
	    (strpbrk(word, "./") ||
	     (fstat(STDIN_FILENO, &status) == 0 && S_ISCHR(status.st_mode)))) {
		operands[0] = (char *)word;
		changed = (struct cli_arguments){{.items = operands, .count = 1}, given->output};
		given = &changed;
		view_options->argument = NULL;
	}
	if (shows_asm || !view_options->argument) {
		view_options->top = report.top;
		report.top = 0;
	}
	return given;
}

static void check_usage(const struct cli_arguments *arguments)
{
	const struct view *view = report.view;
	bool has_baseline = view->has_baseline;

	if (json && markdown)
		cli_usage_error("give only one of --json and --markdown");
	if ((view_options->has_fail_over || view_options->has_fail_total) && !has_baseline)
		cli_usage_error("--fail-%s needs --baseline FILE to compare with",
				view_options->has_fail_over ? "over" : "total");
	if (has_baseline && time_range_given(&session_options.select.when))
		cli_usage_error(
			"to compare some samples only, put both recordings through pfilter");
	if (view_options->symbol && !view_options->interval)
		cli_usage_error(
			"--symbol goes with --every; for the stacks through a function, use --callers or pfilter --symbol");
	if (live && (view_options->interval || view->fill == cores_fill || has_baseline ||
		     view->create || view->fill_threads))
		cli_usage_error("--live cannot be used with --%s", view->option);
	for (size_t i = 0; i < view_options->order.count; i++) {
		const struct sort_key *key = view_options->order.keys[i];

		if (key->of_frame && view->lacks_frames)
			cli_usage_error("--%s cannot be sorted by %s", view->option, key->name);
		if (!strcmp(key->name, "syscall") && view->fill != syscalls_fill)
			cli_usage_error("--sort syscall goes with --syscalls");
	}
	cli_check_baseline(&report.baseline, arguments);
	if (delay_ns < NS_PER_MS)
		cli_usage_error("--delay must be at least 1ms");
}

static void apply_defaults(const struct output *output)
{
	const char *order = report.view->default_order;
	bool for_people = !json && !markdown && isatty(output->fd);

	if (!threads) {
		(void)cli_threads(&threads, "0");
		threads = (unsigned)min_u64(threads, MOST_DEFAULT_THREADS);
	}
	report.style = json ? REPORT_JSON : markdown ? REPORT_MARKDOWN : REPORT_TEXT;
	/* A series of everything needs no stacks, which it would keep for each interval. */
	view_options->hide_total |= view_options->interval && !view_options->symbol;
	if (view_options->interval && view_options->order.count) {
		view_options->top = report.top;
		report.top = 0;
	}
	view_options->hide_total &= !report.view->needs_stacks;
	session_options.ip_only = view_options->hide_total && !session_options.hide_kernel;
	if (view_options->hide_total)
		session_options.max_stack = 1;
	/* A name such as postgres+0x3edd00 can be found only if stripped code is split. */
	report.split_unknown =
		chosen(split_unknown, report.view->splits_unknown ||
					      (report.view->heading && view_options->argument &&
					       strstr(view_options->argument, "+0x")));
	report.short_names = chosen(short_names, for_people);
	view_options->short_names = report.short_names;
	view_options->is_json = json;
	view_options->no_demangle = session_options.names.no_demangle;
	view_options->thread_names = chosen(thread_names, for_people || view_options->absolute);
	if (view_options->percent_limit < 0)
		view_options->percent_limit = report.view->default_percent_limit;
	if (!view_options->order.count)
		(void)sort_order_parse(&view_options->order, order ? order : DEFAULT_SORT_ORDER);
	/* A source line keeps its name when it is inlined, and so does a function with --inline. */
	view_options->allows_inlining =
		view_options->has_fail_over && !session_options.inlines &&
		sort_order_position(&view_options->order, "srcline") == view_options->order.count;
	session_options.inlines |= view_options->allows_inlining;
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
	const struct cli_arguments *arguments = settle_annotate(cli_parse(&command, argc, argv));
	struct output output;

	check_usage(arguments);
	memory_prefer_huge_pages();
	cli_open_output(&output, arguments, OUTPUT_TEXT);
	apply_defaults(&output);

	struct reader *reader = cli_open_reader(arguments);
	struct session *session = session_create(reader, &session_options);
	struct collector_options collect = report_collector_options(&report);

	collect.read_first = collect_in_parallel;
	collect.threads = threads;
	if (live)
		live_enable(&collect, &output, &report, delay_ns);
	session_run(session, (report.view->create ?: collector_create)(session, &output, &collect));
	session_destroy(session);
	reader_destroy(reader);
	strlist_free(&report.baseline);
	selection_free(&session_options.select);
	output_close(&output, diag_status());
	return cli_finish();
}
