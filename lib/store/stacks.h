/*
 * Turns a session's stacks into rows of `stacks` and `frames`, and gives each its id.
 *
 * A stored stack has its event and thread name too, so that adding up goes by one number. A frame
 * is a function with the calls inlined into it, without an address or a line.
 */
#pragma once

#include "session/stack.h"
#include "store/dictionary.h"

#define STACK_ROWS_LOOKUP (LOOKUP_FUNCTIONS | LOOKUP_INLINES | LOOKUP_SPLIT_UNKNOWN)

/* For one session and one day at a time. */
struct stack_rows {
	struct dictionary stacks, frames;
	VECTOR(uint64_t) frame_ids; /* by place id, twice: in user space and not; 0 if not added */
	struct buffer stack, frame;
};

void stack_rows_init(struct stack_rows *rows);
/* Leaves it empty and usable, as for another day. */
void stack_rows_free(struct stack_rows *rows);
/* `names` has the columns `event` and `comm`. */
uint64_t stack_rows_id(struct stack_rows *rows, struct span names, const struct stack *stack);
/* Has the stack sent whose id was the last one asked for. */
void stack_rows_keep(struct stack_rows *rows, uint64_t id);
/* Frames go first, so a stack in the store always has its frames. */
bool stack_rows_send(struct stack_rows *rows, struct store *store, uint16_t day);
