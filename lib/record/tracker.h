/*
 * The tracker is a dummy event that carries only the side-band records (tasks and mappings). It has
 * its own rings, so that samples cannot crowd those records out, and it stays enabled throughout.
 *
 * Where perf would add a dummy event, that one is the tracker. Otherwise the tracker is hidden: the
 * stream shows its flags and ids as those of the event that perf would give the side-band flags.
 */
#pragma once

#include "record/plan.h"

/* Chooses or adds the tracker, unless it is both optional and too costly. Reports its failure. */
bool tracker_add(struct record_plan *plan, const struct settings *settings);
