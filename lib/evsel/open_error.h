/*
 * Why the kernel refused an event. It gives one errno for many causes, so the cause is found by
 * asking again with one thing changed at a time.
 */
#pragma once

#include <errno.h>

#include "evsel/evsel.h"
#include "sys/perf_event.h"

struct refusal {
	struct event_list *list;
	struct event_request *request;
	struct event_site site;
	int error;
};

static inline bool refusal_is_about_permission(const struct refusal *refusal)
{
	return refusal->error == EACCES || refusal->error == EPERM;
}

/* Each reports a failure, with its cause and remedy. */
void refusal_explain(const struct refusal *refusal);
void refusal_explain_filter(const struct refusal *refusal);
