/*
 * preport --live: a report that is redrawn while its input arrives, like perf top.
 *
 * On a terminal each report overwrites the last (see terminal.h). Elsewhere they follow each other.
 * Older samples decay, except in the final report, where all samples count alike.
 */
#pragma once

#include "formats/report/report.h"

/* Changes what report_collector_options() returned. There is one live report in a process. */
void live_enable(struct collector_options *collect, struct output *output,
		 const struct report_options *options, uint64_t delay_ns);
