#include "record/drain.h"

#include "base/date.h"
#include "base/io.h"
#include "record/blocked.h"
#include "record/drain_ring.h"

/* The kernel timestamps a record before it writes it. Longer rounds tolerate a longer gap. */
#define ROUND_INTERVAL (25 * NS_PER_MS)
#define ROUND_SIZE (4 * MIB)

struct drain *drain_create(const struct record_plan *plan, const struct counters *counters,
			   const struct record_preamble *preamble, const ring_set *rings,
			   const struct reopener *reopener)
{
	struct drain *drain = memory_new(struct drain);
	bool streams = false;

	drain->preamble = preamble;
	drain->header = &preamble->header;
	drain->rings = rings;
	drain->aux = (struct aux_drain){.rings = rings, .settings = preamble->settings};
	drain->reopener = reopener;
	drain->bpf = preamble->bpf;
	vector_for_each(planned, &plan->events)
		drain->trims_stacks |= planned_evsel(planned)->trims_stacks;
	drain->states = memory_zeroed(rings->count, sizeof(*drain->states));
	known_tasks_init(&drain->tasks, plan, preamble->settings, drain->header->events.items[0]);
	vector_for_each(ring, rings) {
		drain->has_backward_rings =
			drain->has_backward_rings || ring->kind == RING_BACKWARD;
		streams = streams || ring->kind == RING_SAMPLES;
	}
	if (!streams)
		drain->overwrite =
			overwrite_create(drain->header, rings, preamble->settings->buffer_size);
	if (counters->may_duplicate)
		drain->dedup = dedup_create(counters);
	if (plan->off_cpu >= 0)
		drain->off_cpu = off_cpu_create(
			plan->events.items[plan->off_cpu].event, preamble->runqueue,
			preamble->runqueue ? plan->events.items[plan->wall_clock].event : NULL);
	return drain;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	known_tasks_free(&drain->tasks);
	vector_free(&drain->gaps);
	stack_dumps_free(&drain->stack_dumps);
	bpf_scan_free(&drain->bpf);
	dedup_destroy(drain->dedup);
	off_cpu_destroy(drain->off_cpu);
	overwrite_destroy(drain->overwrite);
	buffer_free(&drain->aux.record);
	buffer_free(&drain->batch);
	buffer_free(&drain->synthesized);
	free(drain->states);
	free(drain);
}

static void push(struct drain *drain, struct buffer *records)
{
	if (!records->size)
		return;
	drain->rounds_owed = 2;
	drain->round_size += records->size;
	queue_push(drain->queue, records, drain->newest);
}

static void log_synthesized(struct drain *drain)
{
	struct record record;

	for (struct span rest = buffer_span(&drain->synthesized);
	     header_next_record(drain->header, &rest, &record);)
		overwrite_add_side_band(drain->overwrite, &record);
	drain->synthesized.size = 0;
}

static void push_synthesized(struct drain *drain)
{
	if (drain->overwrite)
		log_synthesized(drain);
	push(drain, &drain->synthesized);
}

/* Frees `pids`. With a `time` of 0, readers apply the records at once. */
static void describe(struct drain *drain, number_set *pids, uint64_t time)
{
	vector_for_each(pid, pids) {
		size_t start = drain->synthesized.size;

		known_tasks_describe(&drain->tasks, *pid, &drain->synthesized);
		encode_set_time(&drain->synthesized, start, drain->header->events.items[0], time);
		/* On a large machine, the side-band rings would overflow during this loop. */
		vector_for_each(ring, drain->rings) {
			if (ring->kind != RING_SIDE_BAND)
				break;
			ring_load_head(ring);
			drain_ring(drain, ring);
		}
	}
	task_scan_reset(&drain->tasks.scan);
	vector_free(pids);
}

void drain_describe_tasks(struct drain *drain, int workload_pid)
{
	number_set pids = {0};

	known_tasks_list(&drain->tasks, workload_pid, &pids, &drain->synthesized);
	describe(drain, &pids, 0);
}

uint64_t drain_now(struct drain *drain)
{
	const struct sampling *sampling = &drain->preamble->settings->sampling;
	uint64_t time = sampling->use_clock ? clock_ns(sampling->clock) : perf_clock_now();

	drain->clock = max_u64(max_u64(drain->clock, drain->newest), time);
	drain->clock_read_at = monotonic_ns();
	return drain->clock;
}

void drain_describe_again(struct drain *drain, uint64_t time)
{
	number_set pids = {0};

	gaps_close(&drain->gaps, time);
	known_tasks_list_again(&drain->tasks, &pids);
	describe(drain, &pids, time);
	if (drain->preamble->settings->sampling.cgroups)
		synthesize_cgroups(drain->header->events.items[0], &drain->synthesized);
	push_synthesized(drain);
	push(drain, &drain->batch);
}

void drain_skip_samples(struct drain *drain)
{
	drain->skips_samples = true;
	vector_for_each(ring, drain->rings) {
		if (ring->kind != RING_SAMPLES)
			continue;
		ring_load_head(ring);
		drain_ring(drain, ring);
		if (lost_is_per_counter(ring))
			lost_forget_samples(ring);
	}
	drain->skips_samples = false;
}

void drain_start_waits(struct drain *drain)
{
	const struct settings *settings = drain->preamble->settings;
	const struct record_plan *plan = drain->tasks.plan;
	struct buffer records = {0};
	struct record record;
	number_set tids = {0};

	if (!drain->off_cpu)
		return;

	uint64_t time = drain_now(drain);

	off_cpu_note_start(drain->off_cpu, time);
	if (!settings->sampling.attaches)
		return;
	settings_target_threads(settings, &tids);
	vector_for_each(tid, &tids) {
		blocked_describe(plan->events.items[plan->off_cpu].event, *tid, time, &records);
		for (struct span rest = buffer_span(&records);
		     header_next_record(drain->header, &rest, &record);) {
			if (drain->trims_stacks)
				stack_dumps_trim(&drain->stack_dumps, &record,
						 (uint8_t *)record.data);
			(void)off_cpu_consume(drain->off_cpu, &record);
		}
		records.size = 0;
	}
	vector_free(&tids);
	buffer_free(&records);
}

void drain_connect(struct drain *drain, struct queue *queue)
{
	drain->queue = queue;
	if (drain->overwrite)
		log_synthesized(drain);
	aux_drain_describe(&drain->aux, &drain->synthesized);
	encode_empty(&drain->synthesized, RECORD_FINISHED_INIT);
	queue_force_push(queue, &drain->synthesized);
	push(drain, &drain->batch);
	buffer_free(&drain->synthesized);
}

static void load_heads(struct drain *drain)
{
	/* Load the side-band heads last, so that they cover the mappings of every sample seen. */
	for (size_t i = drain->rings->count; i--;)
		ring_load_head(&drain->rings->items[i]);
}

/* No record may be older than `earliest`, as the rounds before that have ended. */
static void describe_bpf_programs(struct drain *drain, uint64_t earliest)
{
	struct buffer features = {0};

	if (!bpf_scan_has_news(&drain->bpf))
		return;
	bpf_scan_describe_new(&drain->bpf, &(struct bpf_records){&features, &drain->synthesized,
								 earliest, drain_now(drain)});
	if (features.size)
		queue_force_push(drain->queue, &features);
	buffer_free(&features);
	push_synthesized(drain);
}

static void empty_forward_rings(struct drain *drain)
{
	uint64_t newest_before = drain->newest;

	vector_for_each(ring, drain->rings) {
		if (ring->kind == RING_BACKWARD)
			break;
		drain_ring(drain, ring);
		push_synthesized(drain);
		push(drain, &drain->batch);
		if (ring_state_of(drain, ring)->overflowed) {
			drain_collect_loss(drain, ring);
			push_synthesized(drain);
		}
	}
	describe_bpf_programs(drain, newest_before);

	/* The events' clock cannot be read from here, and may run a little slower than ours. */
	uint64_t now = monotonic_ns(), elapsed = now - drain->clock_read_at;

	drain->clock =
		max_u64(drain->newest, drain->clock ? drain->clock + elapsed - elapsed / 2048 : 0);
	drain->clock_read_at = now;
}

static void push_off_cpu_samples(struct drain *drain)
{
	struct record record;

	for (struct span rest = buffer_span(&drain->batch); record_next(&rest, &record);)
		drain->samples++;
	push(drain, &drain->batch);
}

static void finish_round(struct drain *drain)
{
	bool moved_on = drain->newest != drain->newest_before_round;

	if (drain->clock_read_at - drain->round_started_at < ROUND_INTERVAL &&
	    drain->round_size < ROUND_SIZE)
		return;
	/* Off-CPU samples are one round late, which FINISHED_ROUND ordering allows. */
	if (drain->off_cpu) {
		off_cpu_release(drain->off_cpu, drain->newest_before_round, &drain->batch);
		push_off_cpu_samples(drain);
	}
	drain->round_started_at = drain->clock_read_at;
	drain->newest_before_round = drain->newest;
	drain->round_size = 0;
	/* Samples in a backward ring can be arbitrarily old, so only a snapshot ends a round. */
	if (drain->has_backward_rings || (!drain->rounds_owed && !moved_on))
		return;
	drain->rounds_owed -= drain->rounds_owed > 0;
	if (queue_is_full(drain->queue)) {
		drain->rounds_owed = 2;
		return;
	}
	encode_empty(&drain->synthesized, RECORD_FINISHED_ROUND);
	queue_push(drain->queue, &drain->synthesized, drain->newest);
}

void drain_pass(struct drain *drain)
{
	if (queue_is_overfull(drain->queue))
		return;
	load_heads(drain);
	empty_forward_rings(drain);
	if (gaps_are_open(&drain->gaps))
		drain_describe_again(drain, drain_now(drain));
	if (drain->overwrite) {
		overwrite_trim_log(drain->overwrite, &drain->batch);
		push(drain, &drain->batch);
	}
	aux_drain_pass(&drain->aux, drain->queue, false);
	finish_round(drain);
}

static void take_snapshot(struct drain *drain, bool last)
{
	vector_for_each(ring, drain->rings) {
		if (ring->kind == RING_BACKWARD)
			drain_ring(drain, ring);
	}
	push_synthesized(drain);
	if (drain->overwrite)
		overwrite_snapshot(drain->overwrite, last, &drain->batch);
	encode_round_pair(&drain->batch);
	queue_force_push(drain->queue, &drain->batch);
}

void drain_snapshot(struct drain *drain)
{
	load_heads(drain);
	empty_forward_rings(drain);
	aux_drain_snapshot(&drain->aux, drain->queue);
	if (drain->has_backward_rings)
		take_snapshot(drain, false);
}

void drain_interrupt(struct drain *drain)
{
	load_heads(drain);
	empty_forward_rings(drain);
	if (!drain->off_cpu)
		return;
	drain->newest = drain->clock;
	off_cpu_flush(drain->off_cpu, drain->clock, &drain->batch);
	push_off_cpu_samples(drain);
}

void drain_finish(struct drain *drain)
{
	load_heads(drain);
	empty_forward_rings(drain);
	vector_for_each(ring, drain->rings) {
		const struct ring_state *state = ring_state_of(drain, ring);
		uint64_t lost_before = drain->lost.with_switches;

		if (lost_is_per_counter(ring))
			drain_collect_loss(drain, ring);
		else if (ring->kind != RING_BACKWARD && state->nearly_full)
			drain->lost.uncertain = true;
		if (drain->off_cpu && drain->lost.with_switches != lost_before)
			off_cpu_note_loss(drain->off_cpu, state->newest, UINT64_MAX);
	}
	push_synthesized(drain);
	drain_interrupt(drain);
	aux_drain_pass(&drain->aux, drain->queue, true);
	if (drain->has_backward_rings)
		take_snapshot(drain, true);
}

void drain_report(const struct drain *drain)
{
	aux_drain_report(&drain->aux);
	lost_report(&drain->lost, drain->samples, queue_dropped_samples(drain->queue));
}
