/*
 * Keeps the process alive when someone truncates a file that it has mapped.
 *
 * The lost pages of a guarded mapping read as zeros, and `tripped` is set. Any other SIGBUS goes to
 * the previous handler. Any thread may add, remove or trip a guard.
 */
#pragma once

#include <stdatomic.h>

#include "base/cursor.h"

/* A zeroed one guards nothing. It must not move while it is in use. */
struct sigbus_guard {
	struct span mapping;
	atomic_bool tripped;
	struct sigbus_guard *next, **link;
};

void sigbus_guard_add(struct sigbus_guard *guard, struct span mapping);
void sigbus_guard_remove(struct sigbus_guard *guard);
