#include "record/recording.h"

#include "base/diag.h"
#include "record/stat.h"
#include "stream/encode.h"

bool recording_open(struct recording *recording, int workload_pid)
{
	const struct settings *settings = recording->settings;
	struct record_plan *plan = &recording->plan;
	struct counters *counters = &recording->counters;

	if (!counters_open(counters, plan, settings, workload_pid) ||
	    !record_preamble_prepare(&recording->preamble, plan, counters, settings))
		return false;
	reopener_init(&recording->reopener, plan, counters, &recording->preamble);
	if (settings->sampling.counting)
		return true;
	if (!rings_map(&recording->rings, counters, settings->ring_pages))
		return false;
	recording->drain = drain_create(plan, counters, &recording->preamble, &recording->rings,
					&recording->reopener);
	return true;
}

static void follow_off_cpu_toggle(struct recording *recording, bool on)
{
	if (on && !recording->off_cpu_is_on)
		drain_start_waits(recording->drain);
	else if (!on)
		drain_interrupt(recording->drain);
	recording->off_cpu_is_on = on;
}

void recording_enable(struct recording *recording, int workload_pid)
{
	const struct sampling *sampling = &recording->settings->sampling;
	bool enables = !sampling->launches && !sampling->starts_disabled;
	/* Without a tracker, samples and side-band records start together, before /proc is read. */
	bool early = !recording->plan.has_tracker;

	if (!sampling->launches && !sampling->attaches)
		counters_toggle_trackers(&recording->counters, true);
	if (enables && early)
		counters_start(&recording->counters);
	if (recording->drain)
		drain_describe_tasks(recording->drain, workload_pid);
	if (sampling->attaches && !recording->drain)
		counters_read_baseline(&recording->counters);
	else if (sampling->attaches && !early)
		drain_skip_samples(recording->drain);
	if (enables && !early)
		counters_start(&recording->counters);
	if (enables && recording->plan.off_cpu >= 0)
		follow_off_cpu_toggle(recording, true);
}

bool recording_start_writing(struct recording *recording, struct output *output)
{
	const struct settings *settings = recording->settings;
	struct buffer records = {0};

	output_publish_early(output);
	recording->queue = queue_create(output, &recording->preamble.header, settings->buffer_size,
					record_preamble_write, &recording->preamble);
	if (!recording->queue)
		return false;
	if (recording->drain) {
		drain_connect(recording->drain, recording->queue);
		return true;
	}
	stat_write_config(&recording->plan, &recording->counters, settings->interval, &records);
	queue_force_push(recording->queue, &records);
	buffer_free(&records);
	return true;
}

void recording_toggle(struct recording *recording, const char *name, bool on)
{
	const struct record_plan *plan = &recording->plan;

	if (!counters_toggle(&recording->counters, name, on))
		diag_warn("--control: there is no event called %s", name);
	else if (plan->off_cpu >= 0 &&
		 (!name || !strcmp(name, planned_evsel(&plan->events.items[plan->off_cpu])->name)))
		follow_off_cpu_toggle(recording, on);
}

static void push_counts(struct recording *recording, bool final, uint64_t elapsed)
{
	struct buffer records = {0};

	stat_write_round(&recording->plan, &recording->counters, recording->preamble.folds_ids,
			 final, elapsed, &records);
	queue_force_push(recording->queue, &records);
	buffer_free(&records);
}

void recording_snapshot(struct recording *recording, uint64_t elapsed)
{
	if (recording->drain)
		drain_snapshot(recording->drain);
	else
		push_counts(recording, false, elapsed);
}

void recording_end_snapshot(struct recording *recording, uint64_t began)
{
	const uint64_t contents[] = {SNAPSHOT_NOTE_VERSION, began};
	struct buffer note = {0};

	encode_note(&note, NOTE_SNAPSHOT, span_of(contents, sizeof(contents)));
	queue_force_push(recording->queue, &note);
	buffer_free(&note);
}

void recording_reopen_if_due(struct recording *recording)
{
	if (!reopener_is_due(&recording->reopener))
		return;

	/* The old counters' records come first, and the tasks before the new counters' samples. */
	if (recording->drain)
		drain_pass(recording->drain);

	uint64_t time = recording->drain ? drain_now(recording->drain) : 0;

	if (reopener_run(&recording->reopener) && recording->drain)
		drain_describe_again(recording->drain, time);
}

bool recording_tasks_have_exited(struct recording *recording)
{
	const number_set *tids = &recording->counters.tids;
	number_set remaining = {0};

	/* A descriptor hangs up once its thread and all that inherited from it have exited. */
	vector_for_each(ring, &recording->rings) {
		if (ring_descriptor(ring) >= 0)
			return false;
	}
	if (recording->rings.count)
		return true;
	/* With --stat there are no rings to poll, so ask /proc. */
	for (; recording->exited_threads < tids->count; recording->exited_threads++) {
		if (procfs_thread_is_alive(tids->items[recording->exited_threads]))
			return false;
	}
	settings_target_threads(recording->settings, &remaining);

	bool gone = true;

	for (size_t i = 0; gone && i < remaining.count; i++)
		gone = !procfs_thread_is_alive(remaining.items[i]);
	vector_free(&remaining);
	return gone;
}

void recording_finish(struct recording *recording, uint64_t elapsed)
{
	(void)counters_toggle(&recording->counters, NULL, false);
	counters_toggle_trackers(&recording->counters, false);
	reopener_report(&recording->reopener);
	if (recording->drain)
		drain_finish(recording->drain);
	else
		push_counts(recording, !recording->settings->interval, elapsed);
}

void recording_close_events(struct recording *recording)
{
	drain_destroy(recording->drain);
	rings_unmap(&recording->rings);
	reopener_free(&recording->reopener);
	counters_close(&recording->counters);
	plan_free(&recording->plan);
}
