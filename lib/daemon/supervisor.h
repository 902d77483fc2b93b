/*
 * The daemon's loop: it keeps each configured session's pipeline running.
 *
 * A changed configuration is taken whole or not at all, and only the sessions that it changes are
 * restarted. A session's new pipeline starts after its old one has ended, so no sample is recorded
 * twice. A failed session is restarted after a delay that doubles while it keeps failing.
 */
#pragma once

#include "base/common.h"

struct supervisor_options {
	const char *config; /* an absolute path */
	const char *base;   /* likewise */
	bool in_foreground;
};

/* Returns false on a failure to start or after a stop, and true once it runs in the background. */
bool supervisor_run(const struct supervisor_options *options);
