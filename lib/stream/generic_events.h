/* The hardware, cache and software events whose numbers are the same on every machine. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct generic_event {
	uint32_t type;
	uint64_t config;
};

bool generic_find(const char *name, struct generic_event *event);
/* Appends the name that perf prints. */
void generic_put_name(struct buffer *name, struct generic_event event);
/* Parses a raw event: "r1a8" or "r0x1a8" */
bool generic_raw(const char *name, uint64_t *config);
/* The names of one type's events; for cache events, only the usual ones. */
strlist generic_names(uint32_t type);
