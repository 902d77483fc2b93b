/*
 * Drops records that a thread reports twice.
 *
 * A thread that starts during an attach gets its own events, and may also have inherited its
 * parent's. The same goes for its descendants. For each thread, event and CPU, we keep only the
 * records of the first counter that produced one. Every record must carry its id.
 */
#pragma once

#include "record/counters.h"
#include "stream/record.h"

struct dedup;

struct dedup *dedup_create(const struct counters *counters);
void dedup_destroy(struct dedup *dedup);
bool dedup_is_duplicate(struct dedup *dedup, const struct record *record);
