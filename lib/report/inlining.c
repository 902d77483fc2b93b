#include "report/inlining.h"

#include <math.h>

#include "report/rows.h"

/* A callee may have been inlined together with the functions between it and the caller. */
#define NEAREST_CALLERS 3
/* A call is taken to be on one side only if the other has less than this part of its weight. */
#define REMAINDER 0.1

/* Self periods of a callee under one caller, by side. */
struct call {
	uint32_t caller, callee;
	double inlined[2], called[2];
	size_t last_stack;
};

/* Periods by side. */
struct function_weights {
	double self[2];
	double inlined_total[2]; /* of the stacks that have it only as an inline frame */
	size_t last_stack;
};

struct evidence {
	const struct profile *profile;
	const struct profile_event *const *events;
	const double *points_per_period;
	struct function_weights *functions; /* by name */
	VECTOR(struct call) calls;
	struct intern call_numbers;
	size_t stacks_seen;
};

static void add_call(struct evidence *evidence, uint32_t caller, uint32_t callee, bool inlined,
		     enum side side, double period)
{
	uint32_t key[] = {caller, callee};

	if (caller == callee || caller == STRING_UNKNOWN || callee == STRING_UNKNOWN)
		return;

	size_t number = intern_add(&evidence->call_numbers, span_of(key, sizeof(key)));

	vector_extend(&evidence->calls, number + 1);

	struct call *call = &evidence->calls.items[number];

	call->caller = caller;
	call->callee = callee;
	if (call->last_stack != evidence->stacks_seen)
		(inlined ? call->inlined : call->called)[side] += period;
	call->last_stack = evidence->stacks_seen;
}

static const struct function *function_of(const struct evidence *evidence, const frame_list *frames,
					  size_t index)
{
	return function_at(&evidence->profile->locations, frames->items[index]->function);
}

static void add_stack(struct evidence *evidence, const frame_list *frames, enum side side,
		      double period)
{
	size_t leaf = 0, callers = 0, stack = ++evidence->stacks_seen;

	while (function_of(evidence, frames, leaf)->inlined)
		leaf++;

	uint32_t name = function_of(evidence, frames, leaf)->name;

	evidence->functions[name].self[side] += period;
	for (size_t i = 0; i < frames->count; i++) {
		const struct function *function = function_of(evidence, frames, i);

		if (i < leaf)
			add_call(evidence, name, function->name, true, side, period);
		else if (i > leaf && !function->inlined && callers++ < NEAREST_CALLERS)
			add_call(evidence, function->name, name, false, side, period);
		if (!function->inlined)
			evidence->functions[function->name].last_stack = stack;
	}
	for (size_t i = 0; i < frames->count; i++) {
		struct function_weights *function =
			&evidence->functions[function_of(evidence, frames, i)->name];

		if (function->last_stack != stack)
			function->inlined_total[side] += period;
		function->last_stack = stack;
	}
}

/* The points that `side` has more, if the other side has next to none; else 0. */
static double only_on(const struct evidence *evidence, const double periods[2], enum side side)
{
	double here = periods[side] * evidence->points_per_period[side];
	double there = periods[!side] * evidence->points_per_period[!side];

	return there < here * REMAINDER ? here - there : 0;
}

static double period_per_run(const struct evidence *evidence, double period, enum side side)
{
	return period / (double)evidence->events[side]->runs.count;
}

/* The points that moved away from a function, given what inline frames and call chains suggest. */
static double moved_from(const struct evidence *evidence, uint32_t name, double by_inline_frames,
			 double by_calls)
{
	const double *self = evidence->functions[name].self;
	const double *scale = evidence->points_per_period;
	double lost =
		self[SIDE_BASELINE] * scale[SIDE_BASELINE] - self[SIDE_INPUT] * scale[SIDE_INPUT];
	double lost_period = period_per_run(evidence, self[SIDE_BASELINE], SIDE_BASELINE) -
			     period_per_run(evidence, self[SIDE_INPUT], SIDE_INPUT);

	/* A call to new code lowers the caller's share too, but not its time. */
	if (lost_period <
	    period_per_run(evidence, fmin(by_calls, lost) / scale[SIDE_INPUT], SIDE_INPUT) / 2)
		by_calls = 0;
	return fmax(fmin(fmax(by_inline_frames, by_calls), lost), 0);
}

static points_by_name find_moves(const struct evidence *evidence, bool by_total)
{
	points_by_name moves = {0};

	vector_extend(&moves, evidence->profile->locations.strings.keys.count);
	vector_for_each(call, &evidence->calls) {
		moves.items[call->callee] += moved_from(
			evidence, call->caller, only_on(evidence, call->inlined, SIDE_BASELINE),
			only_on(evidence, call->called, SIDE_INPUT));
		/* A caller's total includes the callee either way. */
		if (!by_total)
			moves.items[call->caller] +=
				moved_from(evidence, call->callee,
					   only_on(evidence, call->inlined, SIDE_INPUT),
					   only_on(evidence, call->called, SIDE_BASELINE));
	}
	for (size_t i = 0; by_total && i < moves.count; i++)
		moves.items[i] =
			fmax(moves.items[i], only_on(evidence, evidence->functions[i].inlined_total,
						     SIDE_BASELINE));
	return moves;
}

points_by_name inlining_moves(const struct profile *profile,
			      const struct profile_event *const events[2],
			      const double points_per_period[2], bool by_total)
{
	struct evidence evidence = {profile, events, .points_per_period = points_per_period};
	frame_list frames = {0};

	evidence.functions =
		memory_zeroed(profile->locations.strings.keys.count, sizeof(*evidence.functions));
	for (enum side side = SIDE_INPUT; side <= SIDE_BASELINE; side++) {
		for (size_t number = 0; number < events[side]->weights.count; number++) {
			stack_frames(profile, events[side], number, &frames);
			add_stack(&evidence, &frames, side,
				  (double)events[side]->weights.items[number].period);
		}
	}

	points_by_name moves = find_moves(&evidence, by_total);

	vector_free(&frames);
	free(evidence.functions);
	vector_free(&evidence.calls);
	intern_free(&evidence.call_numbers);
	return moves;
}
