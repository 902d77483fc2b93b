/*
 * Drops the second copy of what a thread reports twice.
 *
 * A thread that starts during an attach gets events of its own, and may have inherited its
 * creator's as well; so may all that descend from it. For each thread, source and CPU, only the
 * counter that spoke first is listened to. Every record must carry its id.
 */
#pragma once

#include "record/counters.h"
#include "stream/record.h"

struct dedup;

struct dedup *dedup_create(const struct counters *counters);
void dedup_destroy(struct dedup *dedup);
bool dedup_is_duplicate(struct dedup *dedup, const struct record *record);
