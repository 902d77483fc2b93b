/*
 * The time from one event to another, for preport --latency. See aggregate/intervals.h.
 *
 * An END closes the latest open BEGIN of its thread, so recursion pairs up and a BEGIN that never
 * ended does no harm. If fields are named, their values take the place of the thread.
 */
#pragma once

#include "aggregate/collector.h"

/* The options' argument is "BEGIN,END[,FIELD...]". Returns NULL, or what is wrong with it. */
const char *pairs_check_argument(const char *argument);
collector_factory pairs_create;
