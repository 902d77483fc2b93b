/*
 * The processes of one session: pcap-record | pinject --unwind --symbols | psplit.
 *
 * They form a process group of their own and work in the session's directory. Each gets SIGTERM if
 * the daemon dies, so the recording ends whole and no recorder is left behind. A zeroed pipeline is
 * not running.
 */
#pragma once

#include <sys/types.h>

#include "daemon/config.h"

enum stage {
	STAGE_RECORD,
	STAGE_INJECT,
	STAGE_SPLIT,
	STAGE_COUNT
};

struct pipeline {
	pid_t pids[STAGE_COUNT]; /* 0 once it has ended */
	pid_t group;             /* 0 once all have */
	uint64_t stopping_since; /* by the monotonic clock, or 0 */
	bool all_signalled;
	char failure[96]; /* why the recording ended, or "" if it finished or was stopped */
};

/* Finds the stages' commands, which lie beside this one, and puts their directory on PATH. */
bool pipeline_find_commands(void);
/* What pcap-record has against the session's options, to be freed; or NULL. */
char *pipeline_check(const struct session_config *config);

/* On failure it sets `failure`, and stops any stage that it had started. */
void pipeline_start(struct pipeline *pipeline, const struct session_config *config,
		    const char *directory);
/* Asks the recorder to finish. The other stages then end with their input. */
void pipeline_stop(struct pipeline *pipeline);
void pipeline_snapshot(const struct pipeline *pipeline);
/* Collects the stages that have ended, and forces those that are slow to stop. */
void pipeline_poll(struct pipeline *pipeline);
