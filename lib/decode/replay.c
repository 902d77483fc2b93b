#include "decode/replay.h"

void replay_begin(struct replay *replay)
{
	vector_for_each(ring, &replay->decoding->rings.all)
		(*ring)->stop_offset = replay->decoding->follows_time ? UINT64_MAX : 0;
}

static void run_ring(const struct replay *replay, struct trace_ring *ring, uint64_t limit)
{
	if (!ring->finished && !replay->output->failed)
		replay->decoder->run(replay->decoding, ring, limit);
	if (ring->finished) {
		buffer_free(&ring->window);
		ring->at = 0;
	}
}

/* Decodes the trace up to and including `limit`, always from the ring that is furthest behind. */
static void run_until(struct replay *replay, uint64_t limit)
{
	while (replay->earliest <= limit && !replay->output->failed) {
		struct trace_ring *first = NULL;
		uint64_t second = UINT64_MAX;

		vector_for_each(ring, &replay->decoding->rings.all) {
			struct trace_ring *other = *ring;

			if (other->finished)
				continue;
			if (!first || other->time < first->time) {
				other = first;
				first = *ring;
			}
			if (other)
				second = min_u64(second, other->time);
		}
		replay->earliest = first ? first->time : UINT64_MAX;
		if (!first || first->time > limit)
			return;
		run_ring(replay, first, min_u64(second, limit));
	}
}

static void run_rings_of_process(const struct replay *replay, int32_t pid)
{
	vector_for_each(ring, &replay->decoding->rings.all) {
		if ((*ring)->cpu < 0 && decoding_ring_task(replay->decoding, *ring).pid == pid)
			run_ring(replay, *ring, UINT64_MAX);
	}
}

static bool replaces_code(const struct decoding *decoding, const struct mmap_record *mmap)
{
	const struct process *process = machine_find_process(decoding->machine, mmap->pid);

	return process && (address_space_find(&process->space, mmap->start) ||
			   address_space_find(&process->space, mmap->start + mmap->length - 1));
}

static void follow_aux(const struct replay *replay, const struct aux_record *aux,
		       const struct sample *trailer)
{
	struct decoding *decoding = replay->decoding;
	struct trace_ring *ring = trace_rings_find(&decoding->rings, trailer->cpu, trailer->tid);
	bool is_coresight = decoding->info.kind == AUXTRACE_CORESIGHT;

	if (ring && !decoding->info.snapshot)
		ring->unannounced_tid = 0;
	/* The offsets of other snapshots are not those of the AUX records. */
	if (!ring || (decoding->info.snapshot && !is_coresight))
		return;
	ring->stop_offset = max_u64(ring->stop_offset, aux_end_offset(aux));
	if (trailer->tid != -1)
		decoding_set_task(decoding, trailer->cpu,
				  (struct task){trailer->pid, trailer->tid});
	if (ring->cpu >= 0 || decoding->samples_have_time)
		run_ring(replay, ring, UINT64_MAX);
}

static void run_untimed(const struct replay *replay, const struct record *record,
			const struct sample *trailer)
{
	const struct decoding *decoding = replay->decoding;
	struct trace_ring *ring;
	struct aux_record aux;
	struct task_record task;
	struct comm_record comm;
	struct mmap_record mmap;

	if (record->type == PERF_RECORD_AUX && aux_parse(record, &aux)) {
		follow_aux(replay, &aux, trailer);
	} else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task) &&
		   (ring = trace_rings_find(&decoding->rings, -1, task.tid))) {
		ring->stop_offset = UINT64_MAX;
		run_ring(replay, ring, UINT64_MAX);
	} else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec) {
		run_rings_of_process(replay, comm.pid);
	} else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		   mmap_parse(record, &mmap) && replaces_code(decoding, &mmap)) {
		run_rings_of_process(replay, mmap.pid);
	}
}

static void switch_in(struct replay *replay, int32_t cpu, struct task task)
{
	struct decoding *decoding = replay->decoding;
	struct trace_ring *ring = cpu < 0 ? NULL : trace_rings_find(&decoding->rings, cpu, -1);

	decoding_set_task(decoding, cpu, task);
	/* CoreSight and SPE name the thread in the trace. */
	if (!ring || !task.tid || decoding->follows_time ||
	    decoding->info.kind > AUXTRACE_INTEL_BTS)
		return;
	replay->mixes_threads |= ring->unannounced_tid && ring->unannounced_tid != task.tid;
	ring->unannounced_tid = task.tid;
}

static void follow_tasks(struct replay *replay, const struct record *record,
			 const struct sample *trailer)
{
	struct decoding *decoding = replay->decoding;
	struct switch_record change;

	if (record->type == PERF_RECORD_ITRACE_START) {
		struct cursor body = record_body(record);
		int32_t pid = (int32_t)cursor_u32(&body), tid = (int32_t)cursor_u32(&body);

		switch_in(replay, trailer->cpu, (struct task){pid, tid});
	} else if ((record->type == PERF_RECORD_SWITCH ||
		    record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		   switch_parse(record, &change)) {
		/* In the kernel, a task runs on for a while after its switch-out was recorded. */
		if (!change.out)
			switch_in(replay, trailer->cpu, (struct task){trailer->pid, trailer->tid});
		else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE &&
			 decoding->traced->attr.exclude_kernel)
			decoding_set_task(decoding, trailer->cpu,
					  (struct task){change.other_pid, change.other_tid});
	} else if (record->type == PERF_RECORD_EXIT && replay->decoder->thread_exited) {
		replay->decoder->thread_exited(decoding);
	}
}

void replay_record(struct replay *replay, const struct record *record)
{
	struct decoding *decoding = replay->decoding;
	const struct decoder *decoder = replay->decoder;
	uint64_t time = record_time(record);
	struct sample sample;
	bool amended = false;

	(void)sample_or_trailer_parse(record, &sample);
	if (time && decoding->follows_time)
		run_until(replay, time - 1);
	decoding->record_time = max_u64(decoding->record_time, time);
	if (!decoding->follows_time)
		run_untimed(replay, record, &sample);
	if (record->type != PERF_RECORD_SAMPLE) {
		machine_apply(decoding->machine, record);
		resolver_apply(decoding->resolver, record);
		follow_tasks(replay, record, &sample);
	} else if (decoder->amend_sample) {
		amended = decoder->amend_sample(decoding, record->event, &sample);
	}
	synth_pass(&decoding->synth, record, amended ? &sample : NULL);
}

void replay_end(struct replay *replay)
{
	vector_for_each(ring, &replay->decoding->rings.all)
		(*ring)->stop_offset = UINT64_MAX;
	run_until(replay, UINT64_MAX);
	if (replay->mixes_threads)
		diag_alert(
			"%s: samples may name the wrong thread, as several shared a CPU and its trace "
			"has no timestamps; record with tsc=1 or --per-thread, and decode without Z",
			replay->decoding->header->input);
}
