/*
 * --stat: counter readings as the records that perf stat record writes. Readings are running
 * totals, for each CPU or thread, with the enabled and running times that a reader scales by.
 */
#pragma once

#include "record/preamble.h"

/* Appends the maps of threads and CPUs, and the configuration. `interval` is 0 without -I. */
void stat_write_config(const struct record_plan *plan, const struct counters *counters,
		       uint64_t interval, struct buffer *out);
/* Appends a reading of every counter, and the mark that closes the round. */
void stat_write_round(const struct record_plan *plan, const struct counters *counters,
		      bool folds_ids, bool final, uint64_t elapsed, struct buffer *out);
