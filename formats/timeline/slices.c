#include "formats/timeline/slices.h"

#include "aggregate/profile.h"

struct thread_state {
	struct sched_thread sched;
	struct track track;
	int32_t tid;
	char comm[sizeof(((struct thread *)NULL)->comm)];
	uint64_t comm_version;
	VECTOR(uint32_t) stack;
	uint64_t stack_time, stack_interval;
};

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
		state->track = track_of_thread(slices->tracks, thread);
		memcpy(state->comm, thread->comm, sizeof(state->comm));
	}
	return state;
}

struct sched_thread *slices_thread(struct slices *slices, const struct step *step)
{
	struct thread_state *state = thread_state_of(slices, step);

	return state ? &state->sched : NULL;
}

static void pop_frames(struct slices *slices, struct thread_state *state, size_t keep,
		       uint64_t time)
{
	for (; state->stack.count > keep; state->stack.count--) {
		tracks_begin_event(slices->tracks, 'E', state->track, time);
		tracks_end_event(slices->tracks);
	}
}

/* The last sample stands for its interval, but no longer than until `limit`. */
static void end_stack(struct slices *slices, struct thread_state *state, uint64_t limit)
{
	uint64_t end = min_u64(state->stack_time + state->stack_interval, limit);

	pop_frames(slices, state, 0, max_u64(end, state->stack_time));
}

static void put_run(struct slices *slices, const struct thread_state *state, struct track track,
		    const char *name, enum run_end why)
{
	static const char *const ends[] = {[RUN_BLOCKED] = "blocked",
					   [RUN_PREEMPTED] = "preempted",
					   [RUN_EXITED] = "exited",
					   [RUN_UNSEEN] = "unseen"};
	const struct sched_thread *run = &state->sched;
	struct buffer *out = slices->tracks->out;

	tracks_begin_event(slices->tracks, 'X', track, run->run_start);
	tracks_put_time(slices->tracks, "dur", run->run_end - run->run_start);
	json_string(out, "name", name);
	buffer_put_string(out, ",\"cat\":\"sched\",\"args\":{\"tid\":");
	text_signed(out, state->tid, 0);
	if (run->cpu >= 0)
		json_signed(out, "cpu", run->cpu);
	json_string(out, "start", run->start_is_exact ? "switch" : "unseen");
	json_string(out, "end", ends[why]);
	buffer_put_byte(out, '}');
	tracks_end_event(slices->tracks);
}

static void run_ended(struct scheduler *scheduler, struct sched_thread *run, enum run_end why)
{
	struct slices *slices = container_of(scheduler, struct slices, scheduler);
	struct thread_state *state = container_of(run, struct thread_state, sched);

	end_stack(slices, state, run->run_end);
	if (run->run_end <= run->run_start)
		return;
	put_run(slices, state, state->track, "running", why);
	if (run->cpu >= 0)
		put_run(slices, state, track_of_cpu(slices->tracks, run->cpu), state->comm, why);
}

void slices_init(struct slices *slices, struct tracks *tracks, const struct locations *locations)
{
	*slices = (struct slices){
		.tracks = tracks, .locations = locations, .scheduler.run_ended = run_ended};
}

const char *slices_frame_name(const struct slices *slices, uint32_t frame)
{
	if (frame == SLICE_CUT)
		return CUT_FRAME_NAME;
	return string_at(slices->locations, function_at(slices->locations, frame)->name);
}

static void push_frame(struct slices *slices, struct thread_state *state, uint32_t frame)
{
	tracks_begin_event(slices->tracks, 'B', state->track, state->stack_time);
	json_string(slices->tracks->out, "name", slices_frame_name(slices, frame));
	json_string(slices->tracks->out, "cat", "stack");
	tracks_end_event(slices->tracks);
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
	/* A gap of more than two intervals means that the thread was not running. */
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
	scheduler_end_run(&slices->scheduler, &state->sched, time, RUN_EXITED);
	map_remove(&slices->threads, (uint32_t)tid);
	free_thread_state(state);
}

void slices_end(struct slices *slices)
{
	map_for_each(slot, &slices->threads) {
		struct thread_state *state = map_slot_pointer(slot);

		end_stack(slices, state,
			  state->sched.last_seen ? state->sched.last_seen : state->stack_time);
		scheduler_end_run(&slices->scheduler, &state->sched, 0, RUN_UNSEEN);
		free_thread_state(state);
	}
	map_free(&slices->threads);
	scheduler_clear(&slices->scheduler);
}
