/*
 * Keeps a mapped file that someone truncates from ending the process with SIGBUS.
 *
 * The lost pages of a guarded mapping read as zeros, and a flag tells its owner. Any other SIGBUS
 * takes its usual course. Guards are added, removed and tripped by one thread.
 */
#pragma once

#include <signal.h>

#include "base/cursor.h"

/* A zeroed one guards nothing. It must not move while it is in use. */
struct guard {
	struct span mapping;
	volatile sig_atomic_t tripped;
	struct guard *next, **link;
};

void guard_add(struct guard *guard, struct span mapping);
void guard_remove(struct guard *guard);
