/* What every engine, and the export, may ask about the current sample. */
#include "script/script.h"

#include "stream/branch_text.h"

#define DATA_SRC_NONE 0x5080021 /* "not available" in each of its first five parts */

int64_t script_common_field(const struct script *script, const char *name)
{
	const struct tracepoint *tracepoint = script->event ? script->event->tracepoint : NULL;
	const struct trace_field *field = tracepoint ? tracepoint_field(tracepoint, name) : NULL;
	struct trace_value value;

	if (!field || !tracepoint_value(tracepoint, field, script->step->sample.raw, &value))
		return 0;
	return (int64_t)value.number;
}

/* As in perf, only frames that came from a stack dump are expanded into inline frames. */
const script_frames *script_callchain(struct script *script)
{
	const struct event *event = script->step->record.event;
	script_frames *frames = &script->frames;

	frames->count = 0;
	if (!event_has_stacks(event))
		return frames;

	bool expands = script->inlines && event_has(event, PERF_SAMPLE_STACK_USER);
	const struct stack *stack =
		session_stack(script->session, expands ? LOOKUP_INLINES | LOOKUP_LINES : 0);

	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = &stack->frames[i];
		const struct place *place = frame->place;
		bool unwound = expands && i >= stack->kernel_count;

		for (size_t j = 0; unwound && j < place->inline_count; j++)
			vector_push(frames, (struct script_frame){frame, place->inlines[j].function,
								  place->inlines[j].source});
		vector_push(frames, (struct script_frame){frame, place->symbol,
							  unwound ? place->source
								  : (struct source_line){0}});
	}
	return frames;
}

struct script_extras script_extras(const struct script *script)
{
	const struct event *event = script->step->record.event;
	const struct sample *sample = &script->step->sample;
	struct script_extras result = {.data_src = DATA_SRC_NONE};

	if (sample_branch_info(event, sample, &result.branch) ||
	    event->attr.type == TYPE_SYNTHESIZED)
		result.data_src = 0;
	if (!result.branch.cycles) /* perf counts instructions only to divide them by cycles */
		result.branch.instructions = 0;
	result.addr_has_symbol =
		(event_has(event, PERF_SAMPLE_ADDR) && event_is_page_fault(event)) ||
		event_is_each_branch(event);
	if (!sample->has_extras)
		return result;
	result.phys_addr = sample->extras.phys_addr;
	result.transaction = sample->extras.transaction;
	result.weight = sample->extras.weight;
	if (event_has(event, PERF_SAMPLE_WEIGHT_STRUCT)) {
		result.ins_lat = (uint16_t)(result.weight >> 32);
		result.weight = (uint32_t)result.weight;
	}
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		result.data_src = sample->extras.data_src;
	return result;
}

const struct mapping *script_mapping(const struct script *script, const struct frame *frame)
{
	return session_mapping_of(script->session, frame);
}

struct build_id script_build_id(const struct script *script, const struct frame *frame)
{
	const struct mapping *mapping = script_mapping(script, frame);

	if (frame->place->dso->build_id.size || !mapping)
		return frame->place->dso->build_id;
	return resolver_build_id(script->session->resolver, script->step->thread->process,
				 mapping->binary);
}
