/*
 * The name that perf gives an event when the recording has only its attr.
 */
#pragma once

#include "stream/wire.h"

/* The caller frees it. */
char *event_name_from_attr(const struct perf_event_attr *attr);
