/*
 * Explains why perf_event_open() failed. The kernel gives one errno for many causes, so the cause
 * is found by trying again with one thing changed at a time.
 */
#pragma once

#include <errno.h>

#include "evsel/evsel.h"
#include "sys/perf_event.h"

struct open_error {
	struct evlist *list;
	struct evsel *evsel;
	struct open_args args;
	int error;
};

static inline bool open_error_is_permission(const struct open_error *failure)
{
	return failure->error == EACCES || failure->error == EPERM;
}

/* Each reports a failure, with its cause and remedy. */
void open_error_explain(const struct open_error *failure);
void open_error_explain_filter(const struct open_error *failure);
