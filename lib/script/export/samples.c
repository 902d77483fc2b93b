/* The rows of branch types, samples and context switches. */
#include "script/export/private.h"

#include "stream/branch_text.h"
#include "stream/sideband.h"

#define BRANCH(flags) (BRANCH_FLAG_BRANCH | (flags))

static const struct branch_type {
	uint32_t flags;
	const char *name;
} branch_types[] = {
	{0, "no branch"},
	{BRANCH(0), "unconditional jump"},
	{BRANCH(BRANCH_FLAG_CONDITIONAL), "conditional jump"},
	{BRANCH(BRANCH_FLAG_CALL), "call"},
	{BRANCH(BRANCH_FLAG_RETURN), "return"},
	{BRANCH(BRANCH_FLAG_CALL | BRANCH_FLAG_SYSCALLRET), "system call"},
	{BRANCH(BRANCH_FLAG_RETURN | BRANCH_FLAG_SYSCALLRET), "return from system call"},
	{BRANCH(BRANCH_FLAG_ASYNC), "asynchronous branch"},
	{BRANCH(BRANCH_FLAG_CALL | BRANCH_FLAG_INTERRUPT), "software interrupt"},
	{BRANCH(BRANCH_FLAG_RETURN | BRANCH_FLAG_INTERRUPT), "return from interrupt"},
	{BRANCH(BRANCH_FLAG_CALL | BRANCH_FLAG_ASYNC | BRANCH_FLAG_INTERRUPT),
	 "hardware interrupt"},
	{BRANCH(BRANCH_FLAG_TX_ABORT), "transaction abort"},
	{BRANCH(BRANCH_FLAG_TRACE_BEGIN), "trace begin"},
	{BRANCH(BRANCH_FLAG_TRACE_END), "trace end"},
	{BRANCH(BRANCH_FLAG_CALL | BRANCH_FLAG_VMENTRY), "vm entry"},
	{BRANCH(BRANCH_FLAG_CALL | BRANCH_FLAG_VMEXIT), "vm exit"},
};

struct export *export_create(struct script *script, bool calls, bool callchains)
{
	struct export *export = memory_new(struct export);

	export->script = script;
	export->calls = calls;
	export->callchains = callchains;
	return export;
}

void export_destroy(struct export *export)
{
	if (!export)
		return;
	intern_free(&export->events);
	intern_free(&export->dsos);
	intern_free(&export->symbols);
	intern_free(&export->call_paths);
	free(export);
}

static void put_branch_type(struct export *export, uint32_t flags, const char *before,
			    const char *name, const char *after)
{
	char *text = string_format("%s%s%s", before, name, after);

	put_row(export, "branch_type_table", column(flags), text_column(text));
	free(text);
}

void export_begin(struct export *export)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_types); i++) {
		uint32_t flags = branch_types[i].flags;
		const char *name = branch_types[i].name;

		put_branch_type(export, flags, "", name, "");
		/* A jump at an edge of the trace has the flags of that edge itself. */
		if (flags == BRANCH(0) || flags & (BRANCH_FLAG_TRACE_BEGIN | BRANCH_FLAG_TRACE_END))
			continue;
		put_branch_type(export, flags | BRANCH_FLAG_TRACE_BEGIN, "trace begin / ", name,
				"");
		put_branch_type(export, flags | BRANCH_FLAG_TRACE_END, "", name, " / trace end");
	}
}

static struct address_ids export_frame(struct export *export, struct frame frame)
{
	return export_address(export, &frame, frame.place->symbol);
}

static uint64_t export_callchain(struct export *export)
{
	const script_frames *frames = script_callchain(export->script);
	uint64_t path = 0;

	for (size_t i = frames->count; i--;) {
		const struct script_frame *entry = &frames->items[i];

		path = export_call_path(export, &path,
					export_address(export, entry->frame, entry->function));
	}
	return path;
}

void export_sample(struct export *export)
{
	struct session *session = export->script->session;
	const struct step *step = export->script->step;
	const struct event *event = step->record.event;
	const struct sample *sample = &step->sample;
	struct script_extras extras = script_extras(export->script);
	uint32_t flags = extras.branch.flags;
	uint64_t id = ++export->last_id.sample, event_id = export_event(export);
	struct export_thread *thread = export_thread(export, step->thread);
	struct address_ids from = export_frame(export, session_ip_frame(session, 0)), to = {0};
	uint64_t path = export->callchains ? export_callchain(export) : 0;

	if (extras.addr_has_symbol)
		to = export_frame(export, session_frame_at(session, sample->addr, 0));
	if (export->calls && event_is_each_branch(event) && (from.ip || to.ip))
		export_follow_branch(export, thread, &extras.branch, from, to);
	put_row(export, "sample_table", column(id), column(event_id), column(HOST_MACHINE_ID),
		column(thread->id), column(thread->program_id), column(from.dso),
		column(from.symbol), column(from.offset), column(sample->ip), column(sample->time),
		signed_argument(sample->cpu), column(to.dso), column(to.symbol), column(to.offset),
		column(sample->addr), column(sample->period), column(extras.weight),
		column(extras.transaction), column(extras.data_src),
		column(flags & ~BRANCH_FLAG_IN_TX), column(!!(flags & BRANCH_FLAG_IN_TX)),
		column(path), column(extras.branch.instructions), column(extras.branch.cycles),
		column(flags));
	if (event->attr.type == TYPE_SYNTHESIZED)
		put_row(export, "synth_data", column(id), column(event->attr.config),
			{ARGUMENT_BYTES, .bytes = sample->raw});
}

/* One side of a context switch. Its ids are 0 if the thread was not recorded. */
struct switched {
	uint64_t thread, comm;
	bool is_task; /* recorded, and not the idle thread */
};

static struct switched export_switched(struct export *export, int32_t tid)
{
	const struct thread *thread = machine_find_thread(export->script->session->machine, tid);

	if (!thread || !thread->named)
		return (struct switched){0};

	const struct export_thread *state = export_thread(export, thread);

	return (struct switched){state->id, state->program_id, tid != 0};
}

static void export_switch(struct export *export, const struct step *step,
			  const struct switch_record *change)
{
	struct switched own = export_switched(export, step->sample.tid);
	struct switched other = export_switched(export, change->other_tid);
	struct switched out = change->out ? own : other, in = change->out ? other : own;

	if (!own.is_task && !other.is_task)
		return;
	export->last_id.context_switch++;
	put_row(export, "context_switch_table", column(export->last_id.context_switch),
		column(HOST_MACHINE_ID), column(step->sample.time),
		signed_argument(step->sample.cpu), column(out.thread), column(out.comm),
		column(in.thread), column(in.comm),
		column(change->out | (change->out && change->preempted) << 1));
}

void export_record(struct export *export, const struct step *step)
{
	uint32_t type = step->record.type;
	struct switch_record change;

	if (type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE)
		export_follow_threads(export, step);
	else if (switch_parse(&step->record, &change))
		export_switch(export, step, &change);
}

void export_end_stream(struct export *export)
{
	export_forget_threads(export);
}
