#include "aggregate/origins.h"

#include "base/date.h"
#include "base/diag.h"

void stream_origins_describe(struct stream_origins *origins, struct profile *profile,
			     const struct stream_header *header)
{
	struct locations *locations = &profile->locations;
	struct buffer set = {0};

	if (origins->is_described)
		return;
	vector_for_each(label, &header->labels) {
		const struct profile_label strings = {
			locations_add_string(locations, label->key),
			locations_add_string(locations, label->value)};

		buffer_put(&set, &strings, sizeof(strings));
	}
	origins->is_described = true;
	origins->host = locations_add_string(locations, header->hostname);
	origins->labels = intern_add(&locations->label_sets,
				     set.size ? buffer_span(&set) : span_of_string(""));
	buffer_free(&set);
}

void stream_origins_apply(struct stream_origins *origins, struct profile *profile,
			  const struct record *record)
{
	if (record->type != PERF_RECORD_CGROUP || !(profile->options.origin_fields & ORIGIN_CGROUP))
		return;

	struct cursor body = record_body(record);
	uint64_t id = cursor_u64(&body);

	map_put_number(&origins->cgroups, id,
		       locations_add_string(&profile->locations, cursor_string(&body)));
}

static uint32_t cgroup_of(struct stream_origins *origins, const struct step *step)
{
	if (step->sample_type & PERF_SAMPLE_CGROUP)
		return (uint32_t)map_get_number(&origins->cgroups, step->sample.extras.cgroup);
	if (!origins->warned_of_cgroups)
		diag_repeated(
			"an input's samples do not say which cgroup they are from; record with --all-cgroups");
	origins->warned_of_cgroups = true;
	return STRING_UNKNOWN;
}

static uint32_t machine_of(struct stream_origins *origins, struct profile *profile,
			   const struct sample *sample)
{
	bool in_guest = cpumode_is_guest(sample->cpumode);
	uint64_t key = in_guest ? (uint32_t)sample->pid : UINT64_MAX;

	if (!map_get_number(&origins->machines, key)) {
		char *name =
			in_guest ? string_format("guest/%d", sample->pid) : string_copy("host");

		map_put_number(&origins->machines, key,
			       locations_add_string(&profile->locations, name));
		free(name);
	}
	return (uint32_t)map_get_number(&origins->machines, key);
}

/* 0 if the sample cannot be dated. */
static uint64_t date_of(struct stream_origins *origins, const struct stream_header *header,
			uint64_t time, const char *option)
{
	uint64_t time_of_day;

	if (header_time_of_day(header, time, &time_of_day))
		return time_of_day;
	if (!origins->reported_undated && header_is_dated(header))
		diag_warn("%s: %s leaves out samples without a real time", header->input, option);
	else if (!origins->reported_undated)
		diag_fail("%s: %s cannot apply: " UNDATED_REASON, header->input, option);
	origins->reported_undated = true;
	return 0;
}

/* Intervals are aligned to the local clock as it stood at the first sample. */
static int32_t interval_of(struct profile *profile, uint64_t time_of_day)
{
	uint64_t length = profile->options.interval;

	if (!time_of_day)
		return NO_INTERVAL;
	if (!profile->interval_start)
		profile->interval_start =
			time_of_day -
			(time_of_day + (uint64_t)local_time_offset(time_of_day)) % length;
	time_span_add(&profile->span, time_of_day);
	return profile_interval_at(profile, time_of_day);
}

uint64_t wait_in_last_interval(struct profile *profile, const struct stream_header *header,
			       uint64_t end, uint64_t length)
{
	uint64_t interval = profile->options.interval, time_of_day;

	if (length > end || !header_time_of_day(header, end, &time_of_day) || length >= time_of_day)
		return length;

	int64_t number = interval_of(profile, time_of_day);
	uint64_t start = profile->interval_start + (uint64_t)number * interval;

	time_span_add(&profile->span, time_of_day - length + 1);
	return profile_has_too_many_intervals(profile)
		       ? length
		       : min_u64(length, (time_of_day - start) % interval + 1);
}

void stream_origins_fill(struct stream_origins *origins, struct profile *profile,
			 const struct stream_header *header, const struct step *step,
			 struct sample_origin *origin)
{
	unsigned fields = profile->options.origin_fields;

	stream_origins_describe(origins, profile, header);
	if (fields & ORIGIN_HOST)
		origin->host = origins->host;
	if (fields & ORIGIN_LABELS)
		origin->labels = origins->labels;
	if (fields & ORIGIN_MACHINE)
		origin->machine = machine_of(origins, profile, &step->sample);
	if (fields & ORIGIN_CGROUP)
		origin->cgroup = cgroup_of(origins, step);
	if (fields & ORIGIN_INTERVAL)
		origin->interval = interval_of(
			profile, date_of(origins, header, step->sample.time, "--every"));
	if (fields & ORIGIN_DATES)
		origins->time_of_day = date_of(origins, header, step->sample.time, "--cores");
	if (fields & (ORIGIN_INTERVAL | ORIGIN_DATES))
		origin->is_idle = step->sample.tid == 0;
}

void stream_origins_free(struct stream_origins *origins)
{
	map_free(&origins->cgroups);
	map_free(&origins->machines);
	*origins = (struct stream_origins){0};
}
