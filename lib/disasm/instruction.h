/* One decoded machine instruction. Its text is plain ASCII. */
#pragma once

#include "base/cursor.h"

#define LONGEST_INSTRUCTION 16

struct instruction {
	uint8_t size;
	bool is_branch;  /* a direct jump or call; its text ends with the target */
	bool is_call;    /* with `is_branch` */
	uint64_t target; /* of that branch, or of an operand relative to the address; or 0 */
	char text[200];
};
