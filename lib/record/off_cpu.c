#include "record/off_cpu.h"

#include "record/preamble.h"
#include "record/sorted_log.h"
#include "record/wakeup_delay.h"
#include "stream/encode_sample.h"
#include "stream/sideband.h"

/* Per-CPU events still report a thread's context switches just after its EXIT record. */
#define EXIT_GRACE_NS NS_PER_SECOND

struct thread_state {
	enum {
		UNSEEN,
		RUNNING,
		RUNNABLE,
		BLOCKED
	} state;
	int32_t pid, tid, cpu;
	uint64_t since;
	uint64_t exit_time;     /* or 0 */
	struct buffer sample;   /* from its last switch; empty once it runs again */
	uint64_t unsampled_run; /* before `since`, and in no sample's period yet */
	uint64_t batch;         /* the last one that `delay` followed */
	struct wakeup_delay delay;
};

struct thread_exit {
	int32_t tid;
	uint64_t time;
};

struct off_cpu {
	const struct event *event, *runqueue, *clock;
	struct sorted_log waiting;
	struct map threads; /* by tid */
	VECTOR(struct thread_exit) exits;
	uint64_t loss_from, loss_until, start, batch;
};

struct off_cpu *off_cpu_create(const struct event *event, const struct event *runqueue,
			       const struct event *clock)
{
	struct off_cpu *off_cpu = memory_new(struct off_cpu);

	off_cpu->event = event;
	off_cpu->runqueue = runqueue;
	off_cpu->clock = clock;
	return off_cpu;
}

void off_cpu_destroy(struct off_cpu *off_cpu)
{
	if (!off_cpu)
		return;
	map_for_each(slot, &off_cpu->threads)
		buffer_free(&((struct thread_state *)map_slot_pointer(slot))->sample);
	map_free_with_values(&off_cpu->threads);
	sorted_log_free(&off_cpu->waiting);
	vector_free(&off_cpu->exits);
	free(off_cpu);
}

static bool is_switch(const struct record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

bool off_cpu_consume(struct off_cpu *off_cpu, const struct record *record)
{
	bool ours = record->type == PERF_RECORD_SAMPLE
			    ? record->event == off_cpu->event || record->event == off_cpu->clock
			    : record->event == off_cpu->event && is_switch(record);

	if (ours || record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		sorted_log_add(&off_cpu->waiting, record);
	return ours;
}

void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until)
{
	off_cpu->loss_from = off_cpu->loss_until ? min_u64(off_cpu->loss_from, from) : from;
	off_cpu->loss_until = max_u64(off_cpu->loss_until, until);
}

void off_cpu_note_start(struct off_cpu *off_cpu, uint64_t time)
{
	off_cpu->start = time;
}

static struct thread_state *thread_of(struct off_cpu *off_cpu, int32_t tid)
{
	struct thread_state *thread = map_get(&off_cpu->threads, (uint32_t)tid);

	if (!thread) {
		thread = memory_new(struct thread_state);
		thread->tid = tid;
		map_put(&off_cpu->threads, (uint32_t)tid, thread);
	}
	return thread;
}

/* How long the thread has been in its state, or 0 if that is not known. */
static uint64_t time_in_state(const struct off_cpu *off_cpu, const struct thread_state *thread,
			      uint64_t time)
{
	bool overlaps_loss = thread->since < off_cpu->loss_until && time > off_cpu->loss_from;

	return thread->state == UNSEEN || overlaps_loss ? 0 : time - min_u64(thread->since, time);
}

/* Appends a copy of a sample whose fields are those of `event`. */
static void put_copy(struct buffer *out, struct span sample, const struct event *event,
		     uint64_t time, uint64_t period)
{
	uint8_t *copy = buffer_reserve(out, sample.size);

	buffer_put_span(out, sample);
	store_u64(copy + event->layout.time, time);
	store_u64(copy + event->layout.period, period);
}

/* For time that has no sample to copy, and so no stack. */
static void put_bare(struct buffer *out, const struct thread_state *thread,
		     const struct event *event, uint64_t time, uint64_t period)
{
	const struct sample sample = {.pid = thread->pid,
				      .tid = thread->tid,
				      .cpu = thread->cpu,
				      .time = time,
				      .period = period,
				      .id = event->ids.items[0],
				      .cpumode = PERF_RECORD_MISC_USER};

	(void)encode_sample(out, event, &sample);
}

static void put_runnable(const struct off_cpu *off_cpu, struct thread_state *thread, uint64_t time,
			 uint64_t length, struct buffer *out)
{
	const struct record copy = {.type = PERF_RECORD_SAMPLE, .event = off_cpu->runqueue};
	size_t start = out->size;

	if (!off_cpu->runqueue || !length)
		return;
	thread->delay.explained += length;
	if (thread->sample.size) {
		put_copy(out, buffer_span(&thread->sample), off_cpu->runqueue, time, length);
		record_set_id(&copy, out->data + start, off_cpu->runqueue->ids.items[0]);
	} else if (thread->since >= off_cpu->start) {
		put_bare(out, thread, off_cpu->runqueue, time, length);
	}
}

/* Accounts for the time in the thread's state. */
static void end_state(const struct off_cpu *off_cpu, struct thread_state *thread, uint64_t time,
		      struct buffer *out)
{
	uint64_t length = time_in_state(off_cpu, thread, time);

	if (thread->state == RUNNING) {
		thread->unsampled_run += length;
	} else if (thread->state == RUNNABLE) {
		put_runnable(off_cpu, thread, time, length, out);
	} else if (length) {
		uint64_t delay = wakeup_delay_take(&thread->delay, length);

		put_copy(out, buffer_span(&thread->sample), off_cpu->event, time, length - delay);
		put_runnable(off_cpu, thread, time, delay, out);
	}
	thread->since = time;
}

/* Also accounts for what it ran after its last sample. */
static void end_thread(const struct off_cpu *off_cpu, struct thread_state *thread, uint64_t time,
		       struct buffer *out)
{
	/* A new thread that has never been seen to run may not be recorded at all. */
	if (thread->state != RUNNABLE || thread->sample.size)
		end_state(off_cpu, thread, time, out);
	if (off_cpu->clock && thread->unsampled_run)
		put_bare(out, thread, off_cpu->clock, time, thread->unsampled_run);
	thread->state = UNSEEN;
	thread->unsampled_run = thread->sample.size = 0;
	thread->delay = (struct wakeup_delay){0};
}

static void follow_task(struct off_cpu *off_cpu, const struct record *record, uint64_t time,
			struct buffer *out)
{
	struct task_record task;

	if (!task_parse(record, &task))
		return;

	struct thread_state *thread = thread_of(off_cpu, task.tid);

	if (thread->state != RUNNING || record->type == PERF_RECORD_FORK) {
		thread->state = UNSEEN;
		thread->sample.size = 0;
	}
	thread->exit_time = record->type == PERF_RECORD_EXIT ? time : 0;
	if (thread->exit_time) {
		end_thread(off_cpu, thread, time, out);
		vector_push(&off_cpu->exits, (struct thread_exit){task.tid, time});
	} else {
		thread->pid = task.pid;
		thread->state = RUNNABLE;
		thread->since = time;
	}
}

static void follow_switch(struct off_cpu *off_cpu, const struct record *record, struct buffer *out)
{
	struct sample sample;

	if (!sample_or_trailer_parse(record, &sample))
		return;
	if (sample.tid <= 0) /* the idle task, or a thread that has been reaped */
		return;

	struct thread_state *thread = thread_of(off_cpu, sample.tid);
	bool switches_out = is_switch(record) && record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	/* Only a switch-in ends a wait. If another record comes first, the switch-in was lost. */
	if (thread->state != RUNNING && (switches_out || !is_switch(record))) {
		thread->state = UNSEEN;
		thread->sample.size = 0;
	}
	if (record->event == off_cpu->clock && !time_in_state(off_cpu, thread, sample.time))
		thread->unsampled_run = max_u64(thread->unsampled_run, sample.period);
	thread->pid = sample.pid;
	thread->cpu = sample.cpu;
	end_state(off_cpu, thread, sample.time, out);
	thread->state = RUNNING;
	if (switches_out) {
		thread->state = !thread->sample.size                                 ? UNSEEN
				: record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RUNNABLE
										     : BLOCKED;
		return;
	}
	thread->sample.size = 0;
	if (record->event == off_cpu->clock) {
		put_copy(out, record_bytes(record), off_cpu->clock, sample.time,
			 thread->unsampled_run);
		thread->unsampled_run = 0;
	} else if (!is_switch(record)) {
		buffer_put_span(&thread->sample, record_bytes(record));
	}
}

/* This looks at the records that are not yet released too, since /proc already includes them. */
static void estimate_wakeup_delays(struct off_cpu *off_cpu)
{
	VECTOR(struct thread_state *) threads = {0};
	struct task_record task;
	struct sample sample;

	off_cpu->batch++;
	vector_for_each(entry, &off_cpu->waiting.entries) {
		struct record record = sorted_log_record(&off_cpu->waiting, entry);
		bool is_fork = record.type == PERF_RECORD_FORK && task_parse(&record, &task);

		if (!is_fork && !is_switch(&record))
			continue;
		trailer_parse(&record, &sample);
		if (!is_fork && sample.tid <= 0)
			continue;

		struct thread_state *thread = thread_of(off_cpu, is_fork ? task.tid : sample.tid);
		struct wakeup_delay *delay = &thread->delay;

		if (thread->batch != off_cpu->batch) {
			thread->batch = off_cpu->batch;
			delay->is_calibrated &= thread->since >= off_cpu->loss_until;
			wakeup_delay_begin(delay, thread->state >= RUNNABLE,
					   thread->state == RUNNABLE, thread->since);
			vector_push(&threads, thread);
		}
		if (is_fork)
			*delay = (struct wakeup_delay){.is_calibrated =
							       entry->time >= off_cpu->start};
		if (is_fork || record.misc & PERF_RECORD_MISC_SWITCH_OUT)
			wakeup_delay_switch_out(
				delay, is_fork || record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
				entry->time);
		else
			wakeup_delay_switch_in(delay, entry->time);
	}
	vector_for_each(thread, &threads)
		wakeup_delay_end(&(*thread)->delay, (*thread)->tid);
	vector_free(&threads);
}

static void expire_exited(struct off_cpu *off_cpu, uint64_t now)
{
	size_t kept = 0;

	vector_for_each(exited, &off_cpu->exits) {
		struct thread_state *thread = map_get(&off_cpu->threads, (uint32_t)exited->tid);

		if (exited->time + EXIT_GRACE_NS > now) {
			off_cpu->exits.items[kept++] = *exited;
		} else if (thread && thread->exit_time == exited->time) {
			map_remove(&off_cpu->threads, (uint32_t)exited->tid);
			buffer_free(&thread->sample);
			free(thread);
		}
	}
	off_cpu->exits.count = kept;
}

void off_cpu_release(struct off_cpu *off_cpu, uint64_t time, struct buffer *out)
{
	sorted_log_sort(&off_cpu->waiting);
	if (off_cpu->runqueue)
		estimate_wakeup_delays(off_cpu);
	vector_for_each(entry, &off_cpu->waiting.entries) {
		if (entry->time > time)
			break;

		struct record record = sorted_log_record(&off_cpu->waiting, entry);

		if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
			follow_task(off_cpu, &record, entry->time, out);
		else
			follow_switch(off_cpu, &record, out);
		entry->discarded = true;
	}
	sorted_log_compact(&off_cpu->waiting);
	expire_exited(off_cpu, time);
}

void off_cpu_flush(struct off_cpu *off_cpu, uint64_t time, struct buffer *out)
{
	off_cpu_release(off_cpu, time, out);
	map_for_each(slot, &off_cpu->threads) {
		struct thread_state *thread = map_slot_pointer(slot);

		if (!thread->exit_time)
			end_thread(off_cpu, thread, time, out);
	}
}
