/*
 * --call-graph dwarf,max: removes the unused part of each stack dump.
 *
 * The kernel always writes a dump of the size that was asked for, and says how much of it is valid.
 * The valid part runs on past the outermost frame, into the environment or the next mapping. Both
 * are cut off. Each sample states its dump's size, so any reader takes the shorter form.
 */
#pragma once

#include "base/map.h"
#include "stream/record.h"

/* A zeroed struct is empty. */
struct stack_dumps {
	struct map stack_starts; /* by tid: an address above every frame, or UINT64_MAX */
};

/* Takes any kernel record, whose bytes are at `data`. A sample may shrink in place. */
void stack_dumps_trim(struct stack_dumps *dumps, struct record *record, uint8_t *data);
void stack_dumps_free(struct stack_dumps *dumps);
