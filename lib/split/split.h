/*
 * psplit's loop: decides when to cut a recording into pieces.
 *
 * Cuts fall between records in time order, so each sample stays with the mappings that it needs. A
 * piece's age is measured in the recording's time. While the input is idle it is measured by the
 * clock, so that a piece does not stay open. SIGUSR1, SIGUSR2 and SIGHUP ask for a cut.
 */
#pragma once

#include "split/options.h"
#include "stream/read/reader.h"

void split_run(const struct split_options *options, struct reader *reader);
