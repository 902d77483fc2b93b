/* DWARF expressions, which PLT stubs, signal frames and realigned stacks need. */
#include <dwarf.h>

#include "unwind/frames.h"

struct operands {
	uint64_t values[EXPRESSION_LIMIT];
	size_t count;
	bool failed;
};

static void push(struct operands *stack, uint64_t value)
{
	if (stack->count < ARRAY_SIZE(stack->values))
		stack->values[stack->count++] = value;
	else
		stack->failed = true;
}

static uint64_t peek(struct operands *stack, uint64_t from_top)
{
	if (from_top < stack->count)
		return stack->values[stack->count - 1 - from_top];
	stack->failed = true;
	return 0;
}

static uint64_t pop(struct operands *stack)
{
	uint64_t value = peek(stack, 0);

	stack->count -= stack->count > 0;
	return value;
}

static bool combine(uint8_t code, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

	if ((code == DW_OP_div || code == DW_OP_mod) && !b)
		return false;
	/* clang-format off */
	switch (code) {
	case DW_OP_plus:  *result = a + b; break;
	case DW_OP_minus: *result = a - b; break;
	case DW_OP_mul:   *result = a * b; break;
	case DW_OP_div:   *result = signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); break;
	case DW_OP_mod:   *result = a % b; break;
	case DW_OP_and:   *result = a & b; break;
	case DW_OP_or:    *result = a | b; break;
	case DW_OP_xor:   *result = a ^ b; break;
	case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
	case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
	case DW_OP_shra:  *result = (uint64_t)(signed_a >> min_u64(b, 63)); break;
	case DW_OP_eq:    *result = a == b; break;
	case DW_OP_ne:    *result = a != b; break;
	case DW_OP_lt:    *result = signed_a < signed_b; break;
	case DW_OP_le:    *result = signed_a <= signed_b; break;
	case DW_OP_gt:    *result = signed_a > signed_b; break;
	case DW_OP_ge:    *result = signed_a >= signed_b; break;
	default:          return false;
	}
	/* clang-format on */
	return true;
}

/* Moves the top value below the `count` - 1 under it. */
static void rotate(struct operands *stack, size_t count)
{
	uint64_t top = peek(stack, 0);

	(void)peek(stack, count - 1);
	if (stack->failed)
		return;

	uint64_t *lowest = stack->values + stack->count - count;

	memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
	*lowest = top;
}

/* The operations that need nothing but the operand stack. */
static void calculate(struct operands *stack, const struct dwarf_op *operation)
{
	uint64_t value = 0;

	switch (operation->code) {
	case DW_OP_nop:
		return;
	case DW_OP_drop:
		(void)pop(stack);
		return;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(stack, operation->code == DW_OP_swap ? 2 : 3);
		return;
	case DW_OP_lit0 ... DW_OP_lit31:
		value = operation->code - DW_OP_lit0;
		break;
	case DW_OP_const1u ... DW_OP_consts:
		value = operation->first;
		break;
	case DW_OP_dup:
	case DW_OP_over:
		value = peek(stack, operation->code == DW_OP_over);
		break;
	case DW_OP_pick:
		value = peek(stack, operation->first);
		break;
	case DW_OP_plus_uconst:
		value = pop(stack) + operation->first;
		break;
	case DW_OP_neg:
		value = -pop(stack);
		break;
	case DW_OP_not:
		value = ~pop(stack);
		break;
	case DW_OP_abs:
		value = pop(stack);
		value = (int64_t)value < 0 ? -value : value;
		break;
	default:
		value = pop(stack);
		stack->failed |= !combine(operation->code, pop(stack), value, &value);
	}
	push(stack, value);
}

static void push_register(struct operands *stack, struct frames *frames, size_t depth,
			  uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	stack->failed |= number >= REGISTER_LIMIT ||
			 !frames_register(frames, depth, (unsigned)number, &value);
	push(stack, value + offset);
}

static void dereference(struct operands *stack, struct frames *frames, uint64_t size)
{
	uint64_t value;

	stack->failed |= !frames_load(frames, pop(stack), &value);
	push(stack, size < 8 ? value & ((1ULL << 8 * size) - 1) : value);
}

bool frames_run_expression(struct frames *frames, size_t depth, const struct cfi_location *location,
			   uint64_t *result)
{
	struct operands stack = {0};

	for (uint64_t next = 0; next < location->operation_count && !stack.failed;) {
		const struct dwarf_op *operation = &location->operations[next++];

		if (!frames->steps_left)
			return false;
		frames->steps_left--;
		switch (operation->code) {
		case DW_OP_breg0 ... DW_OP_breg31:
			push_register(&stack, frames, depth, operation->code - DW_OP_breg0,
				      operation->first);
			break;
		case DW_OP_bregx:
			push_register(&stack, frames, depth, operation->first, operation->second);
			break;
		case DW_OP_call_frame_cfa:
			push(&stack, frames->items[depth].cfa);
			break;
		case DW_OP_deref:
		case DW_OP_deref_size:
			dereference(&stack, frames,
				    operation->code == DW_OP_deref ? 8 : operation->first);
			break;
		case DW_OP_skip:
		case DW_OP_bra:
			if (operation->code == DW_OP_skip || pop(&stack))
				next = operation->first;
			break;
		default:
			calculate(&stack, operation);
		}
	}
	*result = peek(&stack, 0);
	return !stack.failed;
}
