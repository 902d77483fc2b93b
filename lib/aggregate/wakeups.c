#include "aggregate/wakeups.h"

#include "aggregate/intervals.h"
#include "base/diag.h"
#include "session/scheduler.h"
#include "stream/sideband.h"

struct sched_event {
	enum {
		OTHER,
		SWITCH,
		WAKEUP,
		RUNTIME
	} kind;
	const struct tracepoint *tracepoint;
	const struct trace_field *pid, *comm; /* for a switch, of the next thread */
	const struct trace_field *prev_pid, *prev_comm, *prev_state, *runtime;
};

struct task {
	enum {
		UNSEEN,
		RUNNING,
		RUNNABLE,
		BLOCKED
	} state;
	uint64_t since;
	uint32_t losses, comm;
	int32_t tid, pid;
	bool is_recorded, has_first_delay;
	struct interval first_delay; /* kept until the task is known to be recorded */
};

struct wakeups {
	struct intervals intervals;
	struct map tasks;      /* by the payloads' id */
	struct map global_ids; /* from a sample's tid to the payloads' id */
	bool has_runtime;      /* this stream has sched_stat_runtime */
	bool has_switches, has_wakeups, has_switch_records;
	uint64_t runs, unseen_starts;
};

static struct wakeups *wakeups_of(struct consumer *consumer)
{
	return container_of(consumer, struct wakeups, intervals.consumer);
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct wakeups *wakeups = wakeups_of(consumer);
	struct session *session = wakeups->intervals.session;
	const struct tracepoint *tracepoint = session_tracepoint(session, event);
	struct sched_event *state = memory;

	wakeups->has_switch_records |= event->attr.context_switch;
	if (!tracepoint || strcmp(tracepoint->system, "sched") != 0)
		return;

	const char *name = tracepoint->name;
	bool is_switch = !strcmp(name, "sched_switch");
	/* sched_waking comes a little before the thread is runnable, so it is the second choice. */
	bool is_wakeup = !strcmp(name, intervals_find_tracepoint(session, "sched", "sched_wakeup")
					       ? "sched_wakeup"
					       : "sched_waking");

	*state = (struct sched_event){
		is_switch                                        ? SWITCH
		: is_wakeup || !strcmp(name, "sched_wakeup_new") ? WAKEUP
		: !strcmp(name, "sched_stat_runtime")            ? RUNTIME
								 : OTHER,
		tracepoint,
		tracepoint_field(tracepoint, is_switch ? "next_pid" : "pid"),
		tracepoint_field(tracepoint, is_switch ? "next_comm" : "comm"),
		tracepoint_field(tracepoint, "prev_pid"),
		tracepoint_field(tracepoint, "prev_comm"),
		tracepoint_field(tracepoint, "prev_state"),
		tracepoint_field(tracepoint, "runtime"),
	};
	wakeups->has_runtime = intervals_find_tracepoint(session, "sched", "sched_stat_runtime");
	wakeups->has_switches |= is_switch;
	wakeups->has_wakeups |= is_wakeup;
}

/* NULL for the idle task. */
static struct task *task_of(struct wakeups *wakeups, const struct sched_event *event,
			    const struct trace_field *pid, const struct trace_field *comm,
			    const struct step *step)
{
	struct intervals *intervals = &wakeups->intervals;
	struct intern *strings = &intervals->profile->locations.strings;
	int32_t tid = (int32_t)field_or(event->tracepoint, pid, step, 0);
	struct task *task = map_get(&wakeups->tasks, (uint32_t)tid);
	struct trace_value name;

	if (tid <= 0)
		return NULL;
	if (!task) {
		const struct thread *thread = machine_find_thread(intervals->session->machine, tid);

		task = memory_new(struct task);
		*task = (struct task){.tid = tid, .pid = thread ? thread->pid : -1};
		map_put(&wakeups->tasks, (uint32_t)tid, task);
	}
	if (comm && tracepoint_value(event->tracepoint, comm, step->sample.raw, &name) &&
	    !span_equal(name.bytes, strings->keys.items[task->comm]))
		task->comm = intern_add(strings, name.bytes);
	return task;
}

static struct interval interval_of(struct wakeups *wakeups, const struct task *task,
				   enum interval_kind kind, uint64_t length,
				   const struct step *step)
{
	unsigned fields = wakeups->intervals.profile->options.origin_fields;
	struct sample_origin origin = intervals_origin(&wakeups->intervals, step);

	origin.comm = task->comm;
	origin.pid = fields & ORIGIN_PID ? task->pid : 0;
	origin.tid = fields & ORIGIN_TID ? task->tid : 0;
	return (struct interval){step->sample.time, length,
				 intervals_stack(&wakeups->intervals, &origin), .kind = kind};
}

static void set_state(struct wakeups *wakeups, struct task *task, int state, uint64_t time)
{
	task->state = state;
	task->since = time;
	task->losses = wakeups->intervals.losses;
}

/* Whether nothing can have been missed since the task entered that state. */
static bool is_still(const struct wakeups *wakeups, const struct task *task, unsigned state,
		     const struct step *step)
{
	return task->state == state && task->losses == wakeups->intervals.losses &&
	       step->sample.time >= task->since;
}

static void release_first_delay(struct wakeups *wakeups, struct task *task, uint64_t time)
{
	struct interval delay = task->first_delay;

	if (!task->has_first_delay)
		return;
	task->has_first_delay = false;
	delay.end = time;
	if (!task->is_recorded || task->losses != wakeups->intervals.losses)
		delay = (struct interval){time, 0, delay.stack, .kind = INTERVAL_UNTIMED};
	intervals_add(&wakeups->intervals, delay);
}

static void switch_in(struct wakeups *wakeups, struct task *task, const struct step *step)
{
	struct intervals *intervals = &wakeups->intervals;

	if (is_still(wakeups, task, RUNNABLE, step)) {
		release_first_delay(wakeups, task, step->sample.time);
		task->first_delay = interval_of(wakeups, task, INTERVAL_TIMED,
						step->sample.time - task->since, step);
		task->has_first_delay = true;
		if (task->is_recorded)
			release_first_delay(wakeups, task, step->sample.time);
	} else if (task->state == UNSEEN && !intervals->losses) {
		intervals_add(intervals, interval_of(wakeups, task, INTERVAL_UNTIMED, 0, step));
	} else {
		intervals->event->unpaired += task->is_recorded;
	}
	set_state(wakeups, task, RUNNING, step->sample.time);
}

static void switch_out(struct wakeups *wakeups, struct task *task, int64_t state,
		       const struct step *step)
{
	bool start_was_seen = is_still(wakeups, task, RUNNING, step);

	task->is_recorded = true;
	task->pid = step->sample.pid > 0 ? step->sample.pid : task->pid;
	map_put_number(&wakeups->global_ids, (uint32_t)step->sample.tid, (uint32_t)task->tid);
	release_first_delay(wakeups, task, step->sample.time);
	wakeups->runs++;
	wakeups->unseen_starts += !start_was_seen;
	if (start_was_seen && !wakeups->has_runtime)
		intervals_add(&wakeups->intervals,
			      interval_of(wakeups, task, INTERVAL_RUN,
					  step->sample.time - task->since, step));
	set_state(wakeups, task, state & TASK_SLEEP_STATES ? BLOCKED : RUNNABLE, step->sample.time);
}

static void take_sample(struct consumer *consumer, const struct step *step)
{
	struct wakeups *wakeups = wakeups_of(consumer);
	const struct sched_event *event =
		session_event_state(wakeups->intervals.session, step->record.event);
	struct task *task;

	intervals_note_sample(&wakeups->intervals, &step->sample);
	if (event->kind == OTHER || step->is_group_read)
		return;
	if (event->kind == SWITCH &&
	    (task = task_of(wakeups, event, event->prev_pid, event->prev_comm, step)))
		switch_out(wakeups, task, field_or(event->tracepoint, event->prev_state, step, 0),
			   step);
	if (!(task = task_of(wakeups, event, event->pid, event->comm, step)))
		return;
	if (event->kind == SWITCH) {
		switch_in(wakeups, task, step);
	} else if (event->kind == RUNTIME) {
		uint64_t length = (uint64_t)field_or(event->tracepoint, event->runtime, step, 0);

		task->is_recorded |= task->tid == step->sample.tid;
		intervals_add(&wakeups->intervals,
			      interval_of(wakeups, task, INTERVAL_RUN, length, step));
	} else if (task->state == UNSEEN || task->state == BLOCKED ||
		   task->losses != wakeups->intervals.losses) {
		release_first_delay(wakeups, task, step->sample.time);
		set_state(wakeups, task, RUNNABLE, step->sample.time);
	}
}

/* A recording of some tasks has no sched_switch where one of them follows another task. */
static void take_other(struct consumer *consumer, const struct step *step)
{
	struct wakeups *wakeups = wakeups_of(consumer);
	struct switch_record change;

	intervals_apply(&wakeups->intervals, step);
	if ((step->record.type != PERF_RECORD_SWITCH &&
	     step->record.type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    !switch_parse(&step->record, &change) || change.out)
		return;

	struct task *task = map_get(
		&wakeups->tasks, map_get_number(&wakeups->global_ids, (uint32_t)step->sample.tid));

	if (task && task->state != RUNNING)
		switch_in(wakeups, task, step);
}

static void end_stream(struct consumer *consumer)
{
	struct wakeups *wakeups = wakeups_of(consumer);

	map_for_each(slot, &wakeups->tasks)
		release_first_delay(wakeups, map_slot_pointer(slot), 0);
	map_free_with_values(&wakeups->tasks);
	map_free(&wakeups->global_ids);
	intervals_end_stream(&wakeups->intervals);
}

static void finish(struct consumer *consumer)
{
	struct wakeups *wakeups = wakeups_of(consumer);

	if (!wakeups->has_switches && wakeups->intervals.session->stream_number)
		diag_fail("--sched needs the scheduler's tracepoints; record with "
			  "-e sched:sched_switch,sched:sched_wakeup --switch-events");
	else if (wakeups->has_switches && !wakeups->has_wakeups)
		diag_warn(
			"without sched:sched_wakeup, only the delays after preemptions are known");
	if (wakeups->unseen_starts > wakeups->runs / 10 && !wakeups->has_switch_records)
		diag_warn("%.0f%% of the runs have no recorded start, so their delays are missing; "
			  "record with --switch-events",
			  percent_of(wakeups->unseen_starts, wakeups->runs));
	intervals_finish(&wakeups->intervals, wakeups->has_switches);
	free(wakeups);
}

struct consumer *wakeups_create(struct session *session, struct output *output,
				const struct collector_options *options)
{
	struct wakeups *wakeups = memory_new(struct wakeups);

	wakeups->intervals.consumer =
		(struct consumer){.sample = take_sample,
				  .other = take_other,
				  .end_stream = end_stream,
				  .finish = finish,
				  .event_state_size = sizeof(struct sched_event),
				  .init_event = init_event};
	intervals_init(&wakeups->intervals, session, output, options, "sched", "delay");
	return &wakeups->intervals.consumer;
}
