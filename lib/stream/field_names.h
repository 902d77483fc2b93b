/*
 * perf's names for the coded fields of a sample.
 */
#pragma once

#include "base/buffer.h"
#include "stream/sample.h"

/* "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A" */
void field_names_data_source(uint64_t data_src, struct buffer *out);
/* "4K", or "N/A" for 0. */
void field_names_page_size(uint64_t size, struct buffer *out);

struct register_names {
	char of[64][8]; /* by position in a sample's register mask */
};

/* `arch` is as uname gives it, or NULL for this machine's. */
void field_names_registers(const char *arch, struct register_names *names);

/* Joins the names of the bits that are set and have one. False if there were none. */
bool field_names_bits(uint64_t bits, const char *const *names, size_t count, const char *separator,
		      struct buffer *out);
