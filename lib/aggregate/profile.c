#include "aggregate/profile.h"

#include <inttypes.h>
#include <math.h>

#include "base/diag.h"
#include "base/text.h"
#include "stream/event_name.h"

void profile_options_add(struct profile_options *options, const struct profile_options *more)
{
	options->locations.lines |= more->locations.lines;
	options->locations.addresses |= more->locations.addresses;
	options->locations.instructions |= more->locations.instructions;
	options->locations.join_clones |= more->locations.join_clones;
	options->locations.split_unknown |= more->locations.split_unknown;
	options->origin_fields |= more->origin_fields;
}

struct profile *profile_create(const struct profile_options *options)
{
	struct profile *profile = memory_new(struct profile);

	profile->options = *options;
	locations_init(&profile->locations, options->locations);
	return profile;
}

static void free_events(profile_events *events)
{
	vector_for_each(event, events) {
		free((*event)->name);
		free((*event)->unit);
		intern_free(&(*event)->stacks);
		vector_free(&(*event)->weights);
		vector_free(&(*event)->dates);
		vector_free(&(*event)->runs);
		vector_for_each(latency, &(*event)->latencies)
			histogram_free(&latency->times);
		vector_free(&(*event)->latencies);
		free(*event);
	}
	vector_free(events);
}

void profile_destroy(struct profile *profile)
{
	free_events(&profile->events);
	free_events(&profile->baseline);
	intern_free(&profile->origins);
	intern_free(&profile->commands);
	intern_free(&profile->hosts);
	locations_free(&profile->locations);
	function_codes_free(&profile->codes);
	free(profile);
}

static struct profile_event *find_event(const profile_events *events, const char *name)
{
	vector_for_each(event, events) {
		if (!strcmp((*event)->name, name))
			return *event;
	}
	return NULL;
}

struct profile_event *profile_event_named(profile_events *events, const char *name,
					  uint64_t position)
{
	struct profile_event *event = find_event(events, name);
	size_t at = events->count;

	if (event)
		return event;
	event = memory_new(struct profile_event);
	event->name = string_copy(name);
	event->position = position;
	vector_push(events, event);
	for (; at && events->items[at - 1]->position > position; at--)
		events->items[at] = events->items[at - 1];
	events->items[at] = event;
	return event;
}

const struct profile_event *profile_baseline_of(const struct profile *profile,
						const struct profile_event *event)
{
	struct span base = span_of(event->name, event_base_length(event->name));
	const struct profile_event *similar = NULL;

	vector_for_each(entry, &profile->baseline) {
		const struct profile_event *other = *entry;

		if (!other->sum.period && !both_have_readings(event, other))
			continue;
		if (!strcmp(other->name, event->name))
			return other;
		if (!similar && !find_event(&profile->events, other->name) &&
		    span_equal(base, span_of(other->name, event_base_length(other->name))))
			similar = other;
	}
	return similar;
}

static const char *sampled_names(struct buffer *text, const profile_events *events)
{
	vector_for_each(event, events) {
		if ((*event)->sum.period)
			text_format(text, "%s%s", text->size ? ", " : "", (*event)->name);
	}
	return text->size ? buffer_string(text) : "no samples";
}

bool profile_check_comparable(const struct profile *profile, bool or_readings)
{
	struct buffer ours = {0}, theirs = {0};

	vector_for_each(event, &profile->events) {
		const struct profile_event *other = profile_baseline_of(profile, *event);

		if (other && (((*event)->sum.period && other->sum.period) ||
			      (or_readings && both_have_readings(*event, other))))
			return true;
	}
	diag_fail("nothing to compare: the input has %s and the baseline has %s; "
		  "record both with the same event",
		  sampled_names(&ours, &profile->events),
		  sampled_names(&theirs, &profile->baseline));
	buffer_free(&ours);
	buffer_free(&theirs);
	return false;
}

void profile_warn_if_only_readings(const struct profile *profile)
{
	bool has_readings = false;

	vector_for_each(event, &profile->events) {
		if ((*event)->sum.samples)
			return;
		has_readings |= (*event)->has_readings;
	}
	if (has_readings)
		diag_warn("the input has counter readings but no samples, so there are no stacks; "
			  "read it with preport, or with --format json or trace");
}

void profile_put_scaling(struct buffer *out, const struct profile_event *event)
{
	/* The two times are read one after the other, so they can differ a little anyway. */
	if (event->time_running < 0.9995 * event->time_enabled)
		text_format(out, " (scaled from %.3g%% of the time)",
			    100 * event->time_running / event->time_enabled);
}

int32_t profile_interval_at(const struct profile *profile, uint64_t time_of_day)
{
	uint64_t start = profile->interval_start, length = profile->options.interval;

	if ((int64_t)(time_of_day - start) >= 0)
		return (int32_t)min_u64((time_of_day - start) / length, INT32_MAX);
	return -(int32_t)min_u64((start - time_of_day - 1) / length + 1, INT32_MAX);
}

void profile_put_caveats(struct buffer *out, const struct profile_event *event)
{
	if (event->unpaired)
		text_format(out, "; %" PRIu64 " unpaired", event->unpaired);
	if (event->loss.samples && event->noun)
		text_format(out, "; %" PRIu64 " samples lost", event->loss.samples);
	else if (event->loss.samples)
		text_format(
			out, "; %" PRIu64 " lost (%.1f%%)", event->loss.samples,
			percent_of(event->loss.samples, event->loss.samples + event->sum.samples));
	if (event->loss.throttles)
		text_format(out, "; throttled %" PRIu64 " time%s", event->loss.throttles,
			    event->loss.throttles == 1 ? "" : "s");
	if (event->loss.throttled_ns)
		text_format(out, " (%.3f s)", (double)event->loss.throttled_ns / NS_PER_SECOND);
	if (event->cut_samples)
		text_format(out, "; %.1f%% of the stacks cut",
			    percent_of(event->cut_samples, event->sum.samples));
}

void stack_frames(const struct profile *profile, const struct profile_event *event, size_t number,
		  frame_list *frames)
{
	const struct profile_stack *stack = stack_at(event, number);

	frames->count = 0;
	for (size_t i = 0, depth = stack_depth(event, number); i < depth; i++) {
		const struct location *location =
			location_at(&profile->locations, stack->locations[i]);

		for (uint32_t j = 0; j < location->frame_count; j++)
			vector_push(frames, &location->frames[j]);
	}
}

double profile_cores(const struct profile_event *event, struct weight weight, uint64_t seen,
		     uint64_t most)
{
	double busy = event->in_nanoseconds
			      ? (double)weight.period
			      : (double)weight.samples * NS_PER_SECOND / (double)event->frequency;
	/* The first sample stands for the time before it. A wait's start is seen already. */
	double before = event->is_off_cpu || !weight.samples ? 0 : busy / (double)weight.samples;

	return busy ? busy / fmin(fmax((double)seen + before, 1), (double)most) : 0;
}

void profile_date_stack(struct profile_event *event, uint32_t number, uint64_t time_of_day,
			uint64_t period)
{
	vector_extend(&event->dates, (size_t)number + 1);
	time_span_add(&event->dates.items[number], time_of_day);
	if (event->is_off_cpu && period < time_of_day)
		time_span_add(&event->dates.items[number], time_of_day - period);
}
