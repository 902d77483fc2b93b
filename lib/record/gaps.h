/*
 * A gap is a time in which records of tasks and mappings were lost. It lasts from the last record
 * before the loss until the recorder has described the live tasks again.
 *
 * Any process may have changed in a gap, so its samples there must get no names. Each is preceded
 * by a COMM and an MMAP2 that replace its thread's name and all of its process's mappings. Those
 * are ordinary records, so every filter keeps them and stock perf obeys them too.
 */
#pragma once

#include "base/buffer.h"
#include "stream/sample.h"

struct gap {
	uint64_t from, until; /* `until` is UINT64_MAX while the gap is open */
};

/* Oldest first. Only the last can be open. A zeroed list is empty. */
typedef VECTOR(struct gap) gap_list;

void gaps_open(gap_list *gaps, uint64_t from);
bool gaps_are_open(const gap_list *gaps);
void gaps_close(gap_list *gaps, uint64_t time);
/*
 * Takes any kernel record. For a sample in a gap, appends the records that take its names away and
 * returns its pid. Otherwise returns 0. `first` is the stream's first event.
 */
int gaps_unname(const gap_list *gaps, const struct record *record, const struct event *first,
		struct buffer *out);
