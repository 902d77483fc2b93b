/* Calls a script's handlers for the records that are not samples. */
#pragma once

#include "script/engine.h"

/* What the current stream's STAT_CONFIG record said. It starts zeroed. */
struct stat_config {
	bool unaggregated; /* each CPU and thread is reported separately */
	bool unscaled;
};

void script_handle_record(struct script *script, struct stat_config *config,
			  const struct step *step);
