/* The hardware, cache and software events that the kernel numbers alike on every machine. */
#pragma once

#include "base/strlist.h"

struct generic_event {
	uint32_t type;
	uint64_t config;
};

bool generic_find(const char *name, struct generic_event *event);
/* "r1a8" or "r0x1a8" */
bool generic_raw(const char *name, uint64_t *config);
/* The names of one type's events; for cache events, only the usual ones. */
strlist generic_names(uint32_t type);
