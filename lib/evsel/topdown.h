/*
 * Intel events that must lead a group but cannot sample for it.
 *
 * The kernel derives the topdown metrics (topdown-retiring and so on) from the `slots` counter, and
 * accepts them only in a group that `slots` leads. Some CPUs likewise need `mem-loads-aux` ahead of
 * `mem-loads`. Events are recognised by their encoding, so it does not matter how they were named.
 */
#pragma once

#include "evsel/evsel.h"

/* Moves each metric from `first` on into a group that slots leads, and adds slots if need be. */
void topdown_regroup(struct evlist *list, size_t first);
/* The index of the event that samples for the group of `leader` under :S. */
size_t group_sampler(const struct evlist *list, size_t leader);
