#include "formats/aggregate.h"

#include "aggregate/collector.h"
#include "base/diag.h"

struct aggregate {
	struct format format;
	struct output *output;
	struct format_options options;
	struct profile profile;
	struct collector *collector;
	aggregate_writer *write;
};

static void step_aggregate(struct format *format, const struct step *step)
{
	collector_step(container_of(format, struct aggregate, format)->collector, step);
}

static void end_aggregate_stream(struct format *format)
{
	collector_end_stream(container_of(format, struct aggregate, format)->collector);
}

/* One unreadable input among several still leaves something to show; with none there is not. */
static bool has_result(const struct aggregate *aggregate)
{
	const struct profile *profile = &aggregate->profile;
	bool failed = diag_status() == STATUS_FAILED;

	if (failed &&
	    (!profile->events.count || (aggregate->options.baseline && !profile->baseline.count)))
		return false;
	return !aggregate->options.baseline || profile_check_comparable(profile);
}

static void finish_aggregate(struct format *format)
{
	struct aggregate *aggregate = container_of(format, struct aggregate, format);

	collector_destroy(aggregate->collector);
	if (has_result(aggregate)) {
		profile_warn_if_only_readings(&aggregate->profile);
		aggregate->write(aggregate->output, &aggregate->profile, &aggregate->options);
	}
	profile_free(&aggregate->profile);
	free(aggregate);
}

struct format *aggregate_create(struct session *session, struct output *output,
				const struct format_options *options, struct profile_options detail,
				aggregate_writer *write)
{
	struct aggregate *aggregate = memory_new(struct aggregate);

	aggregate->format = (struct format){.end_stream = end_aggregate_stream,
					    .step = step_aggregate,
					    .finish = finish_aggregate};
	aggregate->output = output;
	aggregate->options = *options;
	aggregate->write = write;
	detail.events = options->event;
	detail.ip_only = options->hide_call_graph;
	detail.max_stack = options->max_stack;
	profile_init(&aggregate->profile, &detail);
	if (options->baseline)
		collect_baseline(&aggregate->profile, options->baseline, options->session);
	aggregate->collector =
		collector_create(&aggregate->profile, &aggregate->profile.events, session);
	return &aggregate->format;
}
