#include "record/tracker.h"

#include <sys/resource.h>
#include <unistd.h>

#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* A tracker takes one more descriptor for each thread and CPU. */
static bool has_enough_descriptors(const struct record_plan *plan, const struct settings *settings)
{
	struct rlimit limit;
	number_set tids = {0};

	settings_target_threads(settings, &tids);

	uint64_t each = max_u64(tids.count, 1) * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	vector_free(&tids);
	return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
	       each * (plan->events.count + 1) + 32 <= limit.rlim_max;
}

static bool add_hidden(struct record_plan *plan, const struct settings *settings, bool inherit)
{
	struct planned_event *tracker = plan_add_internal(
		plan, &plan->tracker_list, "dummy:u", &settings->sampling, (struct sampling){0});

	if (!tracker)
		return false;

	struct perf_event_attr *attr = planned_attr(tracker);
	struct perf_event_attr *visible = planned_attr(&plan->events.items[plan->side_band]);

	plan->has_tracker = tracker->is_tracker = true;
	attr->sample_type = visible->sample_type & TRAILER_FIELDS;
	attr->sample_id_all = visible->sample_id_all;
	attr->inherit = inherit;
	attr_copy_side_band_flags(attr, visible);
	attr_copy_side_band_flags(visible, &(struct perf_event_attr){0});
	return true;
}

bool tracker_add(struct record_plan *plan, const struct settings *settings)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		if (planned_attr(&plan->events.items[i])->comm)
			plan->side_band = i;
	}

	struct planned_event *side_band = &plan->events.items[plan->side_band];
	struct perf_event_attr *attr = planned_attr(side_band);
	struct perf_event_attr *first = planned_attr(&plan->events.items[0]);
	bool inherit = false, overwrite = false;

	side_band->is_tracker = plan->side_band && planned_is_dummy(side_band) &&
				planned_evsel(side_band)->leader < 0;
	/* The tracker must follow every task that another event follows. */
	vector_for_each(planned, &plan->events) {
		inherit |= planned_attr(planned)->inherit && !planned->is_tracker;
		overwrite |= planned_attr(planned)->write_backward;
	}
	if (side_band->is_tracker) {
		plan->has_tracker = true;
		attr->write_backward = 0;
		attr->inherit = inherit;
		/* Switch records are as frequent as samples, so let them be overwritten too. */
		if (attr->context_switch && first->write_backward) {
			attr->context_switch = 0;
			first->context_switch = 1;
		}
		return true;
	}

	bool needed = settings->control || overwrite || (inherit && !attr->inherit);

	/* Without timestamps, only a shared ring keeps mappings and samples in order. */
	if (needed ||
	    (attr->sample_type & PERF_SAMPLE_TIME && has_enough_descriptors(plan, settings)))
		return add_hidden(plan, settings, inherit);
	return true;
}
