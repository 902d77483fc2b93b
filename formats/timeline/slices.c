#include "formats/timeline/slices.h"

#include "aggregate/profile.h"

struct cpu_state {
	struct thread_state *occupant;
	/* Its latest switch, if that named the thread that came. */
	uint64_t switch_time;
	int64_t switched_to;
};

struct thread_state {
	struct track track;
	int32_t tid, cpu;
	char comm[sizeof(((struct thread *)NULL)->comm)];
	uint64_t comm_version;
	bool running, start_is_exact;
	uint64_t since, last_seen, left_at;
	VECTOR(uint32_t) stack;
	uint64_t stack_time, stack_interval;
};

static struct cpu_state *cpu_state_of(struct slices *slices, int32_t number)
{
	struct cpu_state *cpu = map_get(&slices->cpus, (uint32_t)number);

	if (!cpu) {
		cpu = memory_new(struct cpu_state);
		cpu->switched_to = -1;
		map_put(&slices->cpus, (uint32_t)number, cpu);
	}
	return cpu;
}

/* NULL for the idle task, which is on many CPUs at once, and for one whose EXIT has passed. */
static struct thread_state *thread_state_of(struct slices *slices, const struct step *step)
{
	const struct thread *thread = step->thread;

	if (thread->tid <= 0 || thread->exited || !step->sample.time)
		return NULL;

	struct thread_state *state = map_get(&slices->threads, (uint32_t)thread->tid);

	if (!state) {
		state = memory_new(struct thread_state);
		state->tid = thread->tid;
		map_put(&slices->threads, (uint32_t)thread->tid, state);
	}
	if (state->comm_version != thread->comm_version + 1) {
		state->comm_version = thread->comm_version + 1;
		state->track = timeline_thread_track(slices->timeline, thread);
		memcpy(state->comm, thread->comm, sizeof(state->comm));
	}
	return state;
}

static void pop_frames(struct slices *slices, struct thread_state *state, size_t keep,
		       uint64_t time)
{
	for (; state->stack.count > keep; state->stack.count--) {
		timeline_open(slices->timeline, 'E', state->track, time);
		timeline_close(slices->timeline);
	}
}

/* The last sample stands for its interval, but no longer than until `limit`. */
static void end_stack(struct slices *slices, struct thread_state *state, uint64_t limit)
{
	uint64_t end = min_u64(state->stack_time + state->stack_interval, limit);

	pop_frames(slices, state, 0, max_u64(end, state->stack_time));
}

static void put_run(struct slices *slices, const struct thread_state *state, struct track track,
		    const char *name, uint64_t end, const char *reason)
{
	struct buffer *out = slices->timeline->out;

	timeline_open(slices->timeline, 'X', track, state->since);
	timeline_put_time(slices->timeline, "dur", end - state->since);
	json_string(out, "name", name);
	buffer_put_string(out, ",\"cat\":\"sched\",\"args\":{\"tid\":");
	text_signed(out, state->tid, 0);
	if (state->cpu >= 0)
		json_signed(out, "cpu", state->cpu);
	json_string(out, "start", state->start_is_exact ? "switch" : "unseen");
	json_string(out, "end", reason);
	buffer_put_byte(out, '}');
	timeline_close(slices->timeline);
}

static void end_run(struct slices *slices, struct thread_state *state, uint64_t end,
		    const char *reason)
{
	end_stack(slices, state, state->running ? end : UINT64_MAX);
	if (!state->running)
		return;
	state->running = false;
	state->left_at = end;
	if (state->cpu >= 0)
		cpu_state_of(slices, state->cpu)->occupant = NULL;
	if (end <= state->since)
		return;
	put_run(slices, state, state->track, "running", end, reason);
	if (state->cpu >= 0)
		put_run(slices, state, timeline_cpu_track(slices->timeline, state->cpu),
			state->comm, end, reason);
}

static void abandon_run(struct slices *slices, struct thread_state *state)
{
	end_run(slices, state, state->last_seen, "unseen");
}

static void begin_run(struct slices *slices, struct thread_state *state, const struct step *step,
		      bool exact)
{
	abandon_run(slices, state);
	state->running = true;
	state->start_is_exact = exact;
	/* It ran before its first event, and a viewer nests slices more surely without a tie. */
	state->since = max_u64(step->sample.time - !exact, state->left_at);
	state->cpu = step->sample.cpu;
	if (state->cpu < 0)
		return;

	struct cpu_state *cpu = cpu_state_of(slices, state->cpu);

	if (cpu->occupant) {
		abandon_run(slices, cpu->occupant);
		cpu->switched_to = -1;
	}
	cpu->occupant = state;
}

static struct thread_state *note_running(struct slices *slices, const struct step *step, bool exact)
{
	struct thread_state *state = thread_state_of(slices, step);
	int32_t cpu = step->sample.cpu;

	if (!state)
		return NULL;
	if (exact || !state->running || (cpu >= 0 && state->cpu >= 0 && cpu != state->cpu))
		begin_run(slices, state, step, exact);
	state->last_seen = max_u64(state->last_seen, step->sample.time);
	return state;
}

void slices_running(struct slices *slices, const struct step *step, bool exact)
{
	(void)note_running(slices, step, exact);
}

void slices_switch_out(struct slices *slices, const struct step *step, int64_t from, int64_t to,
		       bool preempted)
{
	struct thread_state *state = note_running(slices, step, false);
	struct cpu_state *cpu = cpu_state_of(slices, step->sample.cpu);

	if (state && from >= 0 && step->sample.cpu >= 0 && cpu->switched_to == from &&
	    cpu->switch_time >= state->left_at) {
		state->since = cpu->switch_time;
		state->start_is_exact = true;
	}
	if (state)
		end_run(slices, state, state->last_seen, preempted ? "preempted" : "blocked");
	cpu->switch_time = step->sample.time;
	cpu->switched_to = to;
}

static void push_frame(struct slices *slices, struct thread_state *state, uint32_t frame)
{
	const struct locations *locations = slices->locations;

	timeline_open(slices->timeline, 'B', state->track, state->stack_time);
	json_string(slices->timeline->out, "name",
		    frame == SLICE_CUT ? CUT_FRAME_NAME
				       : string_at(locations, function_at(locations, frame)->name));
	json_string(slices->timeline->out, "cat", "stack");
	timeline_close(slices->timeline);
	vector_push(&state->stack, frame);
}

void slices_stack(struct slices *slices, const struct step *step, const uint32_t *frames,
		  size_t count, uint64_t interval)
{
	struct thread_state *state = thread_state_of(slices, step);
	uint64_t time = step->sample.time;
	size_t same = 0;

	if (!state || time < state->stack_time)
		return;
	/* A sample that is overdue means that the thread was not running. */
	if ((time - state->stack_time) / 2 > state->stack_interval)
		end_stack(slices, state, time);
	while (same < count && same < state->stack.count &&
	       frames[same] == state->stack.items[same])
		same++;
	pop_frames(slices, state, same, time);
	state->stack_time = time;
	state->stack_interval = interval;
	for (; same < count; same++)
		push_frame(slices, state, frames[same]);
}

static void free_thread_state(struct thread_state *state)
{
	vector_free(&state->stack);
	free(state);
}

void slices_exit(struct slices *slices, int32_t tid, uint64_t time)
{
	struct thread_state *state = map_get(&slices->threads, (uint32_t)tid);

	if (!state)
		return;
	end_stack(slices, state, time);
	end_run(slices, state, max_u64(time, state->last_seen), "exited");
	map_remove(&slices->threads, (uint32_t)tid);
	free_thread_state(state);
}

void slices_end(struct slices *slices)
{
	map_for_each(slot, &slices->threads) {
		struct thread_state *state = map_slot_pointer(slot);

		end_stack(slices, state, state->last_seen ? state->last_seen : state->stack_time);
		abandon_run(slices, state);
		free_thread_state(state);
	}
	map_free(&slices->threads);
	map_free_with_values(&slices->cpus);
}
