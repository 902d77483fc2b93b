#include "record/off_cpu.h"

#include "record/sorted_log.h"
#include "stream/sample.h"
#include "stream/sideband.h"

/* Per-CPU events still report a thread's context switches just after its EXIT record. */
#define EXIT_GRACE_NS NS_PER_SECOND

struct thread_state {
	enum {
		RUNNING,
		SWITCHING_OUT,
		BLOCKED
	} state;
	uint64_t since;
	uint64_t exit_time; /* or 0 */
	struct buffer sample;
};

struct thread_exit {
	int32_t tid;
	uint64_t time;
};

struct off_cpu {
	const struct event *event;
	struct sorted_log waiting;
	struct map threads; /* by tid */
	VECTOR(struct thread_exit) exits;
	uint64_t loss_from, loss_until;
};

struct off_cpu *off_cpu_create(const struct event *event)
{
	struct off_cpu *off_cpu = memory_new(struct off_cpu);

	off_cpu->event = event;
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
	bool ours = record->event == off_cpu->event &&
		    (record->type == PERF_RECORD_SAMPLE || is_switch(record));

	if (ours || record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		sorted_log_add(&off_cpu->waiting, record);
	return ours;
}

void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until)
{
	off_cpu->loss_from = off_cpu->loss_until ? min_u64(off_cpu->loss_from, from) : from;
	off_cpu->loss_until = max_u64(off_cpu->loss_until, until);
}

static struct thread_state *thread_of(struct off_cpu *off_cpu, int32_t tid)
{
	struct thread_state *thread = map_get(&off_cpu->threads, (uint32_t)tid);

	if (!thread) {
		thread = memory_new(struct thread_state);
		map_put(&off_cpu->threads, (uint32_t)tid, thread);
	}
	return thread;
}

static void wake(const struct off_cpu *off_cpu, struct thread_state *thread, uint64_t time,
		 struct buffer *out)
{
	const struct sample_layout *layout = &off_cpu->event->layout;
	bool overlaps_loss = thread->since < off_cpu->loss_until && time > off_cpu->loss_from;

	if (thread->state == BLOCKED && time > thread->since && !overlaps_loss) {
		store_u64(thread->sample.data + layout->time, time);
		store_u64(thread->sample.data + layout->period, time - thread->since);
		buffer_put_span(out, buffer_span(&thread->sample));
	}
	thread->state = RUNNING;
}

static void follow_task(struct off_cpu *off_cpu, const struct record *record, uint64_t time)
{
	struct task_record task;

	if (!task_parse(record, &task))
		return;

	struct thread_state *thread = thread_of(off_cpu, task.tid);

	thread->state = RUNNING;
	thread->exit_time = record->type == PERF_RECORD_EXIT ? time : 0;
	if (thread->exit_time)
		vector_push(&off_cpu->exits, (struct thread_exit){task.tid, time});
}

static void follow_switch(struct off_cpu *off_cpu, const struct record *record, struct buffer *out)
{
	struct sample sample;

	if (!sample_or_trailer_parse(record, &sample))
		return;
	if (sample.tid <= 0) /* the idle task, or a thread that has been reaped */
		return;

	struct thread_state *thread = thread_of(off_cpu, sample.tid);

	if (!is_switch(record)) {
		thread->state = SWITCHING_OUT;
		thread->sample.size = 0;
		buffer_put_span(&thread->sample, record_bytes(record));
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

		thread->state = thread->state == SWITCHING_OUT && !preempted ? BLOCKED : RUNNING;
		thread->since = sample.time;
	} else {
		wake(off_cpu, thread, sample.time, out);
	}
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
	vector_for_each(entry, &off_cpu->waiting.entries) {
		if (entry->time > time)
			break;

		struct record record = sorted_log_record(&off_cpu->waiting, entry);

		if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
			follow_task(off_cpu, &record, entry->time);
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
			wake(off_cpu, thread, time, out);
	}
}
