/*
 * The machine code of a profile's functions, for a view that disassembles it.
 *
 * It is copied when a function is first seen, as its process may be gone by the end. Nothing is
 * decoded or looked up until a view asks. The objects belong to the session that filled the
 * profile, so they can be used only until that is destroyed.
 */
#pragma once

#include "aggregate/locations.h"
#include "sym/code.h"

struct session;

struct function_code {
	uint32_t function;
	struct found_code code; /* from its start; shorter than the function if some is missing */
};

/* A zeroed one is empty. */
struct function_codes {
	VECTOR(struct function_code) all;
	struct intern numbers;
	struct arena bytes;
};

/* Takes a frame of the session's current sample, and changes its address to that of struct
 * found_code. */
void function_codes_add(struct function_codes *codes, struct location_cache *cache,
			struct session *session, struct frame *frame);
/* The number of the function that holds the location, or INTERN_ABSENT if it has no symbol. */
uint32_t function_codes_find(const struct function_codes *codes, const struct location *location);
void function_codes_free(struct function_codes *codes);
