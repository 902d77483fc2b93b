/*
 * The names of the bits of an attr's sample_type, read_format and branch_sample_type, as in
 * <linux/perf_event.h> without their prefixes. The index is the number of the bit.
 */
#pragma once

extern const char *const sample_type_names[25];
extern const char *const read_format_names[5];
extern const char *const branch_sample_type_names[20];
