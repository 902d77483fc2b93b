/*
 * What perf's conventions make of certain events and records, beyond what their fields say.
 */
#pragma once

#include "stream/sample.h"

/* perf gives its off-CPU totals invented times from here on. */
#define FIRST_INVENTED_TIME 0xffffffff00000000ULL

static inline bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Its samples say where a thread waited, and their periods for how many nanoseconds. */
static inline bool event_is_off_cpu(const struct event *event)
{
	return !strncmp(event->name, "offcpu-time", strlen("offcpu-time"));
}

/* perf's closing count repeats the earlier LOST records, so it must not be added to them. */
static inline bool record_is_closing_total(const struct record *record)
{
	return record->type == PERF_RECORD_LOST_SAMPLES && !record_time(record);
}
