#include "aggregate/syscalls.h"

#include <inttypes.h>

#include "aggregate/intervals.h"
#include "base/diag.h"
#include "stream/sideband.h"
#include "tracepoint/syscall_names.h"

#define MAX_ERRNO 4095
#define CACHED_STACKS 1024

struct syscall_event {
	bool is_entry, is_exit;
	const char *name; /* of the one call that it is for, or NULL */
	const struct tracepoint *tracepoint;
	const struct trace_field *number, *result;
};

struct call {
	bool is_open;
	int64_t number;
	uint64_t time;
	uint32_t stack, losses;
};

struct cached_stack {
	uint64_t comm_version, space_version; /* these identify a thread and its program */
	int64_t number;
	uint32_t stack;
};

struct syscalls {
	struct intervals intervals;
	struct map calls; /* each thread's last one, by tid */
	struct map names; /* strings' numbers, by a call's number and whether it is a 32-bit one */
	bool has_entries, has_exits;
	bool may_cache; /* no sort key differs between a thread's calls of one number */
	struct cached_stack stacks[CACHED_STACKS];
};

static struct syscalls *syscalls_of(struct consumer *consumer)
{
	return container_of(consumer, struct syscalls, intervals.consumer);
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct syscalls *syscalls = syscalls_of(consumer);
	struct session *session = syscalls->intervals.session;
	const struct tracepoint *tracepoint = session_tracepoint(session, event);
	bool has_raw = intervals_find_tracepoint(session, "raw_syscalls", "sys_enter") &&
		       intervals_find_tracepoint(session, "raw_syscalls", "sys_exit");
	struct syscall_event *state = memory;

	if (!tracepoint || strcmp(tracepoint->system, has_raw ? "raw_syscalls" : "syscalls") != 0)
		return;
	state->tracepoint = tracepoint;
	state->is_entry = !strncmp(tracepoint->name, "sys_enter", strlen("sys_enter"));
	state->is_exit = !strncmp(tracepoint->name, "sys_exit", strlen("sys_exit"));
	state->number = tracepoint_field(tracepoint, has_raw ? "id" : "__syscall_nr")
				?: tracepoint_field(tracepoint, "nr");
	state->result = tracepoint_field(tracepoint, "ret");
	syscalls->has_entries |= state->is_entry;
	syscalls->has_exits |= state->is_exit;
	if (state->is_entry || state->is_exit)
		state->name = strchr(tracepoint->name + strlen("sys_"), '_');
	if (state->name)
		state->name++;
}

/* A 64-bit process always has a mapping above 4 GiB: at least its vDSO. */
static bool is_32_bit(const struct process *process)
{
	return process->space.root && !address_space_next(&process->space, 1ULL << 32);
}

static uint32_t name_of(struct syscalls *syscalls, const struct syscall_event *state,
			int64_t number, const struct step *step)
{
	const struct stream_header *header = syscalls->intervals.session->header;
	bool is_compat = is_32_bit(step->thread->process);
	uint64_t key = (uint64_t)number << 1 | is_compat;
	uint32_t string = (uint32_t)map_get_number(&syscalls->names, key);

	if (likely(string))
		return string;

	char *name = state->name ? string_copy(state->name)
				 : syscall_name(header->arch, is_compat, number)
					   ?: string_format("syscall_%" PRId64, number);

	string = locations_add_string(&syscalls->intervals.profile->locations, name);
	map_put_number(&syscalls->names, key, string);
	free(name);
	return string;
}

static uint32_t stack_of(struct syscalls *syscalls, const struct syscall_event *state,
			 int64_t number, const struct step *step)
{
	uint64_t comm = step->thread->comm_version, space = step->thread->process->space.version;
	struct cached_stack *cached =
		&syscalls->stacks[((uint64_t)step->sample.tid * 61 + (uint64_t)number) %
				  CACHED_STACKS];

	if (likely(syscalls->may_cache && cached->comm_version == comm &&
		   cached->space_version == space && cached->number == number))
		return cached->stack;

	struct sample_origin origin = intervals_origin(&syscalls->intervals, step);

	origin.syscall = name_of(syscalls, state, number, step);
	*cached = (struct cached_stack){comm, space, number,
					intervals_stack(&syscalls->intervals, &origin)};
	return cached->stack;
}

static void take_sample(struct consumer *consumer, const struct step *step)
{
	struct syscalls *syscalls = syscalls_of(consumer);
	struct intervals *intervals = &syscalls->intervals;
	const struct syscall_event *state =
		session_event_state(intervals->session, step->record.event);

	intervals_note_sample(intervals, &step->sample);
	if (step->is_group_read || !(state->is_entry || state->is_exit))
		return;

	int64_t number = field_or(state->tracepoint, state->number, step, -1);
	int64_t result = field_or(state->tracepoint, state->result, step, 0);
	struct call *call = map_get(&syscalls->calls, (uint32_t)step->sample.tid);
	struct interval interval = {.end = step->sample.time,
				    .failed = result < 0 && result >= -MAX_ERRNO};

	if (!call) {
		call = memory_new(struct call);
		map_put(&syscalls->calls, (uint32_t)step->sample.tid, call);
	}
	if (state->is_entry) {
		intervals->event->unpaired += call->is_open;
		*call = (struct call){true, number, step->sample.time,
				      stack_of(syscalls, state, number, step), intervals->losses};
		return;
	}
	if (number < 0) {
		/* That is how sigreturn ends, which goes back to other code than its caller. */
	} else if (call->is_open && call->number == number && call->losses == intervals->losses &&
		   interval.end >= call->time) {
		interval.length = interval.end - call->time;
		interval.stack = intervals_complete(intervals, call->stack, step);
		intervals_add(intervals, interval);
	} else if (!intervals->losses) {
		interval.kind = INTERVAL_UNTIMED;
		interval.stack = stack_of(syscalls, state, number, step);
		intervals_add(intervals, interval);
	} else {
		intervals->event->unpaired++;
	}
	call->is_open = false;
}

static void take_other(struct consumer *consumer, const struct step *step)
{
	struct syscalls *syscalls = syscalls_of(consumer);
	struct task_record task;

	intervals_apply(&syscalls->intervals, step);
	if (step->record.type == PERF_RECORD_EXIT && task_parse(&step->record, &task)) {
		free(map_get(&syscalls->calls, (uint32_t)task.tid));
		map_remove(&syscalls->calls, (uint32_t)task.tid);
	}
}

static void end_stream(struct consumer *consumer)
{
	struct syscalls *syscalls = syscalls_of(consumer);

	map_free_with_values(&syscalls->calls);
	map_free(&syscalls->names);
	intervals_end_stream(&syscalls->intervals);
}

static void finish(struct consumer *consumer)
{
	struct syscalls *syscalls = syscalls_of(consumer);
	bool has_events = syscalls->has_entries && syscalls->has_exits;

	if (!has_events && syscalls->intervals.session->stream_number)
		diag_fail("--syscalls needs the entries and exits of system calls; record with "
			  "-e 'raw_syscalls:*'");
	intervals_finish(&syscalls->intervals, has_events);
	free(syscalls);
}

struct consumer *syscalls_create(struct session *session, struct output *output,
				 const struct collector_options *options)
{
	struct syscalls *syscalls = memory_new(struct syscalls);

	syscalls->intervals.consumer =
		(struct consumer){.sample = take_sample,
				  .other = take_other,
				  .end_stream = end_stream,
				  .finish = finish,
				  .event_state_size = sizeof(struct syscall_event),
				  .init_event = init_event};
	syscalls->may_cache = !options->needs_frames && origin_follows_thread(&options->profile);
	intervals_init(&syscalls->intervals, session, output, options, "syscalls", "call");
	return &syscalls->intervals.consumer;
}
