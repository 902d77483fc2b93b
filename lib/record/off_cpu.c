#include "record/off_cpu.h"

#include "record/sorted_log.h"
#include "stream/sample.h"
#include "stream/sideband.h"

/* Seen from a CPU, a thread goes on switching for a moment after its EXIT record. */
#define AFTERLIFE NS_PER_SECOND

struct sleeper {
	enum {
		RUNNING,
		LEAVING,
		BLOCKED
	} state;
	uint64_t since;
	uint64_t exit_time; /* or 0 */
	struct buffer sample;
};

struct death {
	int32_t tid;
	uint64_t time;
};

struct off_cpu {
	const struct event *event;
	struct timeline waiting;
	struct map sleepers; /* by tid */
	VECTOR(struct death) deaths;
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
	map_for_each(slot, &off_cpu->sleepers)
		buffer_free(&((struct sleeper *)map_slot_pointer(slot))->sample);
	map_free_with_values(&off_cpu->sleepers);
	timeline_free(&off_cpu->waiting);
	vector_free(&off_cpu->deaths);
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
		timeline_add(&off_cpu->waiting, record);
	return ours;
}

void off_cpu_note_loss(struct off_cpu *off_cpu, uint64_t from, uint64_t until)
{
	off_cpu->loss_from = off_cpu->loss_until ? min_u64(off_cpu->loss_from, from) : from;
	off_cpu->loss_until = max_u64(off_cpu->loss_until, until);
}

static struct sleeper *sleeper_of(struct off_cpu *off_cpu, int32_t tid)
{
	struct sleeper *sleeper = map_get(&off_cpu->sleepers, (uint32_t)tid);

	if (!sleeper) {
		sleeper = memory_new(struct sleeper);
		map_put(&off_cpu->sleepers, (uint32_t)tid, sleeper);
	}
	return sleeper;
}

static void wake(const struct off_cpu *off_cpu, struct sleeper *sleeper, uint64_t time,
		 struct buffer *out)
{
	const struct sample_layout *layout = &off_cpu->event->layout;
	bool doubtful = sleeper->since < off_cpu->loss_until && time > off_cpu->loss_from;

	if (sleeper->state == BLOCKED && time > sleeper->since && !doubtful) {
		store_u64(sleeper->sample.data + layout->time, time);
		store_u64(sleeper->sample.data + layout->period, time - sleeper->since);
		buffer_put_span(out, buffer_span(&sleeper->sample));
	}
	sleeper->state = RUNNING;
}

static void follow_task(struct off_cpu *off_cpu, const struct record *record, uint64_t time)
{
	struct task_record task;

	if (!task_parse(record, &task))
		return;

	struct sleeper *sleeper = sleeper_of(off_cpu, task.tid);

	sleeper->state = RUNNING;
	sleeper->exit_time = record->type == PERF_RECORD_EXIT ? time : 0;
	if (sleeper->exit_time)
		vector_push(&off_cpu->deaths, (struct death){task.tid, time});
}

static void follow_switch(struct off_cpu *off_cpu, const struct record *record, struct buffer *out)
{
	struct sample sample;

	if (is_switch(record))
		trailer_parse(record, &sample);
	else if (!sample_parse(record, &sample))
		return;
	if (sample.tid <= 0) /* idle, or past its death */
		return;

	struct sleeper *sleeper = sleeper_of(off_cpu, sample.tid);

	if (!is_switch(record)) {
		sleeper->state = LEAVING;
		sleeper->sample.size = 0;
		buffer_put_span(&sleeper->sample, record_bytes(record));
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

		sleeper->state = sleeper->state == LEAVING && !preempted ? BLOCKED : RUNNING;
		sleeper->since = sample.time;
	} else {
		wake(off_cpu, sleeper, sample.time, out);
	}
}

static void bury(struct off_cpu *off_cpu, uint64_t now)
{
	size_t kept = 0;

	vector_for_each(death, &off_cpu->deaths) {
		struct sleeper *sleeper = map_get(&off_cpu->sleepers, (uint32_t)death->tid);

		if (death->time + AFTERLIFE > now) {
			off_cpu->deaths.items[kept++] = *death;
		} else if (sleeper && sleeper->exit_time == death->time) {
			map_remove(&off_cpu->sleepers, (uint32_t)death->tid);
			buffer_free(&sleeper->sample);
			free(sleeper);
		}
	}
	off_cpu->deaths.count = kept;
}

void off_cpu_release(struct off_cpu *off_cpu, uint64_t time, struct buffer *out)
{
	timeline_sort(&off_cpu->waiting);
	vector_for_each(moment, &off_cpu->waiting.moments) {
		if (moment->time > time)
			break;

		struct record record = timeline_record(&off_cpu->waiting, moment);

		if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
			follow_task(off_cpu, &record, moment->time);
		else
			follow_switch(off_cpu, &record, out);
		moment->discarded = true;
	}
	timeline_compact(&off_cpu->waiting);
	bury(off_cpu, time);
}

void off_cpu_cut(struct off_cpu *off_cpu, uint64_t time, struct buffer *out)
{
	off_cpu_release(off_cpu, time, out);
	map_for_each(slot, &off_cpu->sleepers) {
		struct sleeper *sleeper = map_slot_pointer(slot);

		if (!sleeper->exit_time)
			wake(off_cpu, sleeper, time, out);
	}
}
