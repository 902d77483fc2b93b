/*
 * The time from each system call's entry to its exit, for preport --syscalls. It reads the
 * raw_syscalls tracepoints, or else those of single calls. See aggregate/intervals.h.
 *
 * As in perf trace -s, a call counts when it returns. An exit may have no entry,
 * because the thread was made by that call or was in it when the recording began.
 */
#pragma once

#include "aggregate/collector.h"

collector_factory syscalls_create;
