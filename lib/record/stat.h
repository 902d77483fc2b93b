/*
 * --stat: writes counter readings as the records of perf stat record. A reading is a running total
 * for one CPU or thread, with the enabled and running times that a reader scales it by.
 */
#pragma once

#include "record/preamble.h"

/* Appends THREAD_MAP, CPU_MAP and STAT_CONFIG. `interval` is 0 without -I. */
void stat_write_config(const struct record_plan *plan, const struct counters *counters,
		       uint64_t interval, struct buffer *out);
/* Appends a STAT for every counter, then a STAT_ROUND. */
void stat_write_round(const struct record_plan *plan, const struct counters *counters,
		      bool folds_ids, bool final, uint64_t elapsed, struct buffer *out);
